---
# Deploys a stack, an ECS service and a Helm chart. Credentials, region and cluster come from the environment.
#
#   ansible-playbook deploy.yml                         deploy
#   ansible-playbook deploy.yml --check --diff          plan, and write plan.md and approved.json
#   ansible-playbook deploy.yml -e @approved.json       apply that plan and no other
- name: Deploy the shop
  hosts: localhost
  gather_facts: false
  vars:
    version: "1.0"
    job_seconds: 30
    exposed: true
    plan_folder: "{{ playbook_dir }}"
  module_defaults:
    group/gantry.deploy.aws:
      deny: [replace, remove]
    group/gantry.deploy.helm:
      deny: [replace, remove]
  tasks:
    - name: Plan the queues
      gantry.deploy.cfn_changeset:
        stack_name: jobs
        template: "{{ playbook_dir }}/stacks/jobs.yml"
        template_parameters:
          VisibilityTimeout: "{{ job_seconds }}"
        expect_plan: "{{ approved.queues if approved is defined else omit }}"
      register: queues

    - name: Execute that plan
      gantry.deploy.cfn_changeset:
        change_set_id: "{{ queues.change_set_id }}"
        state: executed
      when: queues.change_set_id is not none

    - name: Make the ECS cluster
      gantry.deploy.ecs_cluster:
        name: shop
        state: present
        expect_plan: "{{ approved.cluster if approved is defined else omit }}"
      register: cluster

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
        deployment_configuration:
          deployment_circuit_breaker:
            enable: true
            rollback: true
        wait: true
        expect_plan: "{{ approved.worker if approved is defined else omit }}"
      register: worker

    - name: Install the web chart
      gantry.deploy.helm:
        name: web
        namespace: shop
        create_namespace: true
        chart_ref: "{{ playbook_dir }}/charts/web"
        values:
          greeting: Welcome to version {{ version }}
          service:
            enabled: "{{ exposed | bool }}"
        expect_plan: "{{ approved.web if approved is defined else omit }}"
      register: web

    - name: Save the plan for review
      when: ansible_check_mode
      check_mode: false
      diff: false
      block:
        - name: Write the pull request comment
          ansible.builtin.copy:
            dest: "{{ plan_folder }}/plan.md"
            content: "{{ {'Queues': queues, 'Cluster': cluster, 'Worker': worker, 'Web': web} | gantry.deploy.plan_markdown }}"
            mode: "0644"

        - name: Write the digests to approve
          ansible.builtin.copy:
            dest: "{{ plan_folder }}/approved.json"
            content: "{{ {'approved': digests} | to_nice_json }}"
            mode: "0644"
          vars:
            digests:
              queues: "{{ queues.plan.digest }}"
              cluster: "{{ cluster.plan.digest }}"
              worker: "{{ worker.plan.digest }}"
              web: "{{ web.plan.digest }}"
