---
DOCUMENTATION:
  name: k8s
  short_description: Read Kubernetes objects, or facts about a cluster
  version_added: 0.4.0
  description:
    - Takes the options of the lookup C(kubernetes.core.k8s). A missing object gives an empty list, and a kind
      that the cluster does not serve fails. Use C(query) to get a list however many there are.
    - In a check run it sees what earlier tasks planned, as M(gantry.deploy.k8s_info) does. Plans mask the data
      of the Secrets that it returns.
    - It takes the connection options of M(gantry.deploy.k8s_info) as keywords, such as C(kubeconfig) and
      C(context). It reads the same environment variables, on the controller and in the keyword C(environment).
      Like any lookup, it does not see C(module_defaults).
  author: [The Gantry project]
  options:
    kind:
      description: The kind of the objects.
      type: str
    api_version:
      description: Their API version.
      type: str
      default: v1
    resource_name:
      description: The name of one object. The selectors are then ignored.
      type: str
    namespace:
      description: The namespace to look in; all if omitted.
      type: str
    label_selector:
      description: A selector such as C(app=web,tier=api).
      type: str
    field_selector:
      description: A selector such as C(status.phase=Running).
      type: str
    resource_definition:
      description: An object whose kind, API version, name and namespace win over the options above.
      type: raw
    src:
      description: A file on the controller, whose first object is taken as O(resource_definition).
      type: path
    cluster_info:
      description: Return the cluster's version, or the names of its API groups, in place of objects.
      type: str
      choices: [version, api_groups]

EXAMPLES: |
  - name: Read the settings, if there are any
    ansible.builtin.set_fact:
      settings: "{{ query('gantry.deploy.k8s', kind='ConfigMap', namespace='shop', resource_name='web') }}"

  - name: Tell OpenShift from Kubernetes
    ansible.builtin.set_fact:
      is_openshift: "{{ 'route.openshift.io' in lookup('gantry.deploy.k8s', cluster_info='api_groups') }}"

RETURN:
  _raw:
    description: The objects.
    type: list
    elements: dict
