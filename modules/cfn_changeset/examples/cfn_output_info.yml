---
- name: Read an output of a stack
  gantry.deploy.cfn_output_info:
    names: [jobs.QueueArn]
  register: read

- name: Read it on the controller, with no task
  ansible.builtin.assert:
    that: lookup('gantry.deploy.cfn_output', 'jobs.QueueArn') == read.outputs[0]
