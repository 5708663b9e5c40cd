# SPDX-License-Identifier: GPL-3.0-or-later
"""What the tasks of one pass over the playbooks leave for later tasks and for the end. A preflight has its own."""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from . import notes, run_secrets
from .notes import Note, Notes

Target = tuple[str, str]
PLACEHOLDER = re.compile(r"\(known after apply: [^()]*\)")


def target_of(note: Note) -> Target:
    """Returns the kind and name of the target of a record or an entry."""
    target = note.get("target", {})
    return target.get("kind", ""), target.get("name", "")


class Records(Notes):
    """The records of Gantry's tasks. That of a later attempt takes the place of an earlier one's."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.by_step: dict[int, Note] = {}
        self.by_target: dict[Target, dict[int, Note]] = defaultdict(dict)
        # Those that used an approved entry or found it done, by the entry's step.
        self.by_entry: dict[int, dict[int, Note]] = defaultdict(dict)
        # The steps of those on each scope's shelf: in order, and by the kind and then the name of what they hold.
        self.shelved: dict[str, list[int]] = defaultdict(list)
        self._filed: dict[tuple[str, str], dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
        self.has_changes = False

    def index(self, note: Note) -> None:
        step = note["step"]
        self.by_step[step] = self.by_target[target_of(note)][step] = note
        if entry := note.get("planned") or note.get("settled"):
            self.by_entry[entry][step] = note
        self.has_changes |= bool(note.get("planned"))
        if note["filed"]:
            self.shelved[note["scope"]].append(step)
        for kind, name in note["filed"]:
            self._filed[note["scope"], kind][name].add(step)

    def answering(self, scope: str, questions: list[Note]) -> set[int]:
        """Returns the steps of the shelved records that hold what a task has looked for."""
        steps: set[int] = set()
        for question in questions:
            filed, wanted = self._filed[scope, question["kind"]], question["name"]
            names = [name for name in filed if name.startswith(wanted)] if question.get("prefix") else [wanted]
            steps.update(*(filed.get(name, ()) for name in names))
        return steps


class Journal:
    def __init__(self) -> None:
        self.id = os.urandom(8).hex()
        self.records = Records(f"{self.id}-records")
        self.entries, self.others, self.warnings, self.failures, self.stops, self.filtered, self.files = (
            Notes(f"{self.id}-{name}")
            for name in ("entries", "others", "warnings", "failures", "stops", "filtered", "files")
        )
        # The approved entries under which a preflight has run tasks with check_mode: false.
        self.admitted = Notes(f"{self.id}-admitted")
        # The accounts and clusters that the logins of other collections' tasks lead to.
        self.places = Notes(f"{self.id}-places")

    def catch_up(self) -> None:
        """Reads in the main process what each fork would otherwise read for itself."""
        for each in (self.records, self.others, self.filtered, self.files, self.places):
            each.all()
        run_secrets.everything()

    def new_step(self) -> int:
        """Returns a number that is higher than any given so far."""
        return notes.append(f"{self.id}-steps", b".")

    @contextlib.contextmanager
    def holding(self, step: int) -> Iterator[None]:
        """Keeps other forks from an approved entry, until the record that says who used it is stored."""
        with (notes.FOLDER / f"{self.id}-lock-{step}").open("w") as lock:
            if step:
                fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def shelf(self, scope: str) -> Path:
        """Returns the folder with what the tasks of a check run have predicted. It holds no secret in clear."""
        return notes.FOLDER / f"{self.id}-shelf-{scope}"

    def shelve(self, record: Note, facts: list[Note]) -> list[Target]:
        """Returns the kinds and names under which the record is filed."""
        placeholders = {key: text for key, text in record.get("values", {}).items() if PLACEHOLDER.fullmatch(text)}
        keys = [*map(target_of, facts), *(("placeholder", text) for text in placeholders.values())]
        if not keys:
            return []
        folder, step = self.shelf(record["scope"]), record["step"]
        folder.mkdir(parents=True, exist_ok=True)
        kept = {key: record[key] for key in ("step", "host", "planned") if key in record}
        part = folder / f"part-{step}"
        part.write_text(json.dumps({**kept, "values": placeholders, "facts": facts}))
        part.replace(folder / str(step))
        notes.append(f"{folder.name}/index", "".join(f"{kind}\t{name}\t{step}\n" for kind, name in keys).encode())
        return keys

    def shelved(self, scope: str, step: int) -> Note:
        """Returns a record of that folder, for a task that cannot read it."""
        return dict(json.loads((self.shelf(scope) / str(step)).read_text()))

    def has_changes(self) -> bool:
        """Whether any task so far would have changed something."""
        self.records.all()
        return self.records.has_changes or any(other["status"] != "unchanged" for other in self.others.all())

    def filtered_values(self) -> dict[str, list[Note]]:
        """Returns each value with its origin, by key."""
        values = defaultdict(list)
        for note in self.filtered.all():
            values[note["key"]].append(note)
        return values

    def log(self) -> dict[str, Any]:
        """Returns all of it, for the controller's binary. The task at which a staged plan stops is left out."""
        stop = next(iter(self.stops.all()), None)

        def last_attempts(each: Notes) -> list[Note]:
            kept = {note["step"]: note for note in each.all() if not stop or note["position"] != stop["position"]}
            return [kept[step] for step in sorted(kept)]

        entries = {note["step"]: note["entry"] for note in self.entries.all()}
        records = [
            {**record, "entry": entries.get(record["step"]) if record.get("planned") else None}
            for record in last_attempts(self.records)
        ]
        return {
            "run": {
                "id": self.id,
                "records": records,
                "secrets": run_secrets.everything(),
                "filtered": self.filtered_values(),
            },
            "others": last_attempts(self.others),
            "warnings": self.warnings.all(),
            "failed": self.failures.all(),
            "stop": stop,
        }
