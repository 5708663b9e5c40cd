# SPDX-License-Identifier: GPL-3.0-or-later
"""Keeps the files that tasks would write in a gated check run, so that later tasks are planned with them."""

from __future__ import annotations

import base64
import contextlib
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleActionFail

from . import notes, run_secrets
from .core import AnyAction, Result
from .playbook_run import run

LARGEST = 8 << 20
# These edit the file that one of those options names, and their diff holds all of its new text.
EDITORS = ("ansible.builtin.lineinfile", "ansible.builtin.blockinfile", "ansible.builtin.replace")
PATH_OPTIONS = ("path", "dest", "destfile", "name")

# The planned files that lie in clear for the lookups under way.
_copies: list[Path] = []


def preview(action: AnyAction) -> tuple[Result, list[Any], dict[str, str]]:
    """Runs a task in check mode. Returns its result, its diff, and what a plan pins of each file that it would make."""
    option = next((name for name in PATH_OPTIONS if name in action.args), None)
    if option and action.module in EDITORS:
        return *_preview_edit(action, option), {}
    pinned = {}

    def keep_file(path: str, source: Path) -> None:
        data = source.read_bytes()
        _keep(action.machine(), path, data)
        is_text = len(data) <= LARGEST and b"\0" not in data
        pinned[path] = data.decode(errors="backslashreplace") if is_text else hashlib.sha256(data).hexdigest()

    return *action.preview(keep_file), pinned


def _preview_edit(action: AnyAction, option: str) -> tuple[Result, list[Any]]:
    """Has the task edit the file as earlier tasks would have left it."""
    path, machine = str(action.args[option]), action.machine()
    earlier = [
        file
        for file in run.journal.files.all()
        if file["machine"] == machine and os.path.normpath(file["path"]) == os.path.normpath(path)
    ]
    if earlier and earlier[-1].get("too_large"):
        raise AnsibleActionFail(f"An earlier task would write {path}, which is too large to plan with.")
    with action.with_file(option, base64.b64decode(earlier[-1]["content"])) if earlier else contextlib.nullcontext():
        result, diff = action.preview(lambda *_: None)
    edits = [{**part, "before_header": path} for part in diff if isinstance(part.get("after"), str)]
    if result.get("changed") and edits and edits[0]["after"] != edits[0]["before"]:
        _keep(machine, path, edits[0]["after"].encode(errors="surrogateescape"))
    return result, [*edits, *(part for part in diff if not isinstance(part.get("after"), str))]


def _keep(machine: str, path: str, data: bytes) -> None:
    is_too_large = len(data) > LARGEST
    content = base64.b64encode(b"" if is_too_large else data).decode()
    run.journal.files.add({"machine": machine, "path": path, "content": content, "too_large": is_too_large})


@contextlib.contextmanager
def lent() -> Iterator[None]:
    """Removes at its end each copy that find has made within the block."""
    earlier = len(_copies)
    try:
        yield
    finally:
        while len(_copies) > earlier:
            _copies.pop().unlink(missing_ok=True)


def find(name: str, basedir: str) -> str | None:
    """Returns where a lookup can read the planned file of that name, if there is one on the controller."""

    def absolute(path: str) -> str:
        return os.path.abspath(os.path.join(basedir, os.path.expanduser(path)))

    for number, file in reversed(list(enumerate(run.journal.files.all()))):
        if file["machine"] == run_secrets.CONTROLLER and absolute(file["path"]) == absolute(name):
            copy = notes.FOLDER / f"{run.journal.id}-file-{number}-{os.getpid()}-{len(_copies)}"
            _copies.append(copy)
            copy.write_bytes(base64.b64decode(file["content"]))
            return None if file.get("too_large") else str(copy)
    return None
