# SPDX-License-Identifier: GPL-3.0-or-later
"""Builds a binary from the collection's Go source, for a platform that it was shipped without."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import time
from pathlib import Path

from ansible.errors import AnsibleActionFail
from ansible.utils.display import Display

from . import companions

# The Makefile builds with the same.
GO_FLAGS = ("-trimpath", "-buildvcs=false", "-tags=validator_novalidatefn", "-ldflags=-s -w")
KEEP_OTHER_BUILDS_SECONDS = 30 * 24 * 3600


def build(source: str, name: str, platform: str, folder: str) -> None:
    go = shutil.which("go")
    if go is None:
        is_listed = Path(source, "binaries", platform, f"{name}.sum").exists()
        ready_made = companions.wanted(source, platform, name) if is_listed else f"its tarball for {platform}"
        raise AnsibleActionFail(
            f"This install of gantry.deploy has no {name} binary for {platform}, and building one needs Go, which is "
            f"not on the controller's PATH. Install {ready_made}, or Go 1.26 or later."
        )
    output = Path(folder, platform, name)
    try:
        Path(folder).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        output.parent.mkdir(parents=True, exist_ok=True)
        with output.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # Other forks wait here, and then find the work done.
            if not output.with_suffix(".sum").exists():
                _compile(go, source, platform, output)
                _drop_old_builds(Path(folder))
    except OSError as error:
        raise AnsibleActionFail(
            f"Cannot build {name}: {error}. XDG_CACHE_HOME can name another place to build in."
        ) from error


def _compile(go: str, source: str, platform: str, output: Path) -> None:
    Display().display(f"Building {output.name} for {platform}. This happens once, and can take minutes.", stderr=True)
    system, architecture = platform.split("-")
    done = subprocess.run(
        [go, "build", *GO_FLAGS, "-o", str(output), f"./modules/{output.name}"],
        cwd=source,
        env={**os.environ, "CGO_ENABLED": "0", "GOOS": system, "GOARCH": architecture, "GOWORK": "off"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode != 0:
        problems = [line for line in done.stderr.splitlines() if not line.startswith("go: downloading")]
        raise AnsibleActionFail(f"Building {output.name} for {platform} failed:\n" + "\n".join(problems))
    content = output.read_bytes()
    # The .sum file announces the binary, so it appears last, and whole.
    output.with_suffix(".part").write_text(f"{hashlib.sha256(content).hexdigest()} {len(content)}\n")
    output.with_suffix(".part").replace(output.with_suffix(".sum"))


def _drop_old_builds(current: Path) -> None:
    for other in current.parent.iterdir():
        if other != current and time.time() - other.stat().st_mtime > KEEP_OTHER_BUILDS_SECONDS:
            shutil.rmtree(other, ignore_errors=True)
