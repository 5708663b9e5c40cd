---
- name: Deploy a stack, unless that would replace or remove a resource
  gantry.deploy.cfn_stack:
    stack_name: jobs
    template: stacks/jobs.yml
    template_parameters:
      VisibilityTimeout: 60
    tags:
      team: payments
    deny: [replace, remove]
  register: jobs

- name: Change only the tags, and keep the template and the parameter
  gantry.deploy.cfn_stack:
    stack_name: jobs
    template_parameters:
      VisibilityTimeout:
        use_previous_value: true
    tags:
      team: billing

- name: Delete the stack
  gantry.deploy.cfn_stack:
    stack_name: jobs
    state: absent
