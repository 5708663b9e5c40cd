# SPDX-License-Identifier: GPL-3.0-or-later
"""Notes what each task of a gated run does, for the plan or to be held to it. The controller's binary judges."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

from ansible.errors import AnsibleActionFail, AnsibleError
from ansible.module_utils.parsing.convert_bool import boolean

from . import guarded, places, planned_files, run_secrets, secret_sources, task_args, unknowns
from .core import AnyAction, AnyTask, Outcome, Result, warnings_of, without_omit
from .notes import Note
from .playbook_run import run

# These only steer the play, read or wait. So do all modules whose names end in _info or _facts.
STEERING = {
    *("add_host", "assert", "debug", "fail", "group_by", "include_vars", "meta", "pause", "set_fact", "set_stats"),
    *("include_role", "include_tasks", "validate_argument_spec", "async_status", "wait_for", "wait_for_connection"),
    *("find", "getent", "ping", "setup", "slurp", "stat"),
}
# These are in the failures for a misspelt option, which no earlier change can mend.
MISSPELT = ("unknown option;", "Unsupported parameters for")
WITHHELD = "********(withheld)"
INCLUDES = (".include_role", ".include_tasks")
AD_HOC = "A plan approves a playbook's run, so this ad-hoc command is refused. Unset GANTRY_APPROVED to run it ungated."
IDENTIFIER = re.compile(r"(.*_)?(id|arn)")


def _is_listed(task: AnyTask) -> bool:
    collection, _, name = task.module.rpartition(".")
    return not name.endswith(("_info", "_facts")) and not (collection == "ansible.builtin" and name in STEERING)


def around_task(task: AnyTask, proceed: Callable[[], Outcome]) -> None:
    """Ends a stage where the plan does, and notes what never reaches an action: failures and skips."""
    # A handler finishes the changes before the stop, and no later stage would notify it.
    if run.has_stopped() and not task.is_handler:
        task.skip()
    secret_sources.catch_up()
    outcome = proceed()
    secret_sources.note_passed_on(outcome.failure)
    if task.module.endswith(INCLUDES):
        secret_sources.note_passed_on(outcome.items)
    if outcome.failure is not None and run.is_check:
        failure = {"host": task.host, "task": task.name, "message": outcome.failure}
        if task.keyword("no_log"):
            failure["message"] = "It failed or was refused, and no_log hides why."
        may_end_stage = run.mode == "plan" and _may_end_stage(task, outcome.failure)
        if task.module == "ansible.builtin.debug" and not task.keyword("failed_when"):
            # It only prints, and what it prints is often missing from a check.
            run.journal.warnings.add({"text": f"The task {task.name!a} cannot print in a check: {failure['message']}"})
            task.skip()
            proceed()
        elif may_end_stage and run.gate.staged:
            name, occurrence = run.position
            run.journal.stops.add({**failure, "task": name, "occurrence": occurrence, "position": run.position})
            task.skip()
            proceed()
        else:
            run.journal.failures.add({**failure, "may_end_stage": may_end_stage})
    elif run.is_check and "ansible_check_mode" in outcome.false_condition:
        _note_hidden(task)
    elif run.is_check and outcome.false_condition and task.module.startswith("gantry.deploy.") and _is_listed(task):
        _note_undecided(task, outcome.false_condition)


def _note_hidden(task: AnyTask) -> None:
    """Is for a task whose condition keeps it out of check mode."""
    if task.module.startswith("gantry.deploy.") and _is_listed(task):
        text = f"Check mode skips the task {task.name!a}, so the apply will refuse any change that it makes."
        run.journal.warnings.add({"text": text})
    elif _is_listed(task) or task.module.endswith(INCLUDES):
        # Its arguments are shown as they are written, since they may need what only a real run has.
        label = _label(task, run.journal.new_step(), "not previewed")
        run.journal.others.add(label | _plain({"arguments": task.args}))


def _note_undecided(task: AnyTask, condition: str) -> None:
    """Is for a task that a check skips. It warns if the condition reads the result of a task that was not previewed."""
    words = set(re.findall(r"\w+", condition))
    for other in run.journal.others.all():
        if other["status"] == "not previewed" and words.intersection(other["registers"]):
            text = (
                f"The task {task.name!a} is skipped for the result of {other['task']!a}, which a check does not run, "
                "so the apply will refuse any change that it makes. If that one only reads, give it check_mode: false."
            )
            run.journal.warnings.add({"text": text})


def _may_end_stage(task: AnyTask, failure: str) -> bool:
    own = [record for record in run.journal.records.all() if record["position"] == run.position]
    earlier = [
        note for note in (*run.journal.records.all(), *run.journal.others.all()) if note["position"] != run.position
    ]
    follows_changes = any(
        note.get("planned") or (note.get("status", "unchanged") != "unchanged" and not note["read_only"])
        for note in earlier
    )
    is_expected = task.keyword("ignore_errors") is True or any(record.get("refused") for record in own)
    is_misspelt = any(words in failure for words in MISSPELT)
    return follows_changes and not is_expected and not is_misspelt and not task.is_handler


def around_action(action: AnyAction) -> Result:
    if not run.gate:
        _check_settings(action)
        return action.run()
    if run.is_check and any(unknowns.SPLIT in str(action.variables.get(name)) for name in _loop_item(action)):
        raise AnsibleActionFail("This loop is over a list known after apply, so a plan cannot tell how often it runs.")
    follows_changes = run.is_check and bool(action.keyword("until")) and run.journal.has_changes()
    if run.is_preflight and action.module == "ansible.builtin.pause":
        return {"changed": False, "user_input": ""}
    secret_sources.note_passed_on([action.name, action.args])
    result = action.run() if action.is_gantry else _run_other(action)
    secret_sources.note_result(action, result)
    if follows_changes and not result.get("failed"):
        action.stop_polling()  # What it waits for is only planned, and will not come.
    return result


def _check_settings(action: AnyAction) -> None:
    """Fails a task of an ungated run that has a gate among its own variables. Gantry's tasks do that themselves."""
    try:
        if not action.is_gantry:
            run.check_settings(action.variables, action.render)
    except AnsibleError as error:
        raise AnsibleActionFail(error.message) from None


