# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads and writes the plan file. What its entries mean is the modules' business."""

from __future__ import annotations

import hashlib
import json
import os
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError

KIND = "gantry.deploy plan"
FORMAT = 1
# Each task is sent the entries, and a module takes 64 MiB of arguments.
LIMIT_BYTES = 32 << 20

Entry = dict[str, Any]


def comment_path(path: Path) -> Path:
    """Names the Markdown file that stands beside a plan file."""
    return path.with_suffix(".md") if path.suffix == ".json" else path.with_name(f"{path.name}.md")


def write(path: Path, entries: list[Entry], comment: str, *, complete: bool) -> None:
    """Replaces the plan file and its comment, each in one step."""
    plan = {"kind": KIND, "format": FORMAT, "complete": complete, "entries": entries}
    text = json.dumps({**plan, "checksum": _checksum(plan)}, indent=1) + "\n"
    if len(text) > LIMIT_BYTES:
        raise AnsibleError(f"The plan is larger than the limit of {LIMIT_BYTES >> 20} MiB. Plan the playbook in parts.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # A whole plan must never stand beside a comment on another.
        for target, content in [(comment_path(path), comment), (path, text)][:: 1 if complete else -1]:
            part = target.with_name(f".{target.name}.{os.getpid()}")
            part.write_text(content, encoding="utf-8", errors="backslashreplace")
            part.replace(target)
    except OSError as error:
        raise AnsibleError(f"Cannot write the plan to {path}: {error.strerror}.") from None


def read(path: Path) -> list[Entry]:
    """Returns the entries of a plan that may be applied."""
    try:
        return _entries(path)
    except OSError as error:
        reason = f"cannot be read ({error.strerror})"
    except (json.JSONDecodeError, UnicodeError, RecursionError):
        reason = "is empty or not JSON"
    except _Unusable as error:
        reason = str(error)
    raise AnsibleError(f"The approved plan {path} {reason}, so it approves nothing.")


class _Unusable(Exception):
    pass


def _entries(path: Path) -> list[Entry]:
    with path.open("rb") as file:
        content = file.read(LIMIT_BYTES + 1)
    if len(content) > LIMIT_BYTES:
        raise _Unusable(f"is larger than the limit of {LIMIT_BYTES >> 20} MiB")
    plan = json.loads(content)
    if not isinstance(plan, dict) or plan.get("kind") != KIND:
        raise _Unusable("is not a file that GANTRY_PLAN_OUT wrote")
    if plan.get("format") != FORMAT:
        raise _Unusable(f"has format {plan.get('format')!a}, and this version of gantry.deploy reads format {FORMAT}")
    if plan.pop("checksum", None) != _checksum(plan):
        raise _Unusable("was edited or damaged after it was written")
    entries: list[Entry] = plan["entries"]
    if refused := [entry["task"] for entry in entries if entry.get("refused")]:
        raise _Unusable(f"holds the task {refused[0]!a}, which was refused when the plan was made")
    if not plan["complete"]:
        raise _Unusable("is from a run that failed or did not finish")
    return entries


def _checksum(plan: dict[str, Any]) -> str:
    """Tells damage, whatever a tool does to spacing or the order of keys. It is no signature."""
    return hashlib.sha256(json.dumps(plan, sort_keys=True).encode()).hexdigest()
