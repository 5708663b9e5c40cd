---
- name: Describe a release
  gantry.deploy.helm_info:
    name: web
    namespace: shop
  register: web

- name: Show its revision and ports
  ansible.builtin.debug:
    msg: "Revision {{ web.status.revision }} serves {{ web.endpoints | map(attribute='port') | list }}"
  when: web.status is defined
