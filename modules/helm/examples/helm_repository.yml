---
- name: Add a repository, whose charts are then named company/...
  gantry.deploy.helm_repository:
    name: company
    url: "{{ chart_repository }}"
    username: deploy
    password: "{{ chart_password }}"

- name: Remove it
  gantry.deploy.helm_repository:
    name: company
    state: absent
