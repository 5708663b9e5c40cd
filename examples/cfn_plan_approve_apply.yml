---
# Shows the plan and asks before it is executed. Give -e answer=yes where nobody is there to ask.
- name: Plan, approve and apply a change to a stack
  hosts: localhost
  gather_facts: false
  vars:
    visibility_timeout: 60
  tasks:
    - name: Plan
      gantry.deploy.cfn_changeset:
        stack_name: jobs
        template: "{{ playbook_dir }}/stacks/jobs.yml"
        template_parameters:
          VisibilityTimeout: "{{ visibility_timeout }}"
        deny: [replace, remove]
      diff: true
      register: planned

    - name: Ask
      ansible.builtin.pause:
        prompt: Type yes to execute this plan
      register: asked
      when: planned.change_set_id is truthy and answer is undefined

    - name: Stop unless it is approved
      when: planned.change_set_id is truthy and (answer | default(asked.user_input)) != "yes"
      block:
        - name: Delete the change set
          gantry.deploy.cfn_changeset:
            change_set_id: "{{ planned.change_set_id }}"
            state: absent

        - name: End the play
          ansible.builtin.meta: end_play

    - name: Apply
      gantry.deploy.cfn_changeset:
        stack_name: jobs
        change_set_id: "{{ planned.change_set_id }}"
        state: executed
      register: applied

    - name: Publish the queue's physical ID, which is its URL
      gantry.deploy.cfn_stack:
        stack_name: workers
        template: "{{ playbook_dir }}/stacks/workers.yml"
        template_parameters:
          QueueUrl: "{{ physical_ids.Jobs }}"
      vars:
        physical_ids: "{{ applied.stack_resources | items2dict('logical_resource_id', 'physical_resource_id') }}"
