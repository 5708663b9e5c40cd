# The newest Ansible that conda-forge has, with the peer collections, the fake AWS, the API server and the witnesses.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - ansible=13.4.0
  - ansible-core=2.20.3
  - boto3=1.43.107
  - moto=5.1.22
  - flask=3.1.3
  - flask-cors=6.0.2
  - cfn-lint=1.47.1
  - python-kubernetes=35.0.0
  - kubernetes-server=1.34.3
  - kubernetes-client=1.34.3
  - etcd=3.4.16
  - kubernetes-helm=3.19.0
  - openssh=10.5p1
  - paramiko=5.0.0
  - jq=1.8.2
  - markdown-it-py=4.2.0
  - pytest=9.1.1
  - pytest-xdist=3.8.0
