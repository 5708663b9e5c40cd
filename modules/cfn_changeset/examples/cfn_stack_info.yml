---
- name: Describe a stack, with the physical ID of each resource
  gantry.deploy.cfn_stack_info:
    stack_name: jobs
    stack_resources: true
    stack_events: true
  register: described

- name: Get the events that have happened since
  gantry.deploy.cfn_stack_info:
    stack_name: jobs
    events_after: "{{ described.cloudformation.jobs.stack_events[0].event_id }}"
