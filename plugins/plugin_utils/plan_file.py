# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads and writes the plan file. What its content means is the binaries' business."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError

KIND = "gantry.deploy plan"
FORMAT = 3
# A plan of format 2 has fewer fields, and is held to those that it has.
APPLICABLE_FORMATS = (2, FORMAT)
LIMIT_BYTES = 64 << 20
UNFINISHED = "The run that was to write this plan has not finished."

Plan = dict[str, Any]


def beside(path: Path, suffix: str) -> Path:
    """Names the comment or the page that stands beside a plan file."""
    return path.with_suffix(suffix) if path.suffix == ".json" else path.with_name(path.name + suffix)


def void(path: Path) -> None:
    """Replaces the plan with one that approves nothing."""
    with contextlib.suppress(OSError):  # The write reports it.
        if path.suffix != ".json" and (content := path.read_bytes()) and KIND.encode() not in content:
            raise AnsibleError(f"{path} is not a plan, and a plan run would overwrite it. Name another file.")
    write(path, {"complete": False, "entries": []}, f"## No plan\n\n{UNFINISHED}\n", f"<!doctype html>{UNFINISHED}\n")


def write(path: Path, content: Plan, comment: str, page: str) -> Plan:
    """Replaces the plan file, its comment and its page, each in one step. Returns what the file holds."""
    plan = {"kind": KIND, "format": FORMAT, **content}
    plan["checksum"] = _checksum(plan)
    text = json.dumps(plan, indent=1) + "\n"
    if len(text) > LIMIT_BYTES:
        raise AnsibleError(f"The plan is larger than the limit of {LIMIT_BYTES >> 20} MiB. Plan the playbook in parts.")
    files = [(beside(path, ".md"), comment), (beside(path, ".html"), page), (path, text)]
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # A whole plan must never stand beside a view of another.
        for target, written in files if plan["complete"] else reversed(files):
            part = target.with_name(f".{target.name}.{os.getpid()}")
            part.write_text(written, encoding="utf-8", errors="backslashreplace")
            part.replace(target)
    except OSError as error:
        raise AnsibleError(f"Cannot write the plan to {path}: {error.strerror}.") from None
    return plan


def read(source: Path | Mapping[str, object]) -> Plan:
    """Returns a plan that may be applied, given its path or its content."""
    try:
        return _applicable(_load(source) if isinstance(source, Path) else dict(source))
    except OSError as error:
        reason = f"cannot be read ({error.strerror})"
    except (json.JSONDecodeError, UnicodeError, RecursionError):
        reason = "is empty or not JSON"
    except _Unusable as error:
        reason = str(error)
    where = source if isinstance(source, Path) else "in gantry_approved"
    raise AnsibleError(f"The approved plan {where} {reason}, so it approves nothing.")


class _Unusable(Exception):
    pass


def _load(path: Path) -> object:
    with path.open("rb") as file:
        content = file.read(LIMIT_BYTES + 1)
    if len(content) > LIMIT_BYTES:
        raise _Unusable(f"is larger than the limit of {LIMIT_BYTES >> 20} MiB")
    return json.loads(content)


def _applicable(plan: object) -> Plan:
    if not isinstance(plan, dict) or plan.get("kind") != KIND:
        raise _Unusable("is not a file that a plan run wrote")
    if plan.get("format") == 1:
        raise _Unusable("has the format of gantry.deploy 0.2, which pins no state: plan again. It cannot be applied")
    if plan.get("format") not in APPLICABLE_FORMATS:
        raise _Unusable(f"has format {plan.get('format')!a}, and this version of gantry.deploy reads up to {FORMAT}")
    if plan.pop("checksum", None) != _checksum(plan):
        raise _Unusable("was edited or damaged after it was written")
    if refused := [entry["task"] for entry in plan["entries"] if entry.get("refused")]:
        raise _Unusable(f"holds the task {refused[0]!a}, which was refused when the plan was made")
    if not plan["complete"]:
        raise _Unusable("is from a run that failed or did not finish")
    return plan


def _checksum(plan: Plan) -> str:
    """Tells damage, whatever a tool does to spacing or the order of keys. It is no signature."""
    return hashlib.sha256(json.dumps(plan, sort_keys=True).encode()).hexdigest()
