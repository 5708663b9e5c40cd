---
- name: Wait for the deployment that something else started
  gantry.deploy.ecs_deployment:
    service: web
    cluster: shop
    wait_timeout: 1h

- name: Let a paused deployment go on, and wait for its end or its next pause
  gantry.deploy.ecs_deployment:
    service: web
    cluster: shop
    operation: continue

- name: Take the service back to what it ran before
  gantry.deploy.ecs_deployment:
    service: web
    cluster: shop
    operation: rollback
