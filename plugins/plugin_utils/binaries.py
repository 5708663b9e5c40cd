# SPDX-License-Identifier: GPL-3.0-or-later
"""Finds the binaries on the controller: in the collection, in a companion collection, or built from source."""

import hashlib
import os
from typing import NamedTuple

from ansible.errors import AnsibleActionFail

from . import companions

ROOT = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))

# What `uname -sm` prints on each supported platform.
UNAMES = {
    "linux-amd64": ("Linux x86_64",),
    "linux-arm64": ("Linux aarch64", "Linux arm64"),
    "darwin-amd64": ("Darwin x86_64",),
    "darwin-arm64": ("Darwin arm64",),
}


class Binary(NamedTuple):
    """A binary whose hash and size stand in <folder>/<platform>/<name>.sum.

    It lies beside that file, plain or as .xz, or else in a companion collection.
    """

    name: str
    platform: str
    path: str
    sha256: str
    size: int

    @property
    def cached_name(self) -> str:
        return f"{self.name}-{self.sha256[:32]}"

    def is_installed(self) -> bool:
        return self._is_beside_its_sum() or companions.find(self.platform, self.name) is not None

    def content(self) -> bytes:
        if not self._is_beside_its_sum():
            return companions.read(ROOT, self.platform, self.name, self.sha256)
        if os.path.exists(self.path):
            with open(self.path, "rb") as plain:
                return plain.read()
        import lzma

        with lzma.open(f"{self.path}.xz") as packed:
            return packed.read()

    def _is_beside_its_sum(self) -> bool:
        return os.path.exists(self.path) or os.path.exists(f"{self.path}.xz")


def at_hand(name: str) -> list[Binary]:
    """Returns the binaries that a target may run. Of two for one platform, the first counts."""
    found = _listed_in(os.path.join(ROOT, "binaries"), name)
    if os.path.isdir(_builds()):
        found = sorted(found + _listed_in(_build_folder(), name), key=lambda binary: not binary.is_installed())
    return found


def obtain(name: str, uname: str) -> Binary:
    """Returns the binary for a target, which is built if need be."""
    platform = next((platform for platform, unames in UNAMES.items() if uname in unames), None)
    if platform is None:
        raise AnsibleActionFail(
            f"gantry.deploy has no binary for the target's platform, {uname}. It runs on {', '.join(UNAMES)}."
        )
    if not any(binary.platform == platform and binary.is_installed() for binary in at_hand(name)):
        from .build import build

        build(ROOT, name, platform, _build_folder())
    return next(binary for binary in at_hand(name) if binary.platform == platform)


def _listed_in(folder: str, name: str) -> list[Binary]:
    found = []
    for platform in UNAMES:
        path = os.path.join(folder, platform, name)
        if os.path.exists(f"{path}.sum"):
            with open(f"{path}.sum", encoding="utf-8") as file:
                sha256, size = file.read().split()
            found.append(Binary(name, platform, path, sha256, int(size)))
    return found


def _builds() -> str:
    return os.path.join(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "gantry-builds")


def _build_folder() -> str:
    """Names the folder after the source, so that an upgraded collection never runs an old build."""
    paths = [os.path.join(ROOT, "go.mod"), os.path.join(ROOT, "go.sum")]
    for top in ("moduleutil", "modules"):
        for folder, _, names in os.walk(os.path.join(ROOT, top)):
            paths += [os.path.join(folder, name) for name in names if name.endswith((".go", ".css", ".js"))]
    digest = hashlib.sha256()
    for path in sorted(paths):
        with open(path, "rb") as file:
            digest.update(path[len(ROOT) :].encode() + b"\0" + file.read() + b"\0")
    return os.path.join(_builds(), digest.hexdigest()[:32])
