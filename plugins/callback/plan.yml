---
DOCUMENTATION:
  name: plan
  type: aggregate
  short_description: Let a plan cover a playbook that names no Gantry module until it runs
  version_added: 0.3.0
  description:
    - Ansible loads Gantry as it reads a playbook that names one of its modules. Where all of those stand behind
      C(include_tasks) or C(include_role), or only in a second playbook, that is too late for a plan of the whole run.
    - The playbooks C(gantry.deploy.plan) and C(gantry.deploy.apply) load it in time. This callback does so where only
      one playbook can be named, as in AWX.
    - It shows nothing, and does nothing in a run that neither plans nor applies.
  author: [The Gantry project]
  requirements:
    - Enable it with C(callbacks_enabled) in C(ansible.cfg), or with C(ANSIBLE_CALLBACKS_ENABLED).
