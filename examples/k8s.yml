---
# Plain manifests and a chart, under one plan. The cluster comes from the environment.
- name: Deploy the wiki
  hosts: localhost
  gather_facts: false
  vars:
    wiki_namespace: wiki
    wiki_password: an example; keep yours in a vault
    most_pods: 10
  module_defaults:
    group/gantry.deploy.k8s:
      deny: [replace, remove]
    group/gantry.deploy.helm:
      deny: [replace, remove]
  tasks:
    - name: Make the namespace, its quota and the password
      gantry.deploy.k8s:
        template: wiki.yml.j2
        apply: true

    - name: Install the chart
      gantry.deploy.helm:
        name: wiki
        namespace: "{{ wiki_namespace }}"
        chart_ref: "{{ playbook_dir }}/charts/web"

    - name: Label its Service for monitoring
      gantry.deploy.k8s:
        kind: Service
        name: wiki
        namespace: "{{ wiki_namespace }}"
        state: patched
        definition:
          metadata:
            labels:
              monitored: "true"
