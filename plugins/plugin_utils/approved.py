# SPDX-License-Identifier: GPL-3.0-or-later
"""Picks out of an approved plan the entries that one task needs, so that a long plan costs a task no more."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable

from .journal import Target, target_of
from .notes import Note
from .plan_file import Plan


class Approved:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._by_step = {entry["step"]: entry for entry in plan["entries"]}
        self._by_target: dict[Target, list[Note]] = defaultdict(list)
        self._by_label: dict[tuple[str, str], list[Note]] = defaultdict(list)
        # Those that write one Kubernetes object, by its key.
        self._by_object: dict[str, list[Note]] = defaultdict(list)
        # Those whose target has a placeholder in its name, and so may be any task's.
        self._unnamed: list[Note] = []
        for entry in plan["entries"]:
            self._by_label[entry["host"], entry["task"]].append(entry)
            for key in _objects_of(entry):
                self._by_object[key].append(entry)
            is_unnamed = "(known after apply" in entry["target"]["name"]
            (self._unnamed if is_unnamed else self._by_target[target_of(entry)]).append(entry)
        # Gantry's tasks in order, with or without changes, by host, name and target.
        self._turns: dict[tuple[str, str, Target], list[int]] = defaultdict(list)
        for task in sorted(plan["entries"] + plan["unchanged_tasks"], key=lambda task: task["step"]):
            self._turns[task["host"], task["task"], target_of(task)].append(task["step"])
        sources = [source for task in plan["entries"] + plan["other_tasks"] for source in task.get("sources", [])]
        # The keys of the placeholders that filters gave, and each beginning of the chains of filters that led to them.
        self.filter_keys = {source["key"] for source in sources if not source["step"]}
        chains = (source["of"]["through"].split(" | ") for source in sources if "of" in source)
        self.filter_chains = {" | ".join(chain[: end + 1]) for chain in chains for end in range(len(chain))}
        # The kinds of place that other collections' tasks are held to.
        self.place_kinds = {place["kind"] for task in plan["other_tasks"] for place in task.get("places") or ()}

    def likely(self, host: str, task: str, is_taken: Callable[[int], bool]) -> Note | None:
        """Guesses a task's entry by its name. A wrong guess costs a second run of the module, and no more."""
        return next((entry for entry in self._by_label[host, task] if not is_taken(entry["step"])), None)

    def unchanged_step(self, host: str, task: str, target: Target, turn: int) -> int:
        """Returns the step of the task that follows `turn` others of its name and target, if it had no changes."""
        steps = self._turns[host, task, target]
        return steps[turn] if turn < len(steps) and steps[turn] not in self._by_step else 0

    def entries_for(self, targets: Iterable[Target]) -> list[Note]:
        """Returns the entries of those targets, of others that write the same objects, and of their sources."""
        own = [*self._unnamed, *(entry for target in targets for entry in self._by_target[target])]
        own += [other for entry in own for key in _objects_of(entry) for other in self._by_object[key]]
        return [self._by_step[step] for step in sorted({entry["step"] for entry in own} | _source_steps(own))]

    def part_for(self, module: str, used: set[int]) -> Plan:
        """Returns the plan with only the unused tasks of another collection's module, and their sources."""
        others = [task for task in self.plan["other_tasks"] if task["module"] == module and task["step"] not in used]
        entries = [self._by_step[step] for step in sorted(_source_steps(others))]
        return {"id": self.plan["id"], "other_tasks": others, "entries": entries}


def _source_steps(tasks: list[Note]) -> set[int]:
    sources = (source for task in tasks for source in task.get("sources", []))
    return {source.get("of", source)["step"] for source in sources} - {0}


def _objects_of(entry: Note) -> list[str]:
    return [change["key"] for change in entry["changes"] if "key" in change]
