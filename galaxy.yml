---
namespace: gantry
name: deploy
version: 0.4.0
description: Fast, truthful deploys to ECS, CloudFormation and Helm, with a plan before every change.
readme: README.md
authors:
  - The Gantry project
license:
  - GPL-3.0-or-later
tags: [cloud, aws, ecs, cloudformation, kubernetes, helm]
dependencies: {}
# Galaxy requires this, and `make release REPOSITORY=<URL>` fills it in.
repository: ""
build_ignore:
  - .*
  - bin
  - build
  - dist
  - tests
  - tools
  - Makefile
  - pyproject.toml
  - "*_test.go"
  - "*/testdata"
  - "*/__pycache__"
