# The newest supported Ansible with the peer collections, the fake AWS, the API server and the witnesses.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - ansible=13.4.0
  - boto3
  - moto=5.1.22
  - flask
  - flask-cors
  - cfn-lint
  - python-kubernetes
  - kubernetes-server=1.34.3
  - etcd
  - kubernetes-helm=3.19.0
  - openssh
  - paramiko
  - markdown-it-py
  - pytest=9.1.1
  - pytest-xdist=3.8.0
