---
# Deploys two stacks, an ECS service and a Helm chart. Credentials, region and cluster come from the environment.
#
#   ansible-playbook gantry.deploy.plan deploy.yml     plan, and write plan.json and plan.md
#   ansible-playbook gantry.deploy.apply deploy.yml    apply that plan and no other
#   ansible-playbook gantry.deploy.undo deploy.yml     take back what that apply wrote
- name: Deploy the shop
  hosts: localhost
  gather_facts: false
  vars:
    version: "1.0"
    job_seconds: 30
    exposed: true
    smoke_test: "true"
  module_defaults:
    group/gantry.deploy.aws:
      deny: [replace, remove]
    group/gantry.deploy.helm:
      deny: [replace, remove]
  tasks:
    - name: Make the queues
      gantry.deploy.cfn_stack:
        stack_name: jobs
        template: "{{ playbook_dir }}/stacks/jobs.yml"
        template_parameters:
          VisibilityTimeout: "{{ job_seconds }}"
      register: jobs

    - name: Tell the workers where their queue is
      gantry.deploy.cfn_stack:
        stack_name: workers
        template: "{{ playbook_dir }}/stacks/workers.yml"
        template_parameters:
          QueueUrl: "{{ jobs.stack_outputs.QueueUrl }}"
      register: workers

    - name: Make the ECS cluster
      gantry.deploy.ecs_cluster:
        name: shop
        state: present

    - name: Migrate the database
      ansible.builtin.command: echo Migrating to {{ version }}
      changed_when: true

    - name: Deploy the worker
      gantry.deploy.ecs_service:
        name: worker
        cluster: shop
        state: present
        desired_count: 2
        task_definition:
          family: worker
          containers:
            - name: worker
              image: shop/worker:{{ version }}
              memory: 256
              environment:
                - name: QUEUE_SETTING
                  value: "{{ workers.stack_outputs.QueueSetting }}"
        deployment_configuration:
          deployment_circuit_breaker:
            enable: true
            rollback: true
        wait: true

    - name: Install the web chart
      gantry.deploy.helm:
        name: web
        namespace: shop
        create_namespace: true
        chart_ref: "{{ playbook_dir }}/charts/web"
        values:
          greeting: Version {{ version }} sends its orders to {{ jobs.stack_outputs.QueueArn }}
          service:
            enabled: "{{ exposed | bool }}"

    - name: Run the smoke test
      ansible.builtin.command: "{{ smoke_test }}"
      changed_when: false
