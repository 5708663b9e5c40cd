# What the newest ansible-core runs on. tools/newest-ansible.sh adds that itself.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.13
  - cryptography=50.0.2
  - jinja2=3.1.6
  - packaging=26.3
  - pyyaml=6.0.3
  - resolvelib=1.2.1
