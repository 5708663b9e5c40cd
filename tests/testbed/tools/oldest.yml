# The oldest supported ansible-core, and Helm 4, which cannot share a folder with Helm 3.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - ansible-core=2.16.3
  - kubernetes-helm=4.2.0
