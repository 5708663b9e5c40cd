# SPDX-License-Identifier: GPL-3.0-or-later
"""Runs a binary on the controller itself, from the same kind of cache as on a target."""

from __future__ import annotations

import json
import os
import subprocess
from typing import Any

from ansible.errors import AnsibleError

from . import binaries, scripts

# The one that holds the commands for a whole plan.
BINARY = "cfn_changeset"


def ask(command: str, **request: object) -> dict[str, Any]:
    """Has the binary assemble, judge or show a plan."""
    answer = run(BINARY, "--controller", {"command": command, **request})
    if answer.get("failed"):
        raise AnsibleError(answer["msg"])
    return answer


def run(name: str, argument: str, request: object) -> dict[str, Any]:
    cache, stdin = scripts.Cache(os.environ.get("GANTRY_CACHE_DIR", "")), json.dumps(request).encode()
    result = _run_script(cache.run(binaries.at_hand(name), argument), stdin)
    if scripts.MISSING in result:
        binary = binaries.obtain(name, result[scripts.MISSING])
        result = _run_script(cache.install(binary, None), binary.content())
        if not result.get("failed"):
            result = _run_script(cache.run([binary], argument), stdin)
    if scripts.MISSING in result:
        raise AnsibleError(f"The binary was copied to the controller's cache but cannot run. {scripts.HINT}")
    return result


def _run_script(script: str, stdin: bytes) -> dict[str, Any]:
    done = subprocess.run(["/bin/sh", "-c", script], input=stdin, capture_output=True, check=False)
    try:
        return dict(json.loads(done.stdout))
    except ValueError:
        raise AnsibleError(f"gantry.deploy's binary gave no result: {done.stderr.decode(errors='replace')}") from None
