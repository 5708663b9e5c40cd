---
DOCUMENTATION:
  name: secret
  short_description: Mask a value in every plan of the run
  version_added: 0.3.0
  description:
    - Returns the value unchanged. From then on Gantry masks it in plans, diffs, messages and progress, also within a
      longer text and in base64. The plan file masks it in earlier tasks too.
    - A value from Ansible Vault, one that goes into a Secret or a NoEcho parameter, and one that is plainly a credential
      need no such mark.
  author: [The Gantry project]
  options:
    _input:
      description: A text or a number. Of a list or a mapping, each value is secret.
      type: raw
      required: true

EXAMPLES: |
  - name: Give the service its licence
    gantry.deploy.helm:
      name: web
      namespace: shop
      chart_ref: charts/web
      values:
        licence: "{{ lookup('env', 'LICENCE') | gantry.deploy.secret }}"

RETURN:
  _value:
    description: The input.
    type: raw
