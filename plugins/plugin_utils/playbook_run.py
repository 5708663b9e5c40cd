# SPDX-License-Identifier: GPL-3.0-or-later
"""What one run of Ansible keeps between its tasks, and what it does with that at its end.

Tasks run in forks, so they meet in a private folder that Ansible removes when it exits.
"""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import itertools
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ansible import constants, context
from ansible.errors import AnsibleError
from ansible.utils.display import Display

from . import plan_file
from .core import at_end_of_run
from .plan_comment import UNFINISHED, describe, plan_comment
from .plan_file import Entry

Record = dict[str, Any]

FOLDER = Path(constants.DEFAULT_LOCAL_TMP, "gantry")
ID = os.urandom(8).hex()
_SECRET = os.urandom(32)
GATES = ("plan_out", "approved")


def watch() -> None:
    """Arranges for the run's end, and voids an old plan even if the run never reaches one of our tasks."""
    at_end_of_run(_finish)
    if context.CLIARGS.get("check") and os.environ.get("GANTRY_PLAN_OUT") and "GANTRY_APPROVED" not in os.environ:
        with contextlib.suppress(AnsibleError):  # The first task reports it.
            begin_plan(Path(os.environ["GANTRY_PLAN_OUT"]))


def begin_plan(path: Path) -> None:
    """Replaces the file with one that approves nothing, until the run has ended well."""
    if not _note_path("plan", path).exists():
        plan_file.write(path, [], UNFINISHED, complete=False)
        _store(_note_path("plan", path), str(path.absolute()))


def begin_apply(path: Path) -> list[Entry]:
    """Returns the approved entries. The run keeps to the file as it first read it."""
    note = _note_path("approved", path)
    if not note.exists():
        _store(note, {"path": str(path), "entries": plan_file.read(path)})
    return list(_load(note)["entries"])


def key_for(machine: str) -> str:
    """Returns the key with which the run's tasks on one machine encrypt what they pass on in secret."""
    return hashlib.blake2s(machine.encode(), key=_SECRET).hexdigest()


def new_step() -> int:
    """Returns a number that no other task of the run has, and that is higher than any given so far."""
    FOLDER.mkdir(exist_ok=True)
    for step in itertools.count(len(list(FOLDER.glob("step-*"))) + 1):
        with contextlib.suppress(FileExistsError):
            (FOLDER / f"step-{step}").touch(exist_ok=False)
            break
    return step


def records(scope: str = "run") -> list[Record]:
    ended = (record for record in map(_load, FOLDER.glob("record-*")) if record["scope"] == scope)
    return sorted(ended, key=lambda record: record["step"])


def keep(record: Record, path: Path | None) -> None:
    """Stores a task's record. path is that of the plan which the task added to or was judged by."""
    if "entry" in record:
        _store(FOLDER / f"entry-{record['step']}", record.pop("entry"))
    _store(FOLDER / f"record-{record['step']}", {**record, "file": path and str(path.absolute())})


@contextlib.contextmanager
def holding(step: int) -> Iterator[None]:
    """Keeps other forks from an approved entry, until the record that says who used it is stored."""
    with (FOLDER / f"lock-{step}").open("w") as lock:
        if step:
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def reader_context(variables: Mapping[str, Any]) -> dict[str, Any]:
    """Returns `_gantry_run` for a lookup, which sees what earlier tasks planned and leaves no record."""
    is_gated = any(f"gantry_{name}" in variables or os.environ.get(f"GANTRY_{name.upper()}") for name in GATES)
    return {"id": ID, "mode": "plan" if is_gated else "", "preview": True, "records": records()}


def _finish(succeeded: bool) -> None:
    ended = records()
    for path in map(_load, FOLDER.glob("plan-*")):
        _write_plan(Path(path), [record for record in ended if record["file"] == path], complete=succeeded)
    if not ended and os.environ.get("GANTRY_APPROVED"):
        with contextlib.suppress(AnsibleError):  # No task needed the file, and any that did has said what is wrong.
            begin_apply(Path(os.environ["GANTRY_APPROVED"]))
    for approved in map(_load, FOLDER.glob("approved-*")):
        path = str(Path(approved["path"]).absolute())
        _tell_unused(approved["path"], approved["entries"], [record for record in ended if record["file"] == path])


def _write_plan(path: Path, ended: list[Record], *, complete: bool) -> None:
    entries = [_load(FOLDER / f"entry-{record['step']}") for record in ended if record.get("planned")]
    unchanged = sum("target" in record and not record.get("planned") and not record["failed"] for record in ended)
    failed = [record["task"] for record in ended if record["failed"] and not record.get("planned")]
    plan_file.write(path, entries, plan_comment(entries, unchanged, failed, complete=complete), complete=complete)
    written = f"{path} and {plan_file.comment_path(path).name}"
    if complete and not any(entry.get("refused") for entry in entries):
        Display().display(f"Wrote the plan to {written}. Tasks with changes: {len(entries)}.", stderr=True)
    else:
        Display().warning(f"Wrote {written}, but a task failed or was refused, so this plan cannot be applied.")


def _tell_unused(path: str, entries: list[Entry], ended: list[Record]) -> None:
    used, settled = ({record.get(key) for record in ended} for key in ("planned", "settled"))
    unused = [entry for entry in entries if entry["step"] not in used]
    if done := [describe(entry) for entry in unused if entry["step"] in settled]:
        Display().display(
            f"Approved in {path} and left unused, with nothing left to change: {'; '.join(done)}.", stderr=True
        )
    if missed := [describe(entry) for entry in unused if entry["step"] not in settled]:
        Display().warning(f"Approved in {path} and left unused, so not applied by this run: {'; '.join(missed)}.")


def _note_path(kind: str, path: Path) -> Path:
    return FOLDER / f"{kind}-{hashlib.sha256(os.fsencode(path.absolute())).hexdigest()}"


def _store(path: Path, value: object) -> None:
    FOLDER.mkdir(exist_ok=True)
    part = FOLDER / f"part-{os.getpid()}"
    part.write_text(json.dumps(value))
    part.replace(path)


def _load(path: Path) -> Any:  # noqa: ANN401
    return json.loads(path.read_text())