def _loop_item(action: AnyAction) -> list[str]:
    """Returns the name of the loop's variable, if the task has a loop and changes things."""
    name = action.variables.get("ansible_loop_var")
    return [name] if name and _is_listed(action) else []


def _run_other(action: AnyAction) -> Result:
    """A module that is taken to only read is listed once it has tried to write."""
    is_listed = _is_listed(action) and not action.is_preview()
    note = _begin(action) if is_listed else {}
    if is_listed and run.is_preflight and note["runs_while_planning"] and (refusal := _admit(action, note)):
        run.journal.others.add(note | {"status": "not previewed" if note["unplanned"] else "ran"})
        return {"changed": False, "msg": refusal, "skipped" if note["unplanned"] else "failed": True}
    try:
        with guarded.against_writes(action) if run.is_check or action.keyword("check_mode") else nullcontext():
            result = _run_listed(action, note) if is_listed else action.run()
    except guarded.Stopped as stop:
        result = stop.result()
        action.stop_polling()
        if run.is_check and not action.is_preview():
            note = (note or _begin(action)) | {"status": "not previewed", "stopped": stop.call}
    if note:
        run.journal.others.add(note)
    if note and not action.keyword("no_log"):
        run.journal.warnings.add(*({"step": note["step"], "text": text} for text in warnings_of(result)))
    return result


def _begin(action: AnyAction) -> Note:
    """Returns the task's note, as far as it can be told before the task runs."""
    if run.approved and run.is_ad_hoc:
        raise AnsibleActionFail(AD_HOC)
    step = action.memory["step"] = action.memory.get("step") or run.journal.new_step()
    note = _describe(action)
    given = json.dumps(note)
    if run_secrets.occurs(WITHHELD, given):
        raise AnsibleActionFail(f"This task was given {WITHHELD}, which an earlier one returned in place of a secret.")
    secret_sources.note_given(given)
    note |= _label(action, step, "ran") | {"runs_while_planning": run.is_check and not action.keyword("check_mode")}
    return note | {"places": places.of(action)} if run.is_check else note


def _admit(action: AnyAction, note: Note) -> str:
    """Returns why the task must not run in the preflight, or "". Its retries share its entry."""
    if not action.memory.get("is_admitted"):
        if refusal := run.admit(note):
            return refusal
        action.memory["is_admitted"] = True
    return ""


def _run_listed(action: AnyAction, note: Note) -> Result:
    """Previews or runs the task, and adds to its note what came of that."""
    if not run.is_check or note["runs_while_planning"]:
        result = action.run()
        note["status"] = "ran" if run.is_check else "changes" if result.get("changed") else "unchanged"
        return result
    result, diff, note["content"] = planned_files.preview(action)
    secret_sources.note_given(json.dumps(note["content"]))
    note |= _plain({"diff": [] if action.hides_diff() else diff})
    note["status"] = "not previewed" if _was_skipped(result) else "changes" if result.get("changed") else "unchanged"
    return _without_unassigned(result) if note["status"] == "changes" else result


def _without_unassigned(result: Result) -> Result:
    """Leaves out the null that some modules give as the ID of what they would create.

    A later task would take the null for an omitted option, and its plan would be refused only once the ID is real.
    """
    return {key: value for key, value in result.items() if value is not None or not IDENTIFIER.fullmatch(key)}


def _was_skipped(result: Result) -> bool:
    return bool(result.get("skipped")) or "would have run if not in check mode" in str(result.get("msg"))


def _describe(action: AnyAction) -> Note:
    keywords = {"delegate_to": action.keyword("delegate_to"), "environment": action.environment()}
    if action.keyword("become"):
        keywords["become"] = action.keyword("become_user") or "root"
    folders = {name: action.variables[name] for name in ("playbook_dir", "role_path") if name in action.variables}
    return _plain(
        {
            "arguments": action.args,
            "keywords": {name: value for name, value in keywords.items() if value},
            "folders": folders,
            "unplanned": boolean(action.render(action.variables.get("gantry_unplanned", False)), strict=False),
        }
    )


def _label(task: AnyTask, step: int, status: str) -> Note:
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


def _plain(note: dict[str, Any]) -> Note:
    return task_args.as_json_data(without_omit(note))
