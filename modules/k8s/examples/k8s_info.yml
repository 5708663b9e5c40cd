---
- name: Read the Services of the web application
  gantry.deploy.k8s_info:
    kind: Service
    namespace: shop
    label_selectors: [app.kubernetes.io/name=web]
  register: services
