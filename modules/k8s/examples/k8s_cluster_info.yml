---
- name: Ask what the cluster serves
  gantry.deploy.k8s_cluster_info:
  register: cluster

- name: Require the Ingress API
  ansible.builtin.assert:
    that: "'Ingress' in cluster.apis['networking.k8s.io/v1']"
    fail_msg: "Kubernetes {{ cluster.version.server.kubernetes.gitVersion }} is too old"
