# SPDX-License-Identifier: GPL-3.0-or-later
"""Keeps track of data that holds secrets among much else, such as the result of a task under no_log.

Masking all of it would hide names and labels throughout the plan. So one of its values becomes a secret only when a
task that has had it within reach passes it on.
"""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import TypeGuard

from . import credential_names, run_secrets
from .journal import PLACEHOLDER
from .notes import Note, Notes
from .texts import named_texts

# The keys under which a result holds what its task was run for.
PAYLOADS = ("", "stdout", "stdout_lines", "content", "msg", "user_input", "value")
# The fields that say which Kubernetes object something is.
IDENTITY = ("apiVersion", "kind", "metadata", "type")


class _Variables(Notes):
    def __init__(self) -> None:
        super().__init__("confided")
        self.values: dict[str, dict[str, Note]] = defaultdict(dict)
        # The names of the Kubernetes objects that confidential data has held.
        self.object_names: set[str] = set()

    def index(self, note: Note) -> None:
        self.values[note["variable"]].update((secret["value"], secret) for secret in note["secrets"])
        self.object_names.update(note["object_names"])


_variables = _Variables()
# The confidential values that this fork's task has had within reach, by value.
within_reach: dict[str, Note] = {}


def begin_task() -> None:
    _variables.all()
    within_reach.clear()


def reach(secrets: Iterable[Note]) -> None:
    within_reach.update({secret["value"]: secret for secret in secrets})


def read(variable: str) -> None:
    if variable in _variables.values:
        within_reach.update(_variables.values[variable])


def keep(variable: str, secrets: Iterable[Note], data: object = None) -> None:
    """Has the secrets, which are from that data, come within the reach of each later task that reads the variable."""
    names = [text for found in kubernetes_objects(data) for _, text in named_texts(found["metadata"].get("name"))]
    if (secrets := list(secrets)) or names:
        _variables.add({"variable": variable, "secrets": secrets, "object_names": names})


def is_object_name(text: str) -> bool:
    return text in _variables.object_names


def kubernetes_objects(data: object) -> Iterator[Note]:
    if _is_object(data):
        yield data
    if isinstance(data, (dict, list)):
        for item in data.values() if isinstance(data, dict) else data:
            yield from kubernetes_objects(item)


def _is_object(data: object) -> TypeGuard[Note]:
    return isinstance(data, dict) and "kind" in data and isinstance(data.get("metadata"), dict)


def _without_identity(data: object) -> object:
    if isinstance(data, dict):
        return {
            key: _without_identity(item) for key, item in data.items() if key not in IDENTITY or not _is_object(data)
        }
    return [_without_identity(item) for item in data] if isinstance(data, list) else data


def chosen_values(data: object, name: str) -> Iterator[Note]:
    """Yields the values of data that a playbook has put together, of which any may be a secret."""
    return ({"name": key, "value": text} for key, text in named_texts(_without_identity(data), name))


def given_values(data: object, echoed: Collection[tuple[str, str]] = ()) -> Iterator[Note]:
    """Yields the values of a result, but for ARNs, echoes of the arguments, and ordinary words that are no payload."""
    for name, text in named_texts(_without_identity(data)):
        if name in PAYLOADS or credential_names.credentials([(name, text)]):
            yield {"value": text}
        elif (name, text) not in echoed and not text.startswith("arn:") and not credential_names.is_ordinary(text):
            yield {"name": name, "value": text}


def reached_in(data: object) -> list[Note]:
    """Returns the values within reach that stand in the data."""
    return _reached_in_json(json.dumps([text for _, text in named_texts(data)])) if within_reach else []


def _reached_in_json(text: str) -> list[Note]:
    return [secret for value, secret in within_reach.items() if run_secrets.occurs(value, text)]


def pass_on(data: object) -> None:
    add_secrets(reached_in(data))


def pass_on_json(text: str) -> None:
    """Also takes the secrets in the text that Ansible itself knows."""
    run_secrets.add_registered(text)
    add_secrets(_reached_in_json(text))


def add_secrets(secrets: Iterable[Note]) -> None:
    """Of a text with placeholders, only the long parts between them count. A placeholder must stay readable."""
    run_secrets.add(
        {**secret, "value": part}
        for secret in secrets
        for part in PLACEHOLDER.split(secret["value"])
        if part == secret["value"] or len(part) >= run_secrets.SHORTEST_REPLACED
    )
