---
# From an empty account, with one plan and no AWS CLI:
#   ansible-playbook gantry.deploy.plan cfn_sam.yml
#   ansible-playbook gantry.deploy.apply cfn_sam.yml
- name: Deploy a SAM function and a nested stack
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Make a bucket for the code
      gantry.deploy.cfn_stack:
        stack_name: artifacts
        template: "{{ playbook_dir }}/stacks/artifacts.yml"

    - name: Package and deploy the application
      gantry.deploy.cfn_stack:
        stack_name: shop
        template: "{{ playbook_dir }}/stacks/shop/app.yml"
        template_bucket: "{{ lookup('gantry.deploy.cfn_output', 'artifacts.Bucket') }}"
        capabilities: [CAPABILITY_IAM, CAPABILITY_AUTO_EXPAND]
        deny: [replace, remove]
