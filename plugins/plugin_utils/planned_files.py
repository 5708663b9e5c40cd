# SPDX-License-Identifier: GPL-3.0-or-later
"""Finds out which files a task would write in a gated check, and lets later tasks and lookups read them."""

import base64
import contextlib
import hashlib
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.errors import AnsibleActionFail

from .core.every_task import AnyAction
from .core.omit import without_omit
from .core.versions import Result, registered_in
from .gate import gate
from .task_args import as_json_data

LARGEST = 8 << 20
# These edit the file that one of those options names, and their diff holds all of its new text.
EDITORS = ("ansible.builtin.lineinfile", "ansible.builtin.blockinfile", "ansible.builtin.replace")
PATH_OPTIONS = ("path", "dest", "destfile", "name")

# The planned files that lie in clear for the lookups under way.
_copies: list[Path] = []


def preview(action: AnyAction) -> tuple[Result, dict[str, Any]]:
    """Runs a task in check mode. Returns its result, and for the gate its diff and the files that it would write."""
    files: dict[str, bytes] = {}
    option = next((name for name in PATH_OPTIONS if name in action.args), None)
    if option and action.module in EDITORS:
        (result, diff), pinned = _preview_edit(action, option, files), {}
    else:
        result, diff = action.preview(lambda path, source: files.update({path: source.read_bytes()}))
        pinned = {path: _pinned(data) for path, data in files.items()}
    planned = [
        {"path": path, "too_large": True} if len(data) > LARGEST else {"path": path, "content": base64.b64encode(data)}
        for path, data in files.items()
    ]
    outcome = {"diff": [] if action.hides_diff() else without_omit(diff), "files": planned, "content": pinned}
    return result, as_json_data({**outcome, "registered_in_content": registered_in(pinned)})


def _pinned(data: bytes) -> str:
    is_text = len(data) <= LARGEST and b"\0" not in data
    return data.decode(errors="backslashreplace") if is_text else hashlib.sha256(data).hexdigest()


def _preview_edit(action: AnyAction, option: str, files: dict[str, bytes]) -> tuple[Result, list[Any]]:
    """Has the task edit the file as earlier tasks would have left it."""
    path = str(action.args[option])
    earlier = gate.ask("planned file", path=path, **action.ours.whereabouts(action.host))
    if earlier and earlier.get("too_large"):
        raise AnsibleActionFail(f"An earlier task would write {path}, which is too large to plan with.")
    with action.with_file(option, base64.b64decode(earlier["content"])) if earlier else contextlib.nullcontext():
        result, diff = action.preview(lambda *_: None)
    edits = [{**part, "before_header": path} for part in diff if isinstance(part.get("after"), str)]
    if result.get("changed") and edits and edits[0]["after"] != edits[0]["before"]:
        files[path] = edits[0]["after"].encode(errors="surrogateescape")
    return result, [*edits, *(part for part in diff if not isinstance(part.get("after"), str))]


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
    file = gate.ask("planned file", machine="localhost", path=name, folder=basedir)
    if not file or file.get("too_large"):
        return None
    with tempfile.NamedTemporaryFile(dir=constants.DEFAULT_LOCAL_TMP, delete=False) as copy:
        _copies.append(Path(copy.name))
        copy.write(base64.b64decode(file["content"]))
    return copy.name
