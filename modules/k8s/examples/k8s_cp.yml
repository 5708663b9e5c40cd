---
- name: Put a text in a pod
  gantry.deploy.k8s_cp:
    namespace: shop
    pod: web
    remote_path: /etc/shop/motd
    content: Welcome

- name: Fetch its folder
  gantry.deploy.k8s_cp:
    namespace: shop
    pod: web
    remote_path: /etc/shop
    local_path: settings
    state: from_pod
