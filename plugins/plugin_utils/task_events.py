# SPDX-License-Identifier: GPL-3.0-or-later
"""Reports each task of a gated run to the gate, and does with it what the gate says."""

import contextlib
from collections.abc import Callable
from typing import Any

from ansible.errors import AnsibleActionFail, AnsibleError
from ansible.module_utils.parsing.convert_bool import boolean

from . import guarded, launch, marks, planned_files, template_events
from .core import files
from .core.every_task import AnyAction, AnyTask
from .core.omit import without_omit
from .core.versions import Outcome, Result, register_secrets, registered_in, warnings_of
from .gate import gate
from .playbook_run import run
from .reading import UnknownError, is_check, reading
from .task_args import as_json_data
from .texts import as_data

# The keys that Ansible itself puts in a result.
ANSIBLES_OWN = ("deprecations", "diff", "exception", "invocation", "warnings")

# The task that this process has under way.
current: AnyTask | None = None


def _start(task: AnyTask) -> None:
    global current
    template_events.begin_task()
    reading.reset()
    with contextlib.suppress(AnsibleError):  # An error here would lose the task's result. Its action fails instead.
        task.bearings = gate.ask("task", position=run.position, **task.keywords(), **task.surroundings())
        reading.take(task.bearings)
        if not task.bearings["runs"]:
            task.skip()
    current = task


def around_task(task: AnyTask, proceed: Callable[[], Outcome]) -> None:
    _start(task)
    outcome = proceed()
    includes = task.module.endswith((".include_role", ".include_tasks"))
    data = {"items": outcome.items, "included": outcome.included} if includes else {}
    ending = {"failure": outcome.failure, "read_check_mode": reading.has_read_check_mode, **as_data(data)}
    with contextlib.suppress(AnsibleError):  # The run fails for it too.
        if gate.ask("task ended", **task.keywords(), **ending):
            task.skip()
            proceed()


def after_item(result: Result) -> None:
    """Tells the gate what the receipt is to say of a loop item of the real run."""
    if is_check() or not current:
        return
    job = str(result.get("ansible_job_id") or "")
    ending = {
        "changed": bool(result.get("changed")),
        "failed": bool(result.get("failed") or result.get("unreachable")),
        "job": job,
        "under_way": bool(job and not result.get("finished")),
    }
    if current.keeps_result:
        with contextlib.suppress(AnsibleError):  # A rerun then lacks the result, and says so.
            own = {
                key: value
                for key, value in result.items()
                if not str(key).startswith("_ansible") and key not in ANSIBLES_OWN
            }
            ending["result"] = as_json_data(own)
    gate.tell("item ended", **ending)


def around_meta(task: AnyTask, proceed: Callable[[], None]) -> None:
    global current
    if is_check():
        _start(task)
    try:
        proceed()
    finally:
        current = None
        reading.reset()


def around_action(action: AnyAction) -> Result:
    if not run.is_gated:
        if not action.is_gantry:  # The launcher checks its own.
            run.check_settings(action.variables, action.ours.render, ours=False)
        return action.run()
    if current:
        current.has_acted = True
    with (
        planned_files.lent(),
        contextlib.nullcontext() if action.is_gantry else files.before_search(planned_files.find),
    ):
        order = _begin(action)
        result, outcome = _follow(action, order) if order["run"] else ({}, {})
    is_wanted = order["send_result"]
    sent = {
        key: value for key, value in result.items() if is_wanted or isinstance(value, bool) or key in ("msg", "path")
    }
    registered = registered_in(as_data(action.args)) if not action.is_gantry else []
    try:
        sequel = gate.ask("acted", result=as_data(sent), warnings=warnings_of(result), registered=registered, **outcome)
    except AnsibleError as error:  # The result still tells whether anything was written.
        return {**result, "failed": True, "msg": error.message}
    register_secrets(sequel["secrets"] or ())
    if current:
        current.keeps_result = sequel["keep_result"]
    if sequel["stop_polling"]:
        action.stop_polling()
    if sequel["refused"]:
        action.let_fail()
    if sequel["settled"]:
        action.let_stand()
    result = sequel["result"] or {key: value for key, value in result.items() if key != marks.key()}
    if sequel["changed"]:
        result["changed"] = True
    return {**result, marks.key(): sequel["mark"]} if sequel["mark"] else result


def _keywords(action: AnyAction) -> dict[str, object]:
    keywords = {"delegate_to": action.keyword("delegate_to"), "environment": action.ours.task_environment()}
    if action.keyword("become"):
        keywords["become"] = action.keyword("become_user") or "root"
    return {name: value for name, value in keywords.items() if value}


