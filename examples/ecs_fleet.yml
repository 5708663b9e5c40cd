---
# Deploys one release to twenty services at once, under one approved plan. Each service is an
# inventory host, so Ansible's own forks, --limit and serial apply.
#
#   args='-i ecs_fleet_inventory.yml --forks 20 -e release=1.28'
#   ansible-playbook gantry.deploy.plan ecs_fleet.yml $args
#   ansible-playbook gantry.deploy.apply ecs_fleet.yml $args
- name: Deploy the release to every service
  hosts: services
  gather_facts: false
  tasks:
    - name: Deploy the image
      gantry.deploy.ecs_service:
        name: "{{ inventory_hostname }}"
        cluster: "{{ cluster }}"
        state: present
        images:
          app: "{{ registry }}/{{ inventory_hostname }}:{{ release }}"
        rollback_on_failure: true
