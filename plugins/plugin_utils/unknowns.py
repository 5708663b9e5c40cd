# SPDX-License-Identifier: GPL-3.0-or-later
"""Takes values known after apply through a playbook's filters.

A filter cannot be applied to a placeholder, so its result is another placeholder. An apply notes what the filter really
gives, and the module holds the task to that.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable, Iterable

from . import run_secrets
from .journal import PLACEHOLDER
from .playbook_run import run

# These hand a text on whole, or tell something of it that a plan may as well guess.
HARMLESS = {
    *("d", "default", "mandatory", "string", "trim", "strip", "indent", "format", "ternary", "secret", "safe"),
    *("to_json", "to_nice_json", "to_yaml", "to_nice_yaml", "from_yaml", "from_yaml_all", "known_after_apply"),
    *("bool", "count", "length", "type_debug", "startswith", "endswith"),
}
HASHES = ("hash", "checksum", "md5", "sha1", "password_hash", "to_uuid")
SPLITS = ("split", "rsplit")
SPLIT = " through split)"


def known_after_apply(value: object, label: str, *, is_defined: bool) -> object:
    key = re.sub(r"""[()"'\\\x00-\x1f]""", "", label)
    if run.mode == "plan" or (run.mode == "apply" and run.is_check and not is_defined):
        value = f"(known after apply: {key})"
    if run.mode:
        _note(f"given {key}", value)
    return value


def note_assigned(assigned: dict[str, list[str]]) -> None:
    """Keeps the values that a module found a server to have assigned, if the approved plan may need any."""
    if run.approved and run.approved.filter_keys:
        _note_all((key, value) for key, values in assigned.items() for value in values)


def around_filter(name: str, value: object, args: list[object], apply: Callable[[], object]) -> object:
    result = _through_filter(name, value, args, apply)
    if name in HASHES and isinstance(result, str) and "(known after apply" not in result:
        run_secrets.note_hash(str(value), result)
    return result


def _through_filter(name: str, value: object, args: list[object], apply: Callable[[], object]) -> object:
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
        _note(key, derived := f"{text[:-1]} through {key})")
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
    outputs = (value for record in run.journal.records.all() for value in record.get("values", {}).values())
    if text in outputs or any(note["value"] == text for note in run.journal.filtered.all()):
        if name in SPLITS and isinstance(result, list) and result:
            # The list stood as one placeholder, which a playbook may have used whole or taken either end of.
            _note(_key(name, args), ",".join(result), result[0], result[-1])
        else:
            _note(_key(name, args), result)
    return result


def _key(name: str, args: list[object]) -> str:
    """A plan is published, so this tells too little of the arguments to confirm a guess at them."""
    if not args or (name, args) == ("split", [","]):
        return name
    return f"{name} {hashlib.sha256(' '.join(map(str, args)).encode(errors='replace')).hexdigest()[:4]}"


def _changed_by(name: str) -> str:
    """No module accepts this, so a plan that needs it fails."""
    return f"(known after apply, and changed by {name})"


def _note(key: str, *values: object) -> None:
    _note_all((key, str(value)) for value in values)


def _note_all(pairs: Iterable[tuple[str, str]]) -> None:
    known = {(note["key"], note["value"]) for note in run.journal.filtered.all()}
    run.journal.filtered.add(*({"key": key, "value": value} for key, value in pairs if (key, value) not in known))
