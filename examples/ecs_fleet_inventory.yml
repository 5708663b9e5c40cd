---
# A host here is only the name of an ECS service. Its tasks run on the machine that runs Ansible.
services:
  hosts:
    service-[01:20]:
  vars:
    ansible_connection: local
    cluster: shop
    registry: registry.example.com/shop
