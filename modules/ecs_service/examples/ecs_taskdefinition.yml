---
- name: Register a revision, if anything differs from the latest
  gantry.deploy.ecs_taskdefinition:
    family: web
    state: present
    launch_type: FARGATE
    network_mode: awsvpc
    cpu: 0.25 vCPU
    memory: 512
    containers:
      - name: web
        image: nginx:1.27
        portMappings:
          - containerPort: 80
        environment:
          - name: MODE
            value: production
  register: web

- name: Deregister an old revision
  gantry.deploy.ecs_taskdefinition:
    family: worker
    revision: 3
    state: absent
