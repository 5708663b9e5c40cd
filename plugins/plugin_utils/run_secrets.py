# SPDX-License-Identifier: GPL-3.0-or-later
"""Collects the secrets of a run, and gives each machine those that it may know. The modules do the masking."""

from __future__ import annotations

import base64
import contextlib
import functools
import itertools
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote

import yaml
from ansible.module_utils.common.yaml import SafeLoader

from .core import mask_registered, register_secrets
from .notes import Note, Notes
from .texts import named_texts

CONTROLLER = "localhost"
# A longer text is a document, and its values are noted one by one.
LONGEST_SECRET = 64 << 10
SHORTEST_REPLACED = 8


class _Secrets(Notes):
    def __init__(self) -> None:
        super().__init__("secrets")
        self.known: dict[tuple[str, str, str], Note] = {}

    def index(self, note: Note) -> None:
        self.known[_identity(note)] = note


class _Made(Notes):
    """What filters have made of texts that were not known to be secret at the time."""

    def __init__(self) -> None:
        super().__init__("made")
        # The text of each hash, and the results that each text gave.
        self.hashed: dict[str, str] = {}
        self.by_text: dict[str, set[str]] = defaultdict(set)
        # What this fork has yet to tell the others. A template may apply thousands of filters.
        self.unsaved: list[tuple[str, str, bool]] = []

    def index(self, note: Note) -> None:
        for text, result, is_hash in note["made"]:
            self.by_text[text].add(result)
            if is_hash:
                self.hashed[result] = text


_secrets = _Secrets()
_made = _Made()


def known() -> Iterable[Note]:
    """Returns the secrets that this process has seen, and reads no file for that."""
    return _secrets.known.values()


def everything() -> list[Note]:
    """Adds what filters made of a secret before it was known. A hash of a text that holds one would confirm a guess."""
    save_made()
    _made.all()
    count = 0
    while count < len(secrets := _secrets.all()):
        fresh, count = secrets[count:], len(secrets)
        add({**secret, "value": result} for secret in fresh for result in _made.by_text.get(secret["value"], ()))
        add(
            {"value": result}
            for result, text in _made.hashed.items()
            if _identity({"value": result, "machine": CONTROLLER}) not in _secrets.known
            and any(occurs(secret["value"], text) or secret["value"] in text for secret in fresh)
        )
    return secrets


def note_made(text: str, result: str, *, is_hash: bool) -> None:
    if result not in _made.by_text.get(text, ()):
        _made.unsaved.append((text, result, is_hash))


def save_made() -> None:
    if _made.unsaved:
        _made.add({"made": list(set(_made.unsaved))})
        _made.unsaved.clear()


def _identity(secret: Note) -> tuple[str, str, str]:
    return secret["value"], secret.get("name", ""), secret["machine"]


def add(secrets: Iterable[Note], machine: str = CONTROLLER) -> None:
    """Each has a value, and may have the name that it stood under and the mark "distinctive"."""
    given = [{**secret, "machine": machine} for secret in secrets if 0 < len(secret["value"]) <= LONGEST_SECRET]
    if given:
        _secrets.all()
        _secrets.add(*{_identity(s): s for s in given if _identity(s) not in _secrets.known}.values())
        _secrets.all()
        register_secrets([secret["value"] for secret in given if secret.get("distinctive")])


@functools.cache
def add_decrypted(plaintext: bytes) -> None:
    """Takes a vaulted value, or a vaulted file with all the values in it."""
    text = plaintext.decode(errors="replace")
    add([{"value": text}, *values_in(text)])


def values_in(text: str) -> list[Note]:
    """Returns the values in a text, each with its key, if the text is a mapping or a list in YAML or JSON."""
    # Ansible tries JSON first too. YAML's parser refuses some of it, such as an escaped emoji.
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(data := json.loads(text, parse_float=str), (dict, list)):
            return [{"name": name, "value": value} for name, value in named_texts(data)]
    try:
        documents = [node for node in yaml.compose_all(text, SafeLoader) if not isinstance(node, yaml.ScalarNode)]
        return [secret for document in documents for secret in _scalars("", document, set())]
    except (yaml.YAMLError, RecursionError):
        return []


def _scalars(name: str, node: yaml.Node, seen: set[int]) -> Iterator[Note]:
    if id(node) in seen:  # An alias.
        return
    seen.add(id(node))
    if isinstance(node, yaml.ScalarNode):
        yield {"name": name, "value": node.value}
        return
    for item in node.value:
        key, inner = item if isinstance(node, yaml.MappingNode) else (None, item)
        yield from _scalars(str(key.value) if key else name, inner, seen)


def add_registered(text: str) -> None:
    """Takes the secrets in a JSON text that Ansible itself knows, such as those of the lookup password."""
    parts, found, at = mask_registered(text).split("\0"), [], 0
    for before, after in itertools.pairwise(parts):
        start = at + len(before)
        at = text.find(after, start + 1)
        with contextlib.suppress(ValueError):
            found.append(json.loads(f'"{text[start:at]}"'))
    if found:
        known = {secret["value"] for secret in everything()}
        add({"value": value} for value in found if value not in known)


def occurs(value: str, text: str) -> bool:
    """Whether a value stands in a JSON text: as it is, in a URL or in base64."""
    data = value.strip().encode(errors="replace")
    # Within a longer base64 text, a value has one of three spellings, by where it begins.
    inner = (base64.b64encode(data[skip : skip + (len(data) - skip) // 3 * 3]).decode() for skip in range(3))
    return any(form and form in text for form in (json.dumps(value.strip())[1:-1], quote(data, safe=""), *inner))


class Share:
    """Splits the run's secrets into those that a task's machine has anyway, and those that must not reach it."""

    def __init__(self, machine: str, given: str) -> None:
        """given is all that the task sends there, as JSON."""
        self.sent: list[Note] = []
        self._kept: list[str] = []
        for secret in everything():
            if machine in (CONTROLLER, secret["machine"]) or occurs(secret["value"], given):
                self.sent.append(secret)
            elif len(secret["value"].strip()) >= SHORTEST_REPLACED:
                self._kept.append(secret["value"].strip())

    def holds_kept(self, text: str) -> bool:
        return any(secret in text for secret in self._kept)

    def without_kept(self, value: Any) -> Any:  # noqa: ANN401
        """Masks what the module could not know to be secret, and has come across in a live value."""
        if not self._kept:
            return value
        if isinstance(value, dict):
            return {key: self.without_kept(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.without_kept(item) for item in value]
        for secret in self._kept if isinstance(value, str) else ():
            value = value.replace(secret, "********")
        return value
