# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads binaries from companion collections, such as gantry.deploy_linux_arm64.

Galaxy takes 20 MB for a collection, which is less than one platform's binaries. So the main collection of a
release holds the hashes for all platforms, and two companions for each hold the binaries alone.
"""

import hashlib
import importlib
import json
import os

from ansible.errors import AnsibleActionFail


def name_of(platform: str, binary: str) -> str:
    """Returns the full name of the companion that holds a binary."""
    part = "helm_" if binary in ("helm", "kustomize") else ""
    return f"gantry.deploy_{part}{platform.replace('-', '_')}"


def find(platform: str, binary: str) -> str | None:
    """Returns that companion's folder, from anywhere in Ansible's collection paths."""
    try:
        return str(importlib.import_module(f"ansible_collections.{name_of(platform, binary)}").__path__[0])
    except ImportError:
        return None


def wanted(main: str, platform: str, binary: str) -> str:
    """Names the companion that goes with the collection in the folder main."""
    return f"{name_of(platform, binary)} {_version(main)}"


def read(main: str, platform: str, binary: str, sha256: str) -> bytes:
    """Returns a binary of the installed companion, if it is the one that the main collection lists."""
    import lzma

    folder = str(find(platform, binary))
    remedy = f"Install {wanted(main, platform, binary)} from the same release."
    try:
        if _version(folder) != _version(main):
            versions = f"is version {_version(folder)}, and gantry.deploy is {_version(main)}"
            raise AnsibleActionFail(f"{name_of(platform, binary)} {versions}. {remedy}")
        with lzma.open(os.path.join(folder, "binaries", platform, f"{binary}.xz")) as packed:
            content = packed.read()
    except (OSError, EOFError, ValueError, lzma.LZMAError) as error:
        raise AnsibleActionFail(f"The collection in {folder} is damaged: {error}. {remedy}") from None
    if hashlib.sha256(content).hexdigest() != sha256:
        raise AnsibleActionFail(
            f"The {binary} binary in {folder} does not have the hash that gantry.deploy lists for it. {remedy}"
        )
    return content


def _version(folder: str) -> str:
    with open(os.path.join(folder, "MANIFEST.json"), encoding="utf-8") as manifest:
        return str(json.load(manifest)["collection_info"]["version"])
