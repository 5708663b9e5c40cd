---
- name: Deploy the web chart and check that it answers
  hosts: localhost
  gather_facts: false
  vars:
    greeting: Welcome
  module_defaults:
    group/gantry.deploy.helm:
      kubeconfig: "{{ kubeconfig_file | default('~/.kube/config') }}"
  tasks:
    - name: Deploy, and go back if the pods do not get ready
      gantry.deploy.helm:
        name: web
        namespace: "{{ web_namespace | default('shop') }}"
        create_namespace: true
        chart_ref: "{{ playbook_dir }}/charts/web"
        values:
          greeting: "{{ greeting }}"
          service:
            type: LoadBalancer
        atomic: true
        timeout: 3m
        unlock_after: 30m
        drift: repair
        deny: [remove]
      register: web

    - name: Fetch the page from outside the cluster
      ansible.builtin.uri:
        url: "{{ (web.endpoints | selectattr('port', 'eq', 80) | first).url }}"
        return_content: true
      register: page
      until: page is succeeded and greeting in page.content
      retries: 20
      delay: 5
      when: not ansible_check_mode
