---
- name: Unpack a chart into the folder charts
  gantry.deploy.helm_pull:
    chart_ref: web
    repo_url: "{{ repository_url }}"
    chart_version: 1.0.0
    untar_chart: true
    destination: charts
