---
- name: Keep a node for the pods that need its GPU
  gantry.deploy.k8s_taint:
    name: "{{ node | default('gpu-1') }}"
    taints:
      - key: dedicated
        value: gpu
        effect: NoSchedule

- name: End its maintenance
  gantry.deploy.k8s_taint:
    name: "{{ node | default('gpu-1') }}"
    state: absent
    taints:
      - key: maintenance
