---
- name: List the ARNs of a cluster's services
  gantry.deploy.ecs_service_info:
    cluster: shop
  register: listed

- name: Describe one service, without its events
  gantry.deploy.ecs_service_info:
    cluster: shop
    service: web
    details: true
    events: false
  register: described
