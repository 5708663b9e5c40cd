---
- name: Run three web servers, unless somebody has scaled them already
  gantry.deploy.k8s_scale:
    kind: Deployment
    namespace: shop
    name: web
    current_replicas: 1
    replicas: 3

- name: Stop the workers
  gantry.deploy.k8s_scale:
    kind: Deployment
    namespace: shop
    label_selectors: [tier=worker]
    replicas: 0
