---
- name: Find the pods of the web application
  gantry.deploy.k8s_info:
    kind: Pod
    namespace: shop
    label_selectors: [app=web]
  register: web

- name: Wait until the first has its settings
  gantry.deploy.k8s_exec:
    namespace: shop
    pod: "{{ web.resources[0].metadata.name }}"
    command: test -e /etc/shop/motd
  register: probe
  until: probe.rc == 0
  changed_when: false
