#!/bin/sh
# Runs a command where arm64 programs start under qemu's user mode. The rule for that lives in a
# private namespace, so the machine is left as it was. It needs Linux 6.7 or later.
set -eu
if [ "$1" != --inside ]; then
    exec unshare --user --map-root-user --mount "$0" --inside "$@"
fi
shift
qemu=$(realpath .tools/qemu/bin/qemu-execve-aarch64)
mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
# An ELF file has its machine at byte 18, and 0xb7 is AArch64.
printf '%s\n' ":arm64:M:18:\\xb7\\x00::$qemu:F" >/proc/sys/fs/binfmt_misc/register
exec "$@"
