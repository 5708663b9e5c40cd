# SPDX-License-Identifier: GPL-3.0-or-later
"""Carries one task's context to its module, and its record back. The module does all judging."""

from __future__ import annotations

import base64
import json
from collections.abc import Callable
from typing import Any

from . import confided, notes, run_secrets, unknowns
from .core import Result
from .journal import Target, target_of
from .notes import Note
from .playbook_run import run

Context = dict[str, Any]
Module = Callable[[Context], Result]

# The keys of a result that people read.
SHOWN = ("msg", "diff", "plan", "warnings")
# A task that cannot read the shelf is first sent this many of its latest records.
LATEST_SHELVED = 16

# What modules keep for later tasks, such as a login program's token.
_cached = notes.Notes("cache")


class Courier:
    """Takes the run's secrets, planned files and cache to a machine, and brings those of one task back."""

    def __init__(self, machine: str, args: dict[str, Any], *, user: str, check_mode: bool, become: bool) -> None:
        self.machine, self.given = machine, json.dumps(args)
        self._account = [machine, user]
        # Whether the module can read the run's private folder.
        self.shares_files = machine == run_secrets.CONTROLLER and not become
        self._files = [file for file in run.journal.files.all() if check_mode and file["machine"] == machine]
        if machine != run_secrets.CONTROLLER:
            self.given += json.dumps([base64.b64decode(f["content"]).decode(errors="replace") for f in self._files])
        confided.pass_on_json(self.given)
        self.share = run_secrets.Share(machine, self.given)

    def context(self) -> Context:
        own = (note["values"] for note in _cached.all() if note["account"] == self._account)
        return {
            "key": notes.key_for(self.machine).hex(),
            "secrets": self.share.sent,
            "files": self._files,
            "cache": {key: value for values in own for key, value in values.items()},
        }

    def bring_back(self, result: Result) -> Result:
        if sealed := result.pop("_gantry_private", None):
            private = notes.unseal(str(sealed), notes.key_for(self.machine))
            run_secrets.add(private.get("secrets", []), self.machine)
            unknowns.note_assigned(private.get("assigned", {}))
            if "cache" in private:
                _cached.add({"account": self._account, "values": private["cache"]})
            if record := result.get("_gantry_record"):
                record["values"] = {**record.get("values", {}), **private.get("values", {})}
            if run.gate:
                run.journal.files.add(*({**file, "machine": self.machine} for file in private.get("files", [])))
        return {**result, **{key: self.share.without_kept(result[key]) for key in SHOWN if key in result}}

    def may_carry(self, value: str) -> bool:
        """Whether an earlier task's output may go to the machine: it holds no secret, or is going there anyway."""
        return not self.share.holds_kept(value) or run_secrets.occurs(value, self.given)


