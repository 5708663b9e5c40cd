# SPDX-License-Identifier: GPL-3.0-or-later
"""Takes values known after apply through a playbook's filters.

A filter cannot be applied to a placeholder, so its result is another placeholder. An apply notes what the filter really
gives for each source, and the module holds the task to that.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable, Iterable

from .journal import PLACEHOLDER
from .notes import Note
from .playbook_run import run

# These hand a text on whole, or tell something of it that a plan may as well guess.
HARMLESS = {
    *("d", "default", "mandatory", "string", "trim", "strip", "indent", "format", "ternary", "secret", "safe"),
    *("to_json", "to_nice_json", "to_yaml", "to_nice_yaml", "from_yaml", "from_yaml_all", "known_after_apply"),
    *("bool", "count", "length", "type_debug", "startswith", "endswith"),
}
SPLITS = ("split", "rsplit")
SPLIT = " through split)"
# The origin of a value whose filters the approved plan has nowhere. One for all keeps their number small.
UNAPPROVED = {"step": 0, "key": "", "through": "unapproved"}


def known_after_apply(value: object, label: str, *, is_defined: bool) -> object:
    key = re.sub(r"""[()"'\\\x00-\x1f]""", "", label)
    if run.mode == "plan" or (run.mode == "apply" and run.is_check and not is_defined):
        value = f"(known after apply: {key})"
    if run.mode:
        _note([{"key": f"given {key}", "value": str(value)}])
    return value


def note_assigned(assigned: dict[str, list[str]]) -> None:
    """Keeps the values that a module found a server to have assigned, if the approved plan may need any."""
    if run.approved and run.approved.filter_keys:
        _note({"key": key, "value": value} for key, values in assigned.items() for value in values)


def through_filter(name: str, value: object, args: list[object], apply: Callable[[], object]) -> object:
    if name == "join":
        joined = apply()
        return _changed_by(name) if SPLIT in str(joined) and "," not in (value, *args) else joined
    if isinstance(value, int) and name not in HARMLESS:  # A number, such as a node port, was a text in the plan.
        return _applied(name, str(value), args, apply)
    if not isinstance(text := value, str) or name in HARMLESS:
        return apply()
    if not run.is_check or not PLACEHOLDER.search(text):
        return _applied(name, text, args, apply)
    if PLACEHOLDER.fullmatch(text):
        key = _key(name, args)
        derived = f"{text[:-1]} through {key})"
        # A plan run keeps no note of what a server has yet to assign. The key of that is the placeholder's label.
        assigned = {"step": 0, "key": text[len("(known after apply: ") : -1], "through": ""}
        _note_results(_origins(text) or [assigned], key, [derived])
        return [derived] if name in SPLITS else derived
    if name == "split" and args == [","]:
        return re.split(r",(?![^()]*\))", text)
    # The module sees through base64. In a document, a filter is most likely meant for another line.
    if name in ("b64encode", "from_json") or "\n" in text.strip():
        return apply()
    return [_changed_by(name)] if name in SPLITS else _changed_by(name)


def _applied(name: str, text: str, args: list[object], apply: Callable[[], object]) -> object:
    """Notes the result if the text is a task's output, or comes from one by filters alone."""
    result = apply()
    if not run.approved or not run.approved.filter_keys:
        return result
    # A list stood as one placeholder, which a playbook may have used whole or taken either end of.
    parts = result if name in SPLITS and isinstance(result, list) else []
    if origins := _origins(text):
        _note_results(origins, _key(name, args), [",".join(parts), parts[0], parts[-1]] if parts else [result])
    return result


def _origins(text: str) -> list[Note]:
    """Returns each unknown value that is this text, or that gives it through filters."""
    records = (record for record in run.journal.records.all() if run.approved or record.get("planned"))
    outputs = [
        {"step": record["step"], "key": key, "through": ""}
        for record in records
        for key, value in record.get("values", {}).items()
        if value == text
    ]
    noted = (note for note in run.journal.filtered.all() if note["value"] == text)
    return outputs + [note.get("of") or {"step": 0, "key": note["key"], "through": ""} for note in noted]


def _key(name: str, args: list[object]) -> str:
    """A plan is published, so this tells too little of the arguments to confirm a guess at them."""
    if not args or (name, args) == ("split", [","]):
        return name
    return f"{name} {hashlib.sha256(' '.join(map(str, args)).encode(errors='replace')).hexdigest()[:4]}"


def _changed_by(name: str) -> str:
    """No module accepts this, so a plan that needs it fails."""
    return f"(known after apply, and changed by {name})"


def _note_results(origins: list[Note], key: str, results: list[object]) -> None:
    """Notes what the filter with that key has made of a value from any of the origins."""
    further = [{**origin, "through": f"{origin['through']} | {key}".removeprefix(" | ")} for origin in origins]
    if run.approved:
        further = [origin for origin in further if origin["through"] in run.approved.filter_chains] or [UNAPPROVED]
    _note({"key": key, "value": str(result), "of": origin} for origin in further for result in results)


def _note(notes: Iterable[Note]) -> None:
    known = run.journal.filtered.all()
    run.journal.filtered.add(*(note for note in notes if note not in known))
