---
- name: Read the end of a pod's log
  gantry.deploy.k8s_log:
    namespace: shop
    label_selectors: [app=web]
    tail_lines: 20
  register: web_log
