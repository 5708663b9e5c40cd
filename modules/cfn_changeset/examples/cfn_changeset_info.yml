---
- name: List a stack's change sets
  gantry.deploy.cfn_changeset_info:
    stack_name: jobs

- name: Show the plan of one
  gantry.deploy.cfn_changeset_info:
    stack_name: jobs
    changeset_name: release-42
  diff: true
