---
- name: Plan a change, and leave it for review
  gantry.deploy.cfn_changeset:
    stack_name: jobs
    template: stacks/jobs.yml
    template_parameters:
      VisibilityTimeout: 60
  register: planned

- name: Execute exactly that plan
  gantry.deploy.cfn_changeset:
    stack_name: jobs
    change_set_id: "{{ planned.change_set_id }}"
    state: executed

- name: Plan and execute in one task, unless a resource would be replaced or removed
  gantry.deploy.cfn_changeset:
    stack_name: jobs
    template: stacks/jobs.yml
    template_parameters:
      VisibilityTimeout: 120
    state: executed
    deny: [replace, remove]

- name: Delete a change set that is not to be executed
  gantry.deploy.cfn_changeset:
    stack_name: jobs
    changeset_name: release-42
    state: absent