class Step:
    """A task on one host, in a run that checks, plans or applies a plan. Its retries share it."""

    def __init__(self, label: Context, scope: str) -> None:
        """label holds the host, the task's name, and whether it is conditional or a preview."""
        self._step, self._scope = run.journal.new_step(), scope
        self._context = {**label, "id": run.journal.id, "step": self._step, "mode": run.mode, "check": run.is_check}
        self._held = 0
        self._targets: set[Target] = set()
        run.journal.records.all()
        # A preview leaves no record that could ask for more.
        self._shelved = set(run.journal.records.shelved[scope][0 if label["preview"] else -LATEST_SHELVED :])
        if run.approved:
            self._context |= {"plan": run.approved.plan["id"], "nonce": run.journal.id[:4] if run.is_check else ""}
            if likely := run.approved.likely(label["host"], label["task"], run.journal.records.by_entry.__contains__):
                self._held, self._targets = likely["step"], {target_of(likely)}

    def run(self, module: Module, courier: Courier) -> Result:
        """Runs the module, and again if it lacked a part of the plan, a lock or an earlier task's record."""
        while True:
            with run.journal.holding(self._held):
                context = self._now(courier)
                result = module(context)
                record = result.pop("_gantry_record", {})
                if "target" in record:
                    self._targets.add(target_of(record))
                was_sent_all = record.get("planned") or len(self._entries()) == len(context["approved"])
                if record.get("refused") and not context.get("unchanged") and (step := self._unchanged_step(record)):
                    self._context["unchanged"], was_sent_all = step, False
                lacked = run.journal.records.answering(self._scope, record.pop("asked", [])) - self._shelved
                self._shelved |= lacked
                if was_sent_all and not lacked and not record.get("wants"):
                    self._keep(record)
                    return result
            self._held = record.get("wants", self._held)

    def run_ahead(self, module: Module, courier: Courier, *, check_mode: bool) -> tuple[Result, Context]:
        """Gets the record of an async task, whose job cannot hand one back. Returns the job's context too.

        A check runs to its end. An apply runs as far as its review, and its entry counts as used from then on.
        """

        def probe(context: Context) -> Result:
            result = module({**context, "probe": True})
            record = result.get("_gantry_record", {})
            if record.get("stopped") and record.get("wants", 0) in (0, self._held):
                return {"_gantry_record": {**record, "planned": record.get("wants", 0), "wants": 0}}
            return result

        return self.run(module if check_mode else probe, courier), self._now(courier)

    def _unchanged_step(self, record: Note) -> int:
        """Returns the task's step in the approved plan, if it had nothing to change there."""
        label, target = (record["host"], record["task"]), target_of(record)
        earlier = (note for step, note in run.journal.records.by_target[target].items() if step != self._step)
        turn = sum((note["host"], note["task"]) == label for note in earlier)
        return run.approved.unchanged_step(*label, target, turn) if run.approved else 0

    def _entries(self) -> list[Note]:
        return run.approved.entries_for(self._targets) if run.approved else []

    def _now(self, courier: Courier) -> Context:
        entries = self._entries()
        filtered = {
            key: [note for note in found if courier.may_carry(note["value"]) and _may_be_needed(note["value"], courier)]
            for key, found in run.journal.filtered_values().items()
            if not run.approved or key in run.approved.filter_keys
        }
        records = _records_for(entries, courier)
        context = {**self._context, "approved": entries, "held": self._held, "filtered": filtered}
        if courier.shares_files:
            context["shelf"] = str(run.journal.shelf(self._scope))
        else:
            for step in self._shelved:
                records[step] = {**run.journal.shelved(self._scope, step), **records.get(step, {})}
        # The record of the task's own last attempt is left out, so that a retry may use the entry again.
        return {**context, "records": [records[step] for step in sorted(records) if step != self._step]}

    def _keep(self, record: Note) -> None:
        if record:
            record |= {"step": self._step, "scope": self._scope, "position": run.position}
            if "entry" in record:
                run.journal.entries.add({"step": self._step, "entry": record.pop("entry")})
            record["filed"] = run.journal.shelve(record, record.pop("facts", []))
            run.journal.records.add(record)


def _may_be_needed(value: str, courier: Courier) -> bool:
    """A filter's result may be a generated password, so another machine gets it only with a task that uses it."""
    parts = value.split(",")
    return courier.machine == run_secrets.CONTROLLER or all(run_secrets.occurs(part, courier.given) for part in parts)


def _records_for(entries: list[Note], courier: Courier) -> dict[int, Note]:
    """Returns the records that bear on those approved entries, by step."""
    index = run.journal.records
    index.all()
    found: dict[int, Note] = {}
    for entry in entries:
        found |= index.by_entry.get(entry["step"], {})
        # A name that holds a placeholder may be that of any task's target.
        found |= index.by_step if "(known after apply" in target_of(entry)[1] else index.by_target[target_of(entry)]
    return {
        step: {
            **{key: record[key] for key in ("step", "host", "target", "planned", "settled", "left") if key in record},
            "values": {key: value for key, value in record.get("values", {}).items() if courier.may_carry(value)},
        }
        for step, record in found.items()
    }
