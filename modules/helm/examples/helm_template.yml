---
- name: Render one template
  gantry.deploy.helm_template:
    chart_ref: "{{ playbook_dir }}/charts/web"
    name: web
    values:
      greeting: Welcome
    show_only: [templates/configmap.yaml]
  register: rendered

- name: Write all of them to files
  gantry.deploy.helm_template:
    chart_ref: "{{ playbook_dir }}/charts/web"
    name: web
    output_dir: "{{ playbook_dir }}/rendered"
