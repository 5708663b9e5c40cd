---
- name: Make a namespace
  gantry.deploy.k8s:
    kind: Namespace
    name: shop

- name: Keep the database's password in a Secret
  gantry.deploy.k8s:
    namespace: shop
    apply: true
    deny: [replace, remove]
    definition:
      kind: Secret
      metadata:
        name: database
      stringData:
        password: "{{ database_password | default('an example') }}"

- name: Remove the ConfigMaps of an old version, and wait until they are gone
  gantry.deploy.k8s:
    kind: ConfigMap
    namespace: shop
    label_selectors: [version=1]
    state: absent
    wait: true
