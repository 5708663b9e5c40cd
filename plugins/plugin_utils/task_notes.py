# SPDX-License-Identifier: GPL-3.0-or-later
"""What a plan notes of a task of another collection."""

from __future__ import annotations

from typing import Any

from ansible.module_utils.parsing.convert_bool import boolean

from . import task_args
from .core import AnyAction, AnyTask, without_omit
from .notes import Note
from .playbook_run import run

# These only steer the play, read or wait. So do all modules whose names end in _info or _facts.
STEERING = {
    *("add_host", "assert", "debug", "fail", "group_by", "include_vars", "meta", "pause", "set_fact", "set_stats"),
    *("include_role", "include_tasks", "validate_argument_spec", "async_status", "wait_for", "wait_for_connection"),
    *("find", "getent", "ping", "setup", "slurp", "stat"),
}


def is_listed(task: AnyTask) -> bool:
    collection, _, name = task.module.rpartition(".")
    return not name.endswith(("_info", "_facts")) and not (collection == "ansible.builtin" and name in STEERING)


def describe(action: AnyAction) -> Note:
    keywords = {"delegate_to": action.keyword("delegate_to"), "environment": action.environment()}
    if action.keyword("become"):
        keywords["become"] = action.keyword("become_user") or "root"
    folders = {name: action.variables[name] for name in ("playbook_dir", "role_path") if name in action.variables}
    return plain(
        {
            "arguments": action.args,
            "keywords": {name: value for name, value in keywords.items() if value},
            "folders": folders,
            "unplanned": boolean(action.render(action.variables.get("gantry_unplanned", False)), strict=False),
        }
    )


def label(task: AnyTask, step: int, status: str) -> Note:
    return {
        "step": step,
        "position": run.position,
        "host": task.host,
        "task": task.name,
        "module": task.module,
        "status": status,
        "conditional": task.is_conditional(),
        "no_log": bool(task.keyword("no_log")),
        "read_only": list(task.keyword("changed_when")) == [False],
        "registers": task.registers,
        "run_once": task.keyword("run_once") is True,
    }


def plain(note: dict[str, Any]) -> Note:
    return task_args.as_json_data(without_omit(note))
