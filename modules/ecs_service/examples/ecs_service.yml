---
- name: Register a revision if needed, deploy it, and roll back if it fails
  gantry.deploy.ecs_service:
    name: web
    cluster: shop
    state: present
    launch_type: FARGATE
    task_definition:
      launch_type: FARGATE
      network_mode: awsvpc
      cpu: 256
      memory: 512
      containers:
        - name: web
          image: nginx:1.28
          portMappings:
            - containerPort: 80
    network_configuration:
      subnets: [subnet-0a1b2c3d]
      security_groups: [sg-0a1b2c3d]
    deployment_configuration:
      deployment_circuit_breaker:
        enable: true
    wait: true
    rollback_on_failure: true

- name: Scale it, and leave everything else as it is
  gantry.deploy.ecs_service:
    name: web
    cluster: shop
    state: present
    desired_count: 4

- name: Delete a service, and wait until it has drained
  gantry.deploy.ecs_service:
    name: web-preview
    cluster: shop
    state: absent
    force_deletion: true
    wait: true
