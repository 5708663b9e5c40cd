---
- name: Read the latest revision of a family
  gantry.deploy.ecs_taskdefinition_info:
    task_definition: web
  register: web

- name: Show its images
  ansible.builtin.debug:
    msg: "{{ web.container_definitions | map(attribute='image') }}"
