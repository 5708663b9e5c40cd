# SPDX-License-Identifier: GPL-3.0-or-later
"""Carries one task's context to its module, and its record back. The module does all judging."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleActionFail, AnsibleError

from . import playbook_run
from .core import Result
from .plan_file import Entry

# The value of a setting that is not set. An empty one is something else.
UNSET = object()

Context = dict[str, Any]


class Step:
    """A task on one host, in a run that checks, plans or applies a plan. Its retries share it."""

    def __init__(self, host: str, task: str, scope: str, *, machine: str, preview: bool) -> None:
        self._context: Context = {"id": playbook_run.ID, "host": host, "task": task, "preview": preview}
        self._context |= {"step": playbook_run.new_step(), "key": playbook_run.key_for(machine)}
        self._scope = scope
        self._file: Path | None = None
        self._approved: list[Entry] = []
        self._held = 0

    def join(self, plan_out: object, approved: object, *, in_check_run: bool) -> None:
        """Takes the two settings."""
        if plan_out is not UNSET and approved is not UNSET:
            raise AnsibleActionFail(
                "Both GANTRY_PLAN_OUT and GANTRY_APPROVED are set. A run plans or applies: unset one."
            )
        if plan_out is not UNSET and not in_check_run:
            raise AnsibleActionFail("GANTRY_PLAN_OUT is set, so this run is to write a plan. Add --check.")
        if not approved:
            raise AnsibleActionFail("GANTRY_APPROVED or gantry_approved is set but empty, so it approves nothing.")
        try:
            if plan_out is not UNSET:
                self._file, self._context["mode"] = Path(str(plan_out)).expanduser(), "plan"
                playbook_run.begin_plan(self._file)
            elif approved is not UNSET:
                self._file, self._context["mode"] = Path(str(approved)).expanduser(), "apply"
                self._approved = playbook_run.begin_apply(self._file)
                self._held = self._held or self._likely_entry()
        except AnsibleError as error:
            raise AnsibleActionFail(error.message) from None

    def run(self, module: Callable[[Context], Result]) -> Result:
        """Runs the module, and runs it again with the entry locked if it asks for another than it holds."""
        while True:
            with playbook_run.holding(self._held):
                result = module(self._now())
                record = result.pop("_gantry_record", {})
                if not record.get("wants"):
                    self._keep(record, result)
                    return result
            self._held = record["wants"]

    def run_ahead(self, module: Callable[[Context], Result], *, check_mode: bool) -> tuple[Result, Context]:
        """Gets the record of an async task, whose job cannot hand one back. Returns the job's context too.

        A check runs to its end. An apply runs as far as its review, and its entry counts as used from then on.
        """
        if check_mode:
            return self.run(module), {**self._now(), "async": True}

        def probe(context: Context) -> Result:
            result = module({**context, "probe": True})
            record = result.get("_gantry_record", {})
            if record.get("stopped") and record.get("wants", 0) in (0, self._held):
                return {"_gantry_record": {**record, "planned": record.get("wants", 0), "wants": 0}}
            return result

        return self.run(probe), {**self._now(), "async": True}

    def _now(self) -> Context:
        # The record of this task's own last attempt is left out, so that a retry may use the entry again.
        earlier = [record for record in playbook_run.records(self._scope) if record["step"] != self._context["step"]]
        return {**self._context, "records": earlier, "approved": self._approved, "held": self._held}

    def _keep(self, record: playbook_run.Record, result: Result) -> None:
        if record:
            label = {"scope": self._scope, "task": self._context["task"], "failed": bool(result.get("failed"))}
            playbook_run.keep({**record, **label}, self._file)

    def _likely_entry(self) -> int:
        """Guesses the entry by the task's name. A wrong guess costs a second run of the module, and no more."""
        used = {record.get("planned") for record in playbook_run.records()}
        label = (self._context["host"], self._context["task"])
        likely = (e["step"] for e in self._approved if (e["host"], e["task"]) == label and e["step"] not in used)
        return int(next(likely, 0))
