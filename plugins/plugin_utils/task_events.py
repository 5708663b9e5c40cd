# SPDX-License-Identifier: GPL-3.0-or-later
"""Reports each task of a gated run to the gate, and does with it what the gate says."""

import contextlib
from collections.abc import Callable
from typing import Any

from ansible.errors import AnsibleError
from ansible.module_utils.parsing.convert_bool import boolean

from . import guarded, launch, planned_files, template_events
from .core.every_task import AnyAction, AnyTask
from .core.omit import without_omit
from .core.versions import Outcome, Result, registered_in, warnings_of
from .gate import gate
from .playbook_run import run
from .task_args import as_json_data
from .texts import as_data


def around_task(task: AnyTask, proceed: Callable[[], Outcome]) -> None:
    template_events.begin_task()
    if _says_to_skip("task", position=run.position, handler=task.is_handler):
        task.skip()
    outcome = proceed()
    ending = {"failure": outcome.failure, "false_condition": outcome.false_condition}
    includes = task.module.endswith((".include_role", ".include_tasks"))
    data = {"written": task.args if outcome.false_condition else {}, "items": outcome.items if includes else []}
    if _says_to_skip("task ended", **task.keywords(), **ending, **as_data(data)):
        task.skip()
        proceed()


def _says_to_skip(event: str, /, **fields: object) -> bool:
    try:
        return bool(gate.ask(event, **fields))
    except AnsibleError:  # An error here would lose the task's result. Its action fails instead, and so does the run.
        return False


def around_action(action: AnyAction) -> Result:
    if not run.is_gated:
        if not action.is_gantry:  # The launcher checks its own.
            run.check_settings(action.variables, action.ours.render, ours=False)
        return action.run()
    order = _begin(action)
    result, outcome = _follow(action, order) if order["run"] else ({}, {})
    sent = {key: value for key, value in result.items() if order["send_result"] or isinstance(value, bool | None)}
    registered = registered_in(as_data(action.args)) if not action.is_gantry else []
    try:
        sequel = gate.ask("acted", result=as_data(sent), warnings=warnings_of(result), registered=registered, **outcome)
    except AnsibleError as error:  # The result still tells whether anything was written.
        return {**result, "failed": True, "msg": error.message}
    if sequel["stop_polling"]:
        action.stop_polling()
    return sequel["result"] or {key: value for key, value in result.items() if key not in sequel["drop"]}


def _begin(action: AnyAction) -> dict[str, Any]:
    item = action.variables.get(action.variables.get("ansible_loop_var", ""))
    # The launcher sends the arguments of our own modules, which may be large.
    args = action.args if not action.is_gantry or action.keyword("no_log") else {}
    given = {"arguments": args, "item": item}
    about = {"ours": action.is_gantry, "builtin": action.is_builtin, "step": action.memory.get("step", 0)}
    order = gate.ask("action", **action.keywords(), preview=action.ours.is_preview(), **about, **as_data(given))
    return _describe(action) if order["describe"] else dict(order)


def _describe(action: AnyAction) -> dict[str, Any]:
    keywords = {"delegate_to": action.keyword("delegate_to"), "environment": action.ours.task_environment()}
    if action.keyword("become"):
        keywords["become"] = action.keyword("become_user") or "root"
    described = {
        "arguments": action.args,
        "keywords": {name: value for name, value in keywords.items() if value},
        "folders": {name: action.variables[name] for name in ("playbook_dir", "role_path") if name in action.variables},
        "unplanned": boolean(action.ours.render(action.variables.get("gantry_unplanned", False)), strict=False),
    }
    given = as_json_data(without_omit(described))
    where = action.ours.whereabouts(action.host)
    for locator in gate.ask("describe", given=given, registered=registered_in(given), **where):
        gate.tell("located", key=locator["key"], place=action.sibling(launch.GatedAction).locate(locator, action))
    order = dict(gate.ask("admit"))
    action.memory["step"] = order["step"]
    return order


def _follow(action: AnyAction, order: dict[str, Any]) -> tuple[Result, dict[str, Any]]:
    """Runs the action. Returns its result, and what else the gate must learn of it."""
    try:
        with guarded.against_writes(action) if order["guard"] else contextlib.nullcontext():
            return planned_files.preview(action) if order["preview"] else (action.run(), {})
    except guarded.Stopped as stop:
        if order["describe_if_stopped"]:
            _describe(action)
        return {}, {"stopped": stop.call, "hidden_options": stop.hidden_options}
