# For the race detector, on a machine that has no C compiler.
channels: [conda-forge, nodefaults]
dependencies:
  - gcc=16.2.0
