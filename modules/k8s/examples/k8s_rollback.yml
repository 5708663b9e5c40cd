---
- name: Release, or else go back
  block:
    - name: Roll out the new image
      gantry.deploy.k8s_json_patch:
        kind: Deployment
        namespace: shop
        name: web
        patch:
          - op: replace
            path: /spec/template/spec/containers/0/image
            value: "{{ web_image | default('web:2') }}"
        wait: true
        wait_timeout: "{{ rollout_timeout | default(120) }}"
  rescue:
    - name: Go back to the previous template
      gantry.deploy.k8s_rollback:
        kind: Deployment
        namespace: shop
        name: web
