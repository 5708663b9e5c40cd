# SPDX-License-Identifier: GPL-3.0-or-later
"""Sees how each task of a gated run ends as a whole: whether it failed, was skipped, or ends a stage."""

from __future__ import annotations

import re
from collections.abc import Callable

from . import confided, places, run_secrets, secret_sources
from .core import AnyTask, Outcome
from .playbook_run import run
from .task_notes import is_listed, label, plain

# These are in the failures for a misspelt option, which no earlier change can mend.
MISSPELT = ("unknown option;", "Unsupported parameters for")
INCLUDES = (".include_role", ".include_tasks")


def around_task(task: AnyTask, proceed: Callable[[], Outcome]) -> None:
    """Ends a stage where the plan does, and notes what never reaches an action: failures and skips."""
    # A handler finishes the changes before the stop, and no later stage would notify it.
    if run.has_stopped() and not task.is_handler:
        task.skip()
    secret_sources.begin_task()
    outcome = proceed()
    run_secrets.save_made()
    confided.pass_on(outcome.failure)
    if task.module.endswith(INCLUDES):
        confided.pass_on(outcome.items)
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
    elif run.is_check and outcome.false_condition and task.module.startswith("gantry.deploy.") and is_listed(task):
        _note_undecided(task, outcome.false_condition)


def _note_hidden(task: AnyTask) -> None:
    """Is for a task whose condition keeps it out of check mode."""
    if task.module.startswith("gantry.deploy.") and is_listed(task):
        text = f"Check mode skips the task {task.name!a}, so the apply will refuse any change that it makes."
        run.journal.warnings.add({"text": text})
    elif is_listed(task) or task.module.endswith(INCLUDES):
        # Its arguments are shown as they are written, since they may need what only a real run has.
        written = plain({"arguments": task.args, "places": {kind: {} for kind in places.LOGINS}})
        run.journal.others.add(label(task, run.journal.new_step(), "not previewed") | written)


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
