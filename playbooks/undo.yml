# `ansible-playbook gantry.deploy.undo site.yml` takes back what the apply of site.yml has written.
#
# Ansible loads Gantry as it reads the last task here. Gantry then takes this playbook out of the run, so the
# play is reached only where the playbook was not named first.
- name: Refuse a misplaced gantry.deploy.undo
  hosts: all:localhost
  gather_facts: false
  any_errors_fatal: true
  tags: [always]
  tasks:
    - name: Say how the playbook is used
      ansible.builtin.fail:
        msg: "Name this playbook first on the command line: ansible-playbook gantry.deploy.undo site.yml"

    - name: Load Gantry
      gantry.deploy.k8s_info:
        kind: Namespace
