---
- name: Validate a template
  gantry.deploy.cfn_template_info:
    template: stacks/jobs.yml
  register: validated

- name: Deploy it with just the capabilities that it needs
  gantry.deploy.cfn_stack:
    stack_name: jobs
    template: stacks/jobs.yml
    capabilities: "{{ validated.capabilities }}"
