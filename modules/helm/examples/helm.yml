---
- name: Install a chart from a folder
  gantry.deploy.helm:
    name: web
    namespace: shop
    create_namespace: true
    chart_ref: "{{ playbook_dir }}/charts/web"
    values:
      replicaCount: 2

- name: Plan an upgrade that may remove nothing
  gantry.deploy.helm: &upgrade
    name: web
    namespace: shop
    chart_ref: "{{ playbook_dir }}/charts/web"
    values:
      replicaCount: 2
    set_values:
      - value: greeting=Welcome
    drift: repair
    deny: [remove]
  check_mode: true
  diff: true
  register: preview

- name: Apply just that plan
  gantry.deploy.helm:
    <<: *upgrade
    expect_plan: "{{ preview.plan.digest }}"

- name: Install one version of a chart from a repository
  gantry.deploy.helm:
    name: docs
    namespace: shop
    chart_repo_url: "{{ chart_repository }}"
    chart_ref: web
    chart_version: 1.0.0

- name: Remove a release and its history
  gantry.deploy.helm:
    name: docs
    namespace: shop
    state: absent
    wait: true
