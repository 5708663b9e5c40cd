"""Collects the licence notices that must travel with the binaries."""

from __future__ import annotations

import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
NOTICE_FILE = re.compile(r"(licen[cs]e|copying|notice|patents)([.-].*)?", re.IGNORECASE)


def notices(platform: str) -> str:
    """Returns the licence and notice texts of Go and of every module linked in, each text once."""
    system, architecture = platform.split("-")
    listing = "{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}}\t{{.Dir}}{{end}}{{end}}"
    linked = go("list", "-deps", "-f", listing, "./modules/...", GOOS=system, GOARCH=architecture)
    folders = dict(line.split("\t") for line in linked.splitlines() if line)
    folders["The Go standard library"] = go("env", "GOROOT").strip()

    users: dict[str, list[str]] = {}
    for name, folder in sorted(folders.items()):
        files = [path for path in sorted(Path(folder).iterdir()) if path.is_file() and NOTICE_FILE.fullmatch(path.name)]
        if not files and name.startswith("The Go"):
            # Some distributions move this file. Go's own modules carry the same text.
            files = [
                Path(next(folder for name, folder in folders.items() if name.startswith("golang.org/x/")), "LICENSE")
            ]
        if not files:
            sys.exit(f"{name} has no licence file")
        for path in files:
            users.setdefault(path.read_text(errors="replace").strip(), []).append(name)
    rule = "=" * 79
    return "".join(f"{rule}\n" + "\n".join(names) + f"\n{rule}\n\n{text}\n\n" for text, names in users.items())


def go(*args: str, **environment: str) -> str:
    return subprocess.check_output(["go", *args], cwd=ROOT, env={**os.environ, **environment}, text=True)
