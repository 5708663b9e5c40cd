---
- name: Log in, for later tasks with an oci:// chart
  gantry.deploy.helm_registry_auth:
    host: "{{ registry_host }}"
    username: deploy
    password: "{{ registry_password }}"
