# SPDX-License-Identifier: GPL-3.0-or-later
"""Finds out which files a task would write in a gated check, and lets later tasks and lookups read them."""

import base64
import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ansible import constants

from . import marks
from .core import files
from .core.every_task import AnyAction
from .core.omit import without_omit
from .core.versions import Result
from .gate import gate
from .reading import UnknownError, is_check, need
from .task_args import as_json_data

LARGEST = 8 << 20

# The folders in which planned files lie in clear, for the task or the lookups under way.
_copies: list[str] = []
# What stands for the placeholders in a planned file of variables.
stand_ins = marks.StandIns()


def preview(action: AnyAction, edited_option: str) -> tuple[Result, dict[str, Any]]:
    """Runs a task in check mode. Returns its result, and for the gate its diff and the files that it would write."""
    written: list[dict[str, object]] = []

    def keep(path: str, name: str, content: bytes, live: str) -> None:
        held = {"too_large": True} if len(content) > LARGEST else {"content": base64.b64encode(content)}
        written.append({"path": path, "name": name, "live": live, **held})

    if edited_option:
        result, diff = _preview_edit(action, edited_option)
        for part in diff[:1] if result.get("changed") else ():
            if isinstance(part.get("after"), str) and part["after"] != part["before"]:
                keep(part["before_header"], "", part["after"].encode(errors="surrogateescape"), "")
    else:
        with files.on_copy(action, keep):
            result, diff = action.preview()
    return result, as_json_data({"diff": without_omit(diff), "hides_diff": action.hides_diff(), "files": written})


def _preview_edit(action: AnyAction, option: str) -> tuple[Result, list[Any]]:
    """Has the task edit the file as earlier tasks would have left it."""
    path = str(action.args[option])
    earlier = _ask(path, "", str(action.ours.whereabouts(action.host)["machine"]))
    with contextlib.nullcontext() if earlier is None else action.with_file(option, earlier):
        result, diff = action.preview()
    edits = [{**part, "before_header": path} for part in diff if isinstance(part.get("after"), str)]
    return result, [*edits, *(part for part in diff if not isinstance(part.get("after"), str))]


def _ask(path: str, subfolder: str, machine: str) -> bytes | None:
    file = gate.ask("planned file", machine=machine, path=path, subfolder=subfolder)
    if file and file["unknown"]:
        raise UnknownError(file["unknown"])
    return base64.b64decode(file["content"]) if file else None


@contextlib.contextmanager
def lent() -> Iterator[None]:
    """Removes at its end each copy that find has made within the block."""
    earlier = len(_copies)
    try:
        yield
    finally:
        while len(_copies) > earlier:
            shutil.rmtree(_copies.pop(), ignore_errors=True)


def find(name: str, subfolder: str) -> str | None:
    """Returns where the planned file of that name can be read, if there is one on the controller."""
    content = _ask(name, subfolder, "localhost") if is_check() else None
    if content is None:
        return None
    if subfolder == "vars":
        text = content.decode()
        if marks.placeholders_in(text) == [text.strip()]:
            raise UnknownError(text.strip())
        content = stand_ins.insert(text).encode()
    _copies.append(tempfile.mkdtemp(dir=constants.DEFAULT_LOCAL_TMP))
    copy = Path(_copies[-1], os.path.basename(name))
    copy.write_bytes(content)
    return str(copy)


def matching(patterns: list[Any], live: list[str]) -> list[str]:
    """Returns what the lookup fileglob would find once the earlier tasks have run, in an order that each run has."""
    found = set(live)
    for pattern in map(str, patterns) if is_check() else ():
        planned = gate.ask("planned matches", text=pattern)
        need([planned["unknown"]] if planned["unknown"] else [])
        found = {path for path in found if not any(map(Path(path).is_relative_to, planned["removed"]))}
        found.update(planned["added"])
    return sorted(found)
