channels: [conda-forge, nodefaults]
dependencies:
  - python=3.11
  - golangci-lint=2.12.2
  - ruff=0.16.9
  - mypy=2.3.0
  - ansible-lint=26.3.0
  - actionlint=1.7.12
