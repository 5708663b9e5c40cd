"""The rules by which Galaxy and its importer refuse a tarball, and that `ansible-galaxy collection build` lets pass.

An empty repository is the one such fault that is allowed here, since a tarball installs from a file without one.
"""

from __future__ import annotations

import json
import re
import tarfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

MAX_BYTES = 20_000_000
MAX_TAGS = 20
MAX_TEXT = 64
MAX_URL = 2000
NAME = re.compile(r"(?!.*__)[a-z][a-z0-9_]*")
PLUGIN_NAME = re.compile(r"(?!.*__)[a-z_][a-z0-9_]*")


def is_url(text: str) -> bool:
    return len(text) <= MAX_URL and bool(re.fullmatch(r"https?://[^\s/]+\S*", text))


def faults(tarball: Path) -> Iterator[str]:
    if tarball.stat().st_size >= MAX_BYTES:
        yield "it is larger than 20 MB"
    with tarfile.open(tarball) as archive:
        files = {member.name: file.read() for member in archive if (file := archive.extractfile(member))}
    info = json.loads(files["MANIFEST.json"])["collection_info"]
    yield from _metadata_faults(info)

    if info["readme"] not in files:
        yield f"its readme, {info['readme']}, is missing"
    if not (yaml.safe_load(files.get("meta/runtime.yml", b"")) or {}).get("requires_ansible"):
        yield "meta/runtime.yml has no requires_ansible"
    for path in map(PurePosixPath, files):
        is_plugin = path.parts[0] == "plugins" and path.suffix == ".py" and path.stem != "__init__"
        if is_plugin and not PLUGIN_NAME.fullmatch(path.stem):
            yield f"{path} has no valid name for a plugin"


def _metadata_faults(info: dict[str, Any]) -> Iterator[str]:
    for name in (info["namespace"], info["name"], *info["tags"]):
        if not NAME.fullmatch(name) or len(name) > MAX_TEXT:
            yield f"{name!r} is no valid name or tag"
    if len(info["tags"]) > MAX_TAGS:
        yield f"it has more than {MAX_TAGS} tags"
    if not info["authors"] or any(len(author) > MAX_TEXT for author in info["authors"]):
        yield f"it needs authors, each of at most {MAX_TEXT} characters"
    if bool(info["license"]) == bool(info["license_file"]):
        yield "it needs exactly one of license and license_file"
    for key in ("repository", "documentation", "homepage", "issues"):
        if info[key] and not is_url(info[key]):
            yield f"its {key} is no valid URL"