def _begin(action: AnyAction) -> dict[str, Any]:
    # The launcher sends the arguments of our own modules, which may be large.
    args = action.args if not action.is_gantry or action.keyword("no_log") else {}
    given = {"arguments": args, "notifies": action.keyword("notify") or []}
    if reading.has_unknowns and is_check():
        given["unknowns"] = _unknowns_of(action)
    about = {"ours": action.is_gantry, "builtin": action.is_builtin, "step": action.memory.get("step", 0)}
    about |= {"preview": action.ours.is_preview(), "read_check_mode": reading.has_read_check_mode}
    order = gate.ask("action", **action.keywords(), **action.ours.whereabouts(action.host), **about, **as_data(given))
    return _describe(action, order) if order["describe"] else dict(order)


def _unknowns_of(action: AnyAction) -> list[str]:
    taken = [action.args, action.keyword("delegate_to"), action.keyword("environment")]
    # The module validate_argument_spec takes variables that its arguments only name.
    for name in action.args.get("argument_spec") or () if action.module.endswith(".validate_argument_spec") else ():
        with contextlib.suppress(AnsibleError):
            taken.append(action.ours.render(action.variables.get(name)))
    return marks.placeholders_in(taken)


def _describe(action: AnyAction, order: dict[str, Any]) -> dict[str, Any]:
    is_unplanned = boolean(action.ours.render(action.variables.get("gantry_unplanned", False)), strict=False)
    given = as_json_data(
        without_omit({"arguments": action.args, "keywords": _keywords(action), "unplanned": is_unplanned})
    )
    sources = _sources(action, order)
    for locator in gate.ask("describe", given=given, registered=registered_in([given, sources]), **sources):
        gate.tell("located", key=locator["key"], place=action.sibling(launch.GatedAction).locate(locator, action))
    order = dict(gate.ask("admit"))
    action.memory["step"] = order["step"]
    return order


def _sources(action: AnyAction, order: dict[str, Any]) -> dict[str, object]:
    """Finds the controller's files that the action takes. It reports itself if one is missing."""
    try:
        found = {option: action.ours.find_file(name) for option, name in order["find"].items()}
        rendered = files.rendered_by(action) if order["render"] else None
    except UnknownError as error:
        return {"unknown": error.placeholder}
    text = None if rendered is None else rendered.decode(errors="backslashreplace")
    return {"found": {option: path for option, path in found.items() if path}, "rendered": text}


def _follow(action: AnyAction, order: dict[str, Any]) -> tuple[Result, dict[str, Any]]:
    """Runs the action. Returns its result, and what else the gate must learn of it."""

    def load(variables: dict[str, Any]) -> dict[str, Any]:
        variables = planned_files.stand_ins.restore(variables)
        return _marked(action, variables) if order["mark_variables"] else variables

    if order["mark_variables"] and action.module.endswith(".set_fact"):
        action.set_args(_marked(action, {name: value for name, value in action.args.items() if name != "cacheable"}))
    try:
        with contextlib.ExitStack() as hooks:
            if order["guard"]:
                hooks.enter_context(guarded.against_writes(action))
                hooks.enter_context(files.around_variable_files(action, load))
            return planned_files.preview(action, order["edits"]) if order["preview"] else (action.run(), {})
    except UnknownError as error:
        return {}, {"unknown": error.placeholder}
    except AnsibleActionFail as error:
        if action.is_gantry or not is_check():
            raise
        # Some actions raise what others return, and the gate may know that only a check fails so.
        return {**error.result, "failed": True, "msg": error.message}, {}
    except guarded.Stopped as stop:
        if order["describe_if_stopped"]:
            _describe(action, order)
        return {}, {"stopped": stop.call, "hidden_options": stop.hidden_options}


def _marked(action: AnyAction, variables: dict[str, Any]) -> dict[str, Any]:
    """Returns a mark for each of the variables that a task may or may not set."""
    marked = {}
    for name, value in variables.items():
        if name.startswith(("ansible_", "gantry_")):  # These are read without a template, which a mark would not pass.
            marked[name] = value
            continue
        present = [action.variables[name]] if name in action.variables else []
        known = [(marks.mark_of(one) or {}).get("source", one) for one in (value, *present)]
        mark = gate.ask("variable", name=name, values=as_data(known)) | {"value": value}
        if mark.pop("elsewhere", False) and present:
            mark["elsewhere"] = present[0]
        marked[name] = {marks.key(): mark}
    return marked
