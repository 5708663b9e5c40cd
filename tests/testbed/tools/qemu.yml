# For make test-arm64 alone.
channels: [conda-forge, nodefaults]
dependencies:
  - qemu-execve-aarch64=10.2.2
