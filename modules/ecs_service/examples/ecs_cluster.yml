---
- name: Create a Fargate cluster with Container Insights
  gantry.deploy.ecs_cluster:
    name: shop
    state: present
    capacity_providers: [FARGATE, FARGATE_SPOT]
    capacity_provider_strategy:
      - capacity_provider: FARGATE
        weight: 1
    settings:
      - name: containerInsights
        value: enabled
    tags:
      team: checkout

- name: Delete a cluster
  gantry.deploy.ecs_cluster:
    name: shop-preview
    state: absent
