# SPDX-License-Identifier: GPL-3.0-or-later
"""Notes what each task of a gated run does, for the plan or to be held to it. The controller's binary judges."""

from __future__ import annotations

import json
import re
from contextlib import nullcontext

from ansible.errors import AnsibleActionFail, AnsibleError

from . import confided, guarded, places, planned_files, run_secrets, secret_sources, unknowns
from .core import AnyAction, Result, warnings_of
from .notes import Note
from .playbook_run import run
from .task_notes import describe, is_listed, label, plain

WITHHELD = "********(withheld)"
AD_HOC = "A plan approves a playbook's run, so this ad-hoc command is refused. Unset GANTRY_APPROVED to run it ungated."
IDENTIFIER = re.compile(r"(.*_)?(id|arn)")


def around_action(action: AnyAction) -> Result:
    if not run.gate:
        _check_settings(action)
        return action.run()
    if run.is_check and any(unknowns.SPLIT in str(action.variables.get(name)) for name in _loop_item(action)):
        raise AnsibleActionFail("This loop is over a list known after apply, so a plan cannot tell how often it runs.")
    follows_changes = run.is_check and bool(action.keyword("until")) and run.journal.has_changes()
    if run.is_preflight and action.module == "ansible.builtin.pause":
        return {"changed": False, "user_input": ""}
    secret_sources.note_arguments(action)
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
    return [name] if name and is_listed(action) else []


def _run_other(action: AnyAction) -> Result:
    """A module that is taken to only read is listed once it has tried to write."""
    note = _begin(action) if is_listed(action) and not action.is_preview() else {}
    refusal = _admit(action, note) if run.is_preflight and note.get("runs_while_planning") else ""
    if refusal:
        action.stop_polling()
        run.journal.others.add(note | {"status": "not previewed" if note["unplanned"] else "ran"})
        return {"changed": False, "msg": refusal, "skipped" if note["unplanned"] else "failed": True}
    try:
        with guarded.against_writes(action) if run.is_check or action.keyword("check_mode") else nullcontext():
            result = _run_listed(action, note) if note else action.run()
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
    note = describe(action)
    given = json.dumps(note)
    if run_secrets.occurs(WITHHELD, given):
        raise AnsibleActionFail(f"This task was given {WITHHELD}, which an earlier one returned in place of a secret.")
    confided.pass_on_json(given)
    note |= label(action, step, "ran") | {"runs_while_planning": run.is_check and not action.keyword("check_mode")}
    return note | {"places": places.of(action)} if run.is_check else note


def _admit(action: AnyAction, note: Note) -> str:
    """Returns why the task must not run in the preflight, or "". Its retries share its entry."""
    if "refusal" not in action.memory:
        action.memory["refusal"] = run.admit(note)
    return str(action.memory["refusal"])


def _run_listed(action: AnyAction, note: Note) -> Result:
    """Previews or runs the task, and adds to its note what came of that."""
    if not run.is_check or note["runs_while_planning"]:
        result = action.run()
        note["status"] = "ran" if run.is_check else "changes" if result.get("changed") else "unchanged"
        return result
    result, diff, note["content"] = planned_files.preview(action)
    confided.pass_on_json(json.dumps(note["content"]))
    note |= plain({"diff": [] if action.hides_diff() else diff})
    note["status"] = "not previewed" if _was_skipped(result) else "changes" if result.get("changed") else "unchanged"
    return _without_unassigned(result) if note["status"] == "changes" else result


def _without_unassigned(result: Result) -> Result:
    """Leaves out the null that some modules give as the ID of what they would create.

    A later task would take the null for an omitted option, and its plan would be refused only once the ID is real.
    """
    return {key: value for key, value in result.items() if value is not None or not IDENTIFIER.fullmatch(key)}


def _was_skipped(result: Result) -> bool:
    return bool(result.get("skipped")) or "would have run if not in check mode" in str(result.get("msg"))
