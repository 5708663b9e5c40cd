---
- name: Go back to the last good revision
  gantry.deploy.helm_rollback:
    name: web
    namespace: shop

- name: Go back to revision 2
  gantry.deploy.helm_rollback:
    name: web
    namespace: shop
    revision: 2
