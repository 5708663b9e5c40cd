---
DOCUMENTATION:
  name: kustomize
  short_description: Build a kustomization
  version_added: 0.4.0
  description:
    - Returns what C(kustomize build) prints, and needs neither kustomize nor kubectl. It takes the options of the
      lookup C(kubernetes.core.kustomize). A remote base needs C(git).
    - In a plan it reads the files that earlier tasks would write. Plans mask the data of the Secrets that it returns.
  author: [The Gantry project]
  options:
    dir:
      description:
        - The folder with the kustomization, or a git URL. A relative path begins where Ansible was started.
        - It may also be given as the lookup's term.
      type: str
      default: .
    enable_helm:
      description: Whether to render C(helmCharts). Kustomize runs the program C(helm) for that.
      type: bool
      default: false
    environment:
      description: Environment variables for the build, as a mapping or as text such as C(A=1 B=2).
      type: raw
    binary_path:
      description: Has no effect.
      type: str
    opt_dirs:
      description: Has no effect.
      type: list
      elements: str

EXAMPLES: |
  - name: Deploy the overlay
    gantry.deploy.k8s:
      definition: "{{ lookup('gantry.deploy.kustomize', dir=playbook_dir ~ '/overlays/production') }}"
      namespace: shop
      apply: true

RETURN:
  _raw:
    description: The objects, as one YAML text.
    type: list
    elements: str
