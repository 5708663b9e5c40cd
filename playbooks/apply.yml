# `ansible-playbook gantry.deploy.apply site.yml` applies the approved plan of site.yml.
#
# Ansible loads Gantry as it reads the last task here. Gantry then takes this playbook out of the run, so the
# play is reached only where the playbook was not named first.
- name: Refuse a misplaced gantry.deploy.apply
  hosts: all:localhost
  gather_facts: false
  any_errors_fatal: true
  tags: [always]
  tasks:
    - name: Say how the playbook is used
      ansible.builtin.fail:
        msg: "Name this playbook first on the command line: ansible-playbook gantry.deploy.apply site.yml"

    - name: Load Gantry
      gantry.deploy.k8s_info:
        kind: Namespace
