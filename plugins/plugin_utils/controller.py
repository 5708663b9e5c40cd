# SPDX-License-Identifier: GPL-3.0-or-later
"""Runs a binary on the controller itself, from the same kind of cache as on a target."""

import json
import os
import subprocess
from typing import Any

from ansible.errors import AnsibleError

from . import binaries, scripts


def cache() -> scripts.Cache:
    return scripts.Cache(os.environ.get("GANTRY_CACHE_DIR", ""))


def command(binary: binaries.Binary, argument: str) -> list[str]:
    """Returns the command that runs the binary from the cache, where it is put if need be."""
    if scripts.MISSING in _run(cache().probe([binary]), b""):
        installed = _run(cache().install(binary, None), binary.content())
        if installed.get("failed") or scripts.MISSING in _run(cache().probe([binary]), b""):
            raise AnsibleError(installed.get("msg") or f"A binary cannot run on the controller. {scripts.HINT}")
    return ["/bin/sh", "-c", cache().run([binary], argument)]


def run_module(name: str, args: dict[str, Any]) -> dict[str, Any]:
    result = _run(cache().run(binaries.at_hand(name), "-"), json.dumps(args).encode())
    if scripts.MISSING not in result:
        return result
    return _run(command(binaries.obtain(name, result[scripts.MISSING]), "-")[-1], json.dumps(args).encode())


def _run(script: str, stdin: bytes) -> dict[str, Any]:
    done = subprocess.run(["/bin/sh", "-c", script], input=stdin, capture_output=True, check=False)
    return result_of(done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace"))


def result_of(stdout: str, stderr: str) -> dict[str, Any]:
    try:
        return dict(json.loads(stdout))
    except ValueError:
        raise AnsibleError(f"gantry.deploy's binary gave no result: {stderr}") from None
