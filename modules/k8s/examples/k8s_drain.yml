---
- name: Evict a node's pods, and wait until they are gone
  gantry.deploy.k8s_drain:
    name: "{{ node_name | default('worker-1') }}"
    delete_options:
      ignore_daemonsets: true
      delete_emptydir_data: true
      wait_timeout: 600

- name: Let pods be scheduled there again
  gantry.deploy.k8s_drain:
    name: "{{ node_name | default('worker-1') }}"
    state: uncordon
