---
- name: Migrate the database once for this release, and fail with its log
  gantry.deploy.ecs_task:
    operation: run
    cluster: shop
    task_definition: web
    launch_type: FARGATE
    network_configuration:
      subnets: [subnet-0a1b2c3d]
    overrides:
      containerOverrides:
        - name: web
          command: [./manage.py, migrate]
    client_token: migrate-1.28
    fail_on_nonzero_exit: true
  register: migration

- name: Stop a task, and wait until it has
  gantry.deploy.ecs_task:
    operation: stop
    cluster: shop
    task: "{{ migration.task[0].taskArn }}"
    wait: true
