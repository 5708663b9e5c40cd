---
- name: Give the web container one more argument, if it is the first container
  gantry.deploy.k8s_json_patch:
    kind: Deployment
    namespace: shop
    name: web
    patch:
      - op: test
        path: /spec/template/spec/containers/0/name
        value: web
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --verbose
