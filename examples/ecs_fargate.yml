---
# Deploys a web application to Fargate: a cluster, a database migration, then the service.
#
#   args='-e @production.yml -e release=1.28'
#   ansible-playbook gantry.deploy.plan ecs_fargate.yml $args
#   ansible-playbook gantry.deploy.apply ecs_fargate.yml $args
#
# production.yml names what exists already: region, subnets, security_groups, target_group_arn,
# execution_role, log_group, and image without its tag.
- name: Deploy the shop
  hosts: localhost
  gather_facts: false
  module_defaults:
    group/gantry.deploy.aws:
      region: "{{ region }}"
  vars:
    network:
      subnets: "{{ subnets }}"
      security_groups: "{{ security_groups }}"
  tasks:
    - name: Create the cluster
      gantry.deploy.ecs_cluster:
        name: shop
        state: present
        settings:
          - name: containerInsights
            value: enabled

    - name: Register the release
      gantry.deploy.ecs_taskdefinition:
        family: web
        state: present
        launch_type: FARGATE
        network_mode: awsvpc
        cpu: 0.5 vCPU
        memory: 1 GB
        execution_role_arn: "{{ execution_role }}"
        containers:
          - name: web
            image: "{{ image }}:{{ release }}"
            port_mappings:
              - container_port: 8080
            environment:
              - name: RELEASE
                value: "{{ release }}"
            log_configuration:
              log_driver: awslogs
              options:
                awslogs-region: "{{ region }}"
                awslogs-group: "{{ log_group }}"
                awslogs-stream-prefix: shop
      register: registered

    # The family stands for the revision above, in the plan too.
    - name: Migrate the database
      gantry.deploy.ecs_task:
        operation: run
        cluster: shop
        task_definition: web
        launch_type: FARGATE
        network_configuration: "{{ network }}"
        overrides:
          container_overrides:
            - name: web
              command: [./manage.py, migrate]
        client_token: "migrate-web-{{ registered.taskdefinition.revision }}"
        fail_on_nonzero_exit: true

    - name: Deploy the service
      gantry.deploy.ecs_service:
        name: web
        cluster: shop
        state: present
        task_definition: web
        launch_type: FARGATE
        network_configuration: "{{ network }}"
        load_balancers:
          - target_group_arn: "{{ target_group_arn }}"
            container_name: web
            container_port: 8080
        health_check_grace_period_seconds: 30
        deployment_configuration:
          deployment_circuit_breaker:
            enable: true
        wait: true
        wait_timeout: 20m
        rollback_on_failure: true
