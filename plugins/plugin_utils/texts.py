# SPDX-License-Identifier: GPL-3.0-or-later
"""Finds the texts in a playbook's data."""

import contextlib
import json
from collections.abc import Iterator, Mapping
from datetime import date
from typing import Any

import yaml
from ansible.errors import AnsibleError

from .core.versions import VaultedText


def text_of(value: object) -> str | None:
    """Returns a text or a whole number as a plain text, and None for anything else."""
    if isinstance(value, (str, int, VaultedText)) and not isinstance(value, bool):
        with contextlib.suppress(AnsibleError):  # The run may lack the password of a vaulted value that it never uses.
            return "".join([str(value), ""])  # Ansible's own kinds of text keep their marks through str.
    return None


def named_texts(value: object, name: str = "") -> Iterator[tuple[str, str]]:
    """Yields each text with the key that it stands under. The items of a list stand under the list's."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from named_texts(item, str(key))
    elif isinstance(value, (list, tuple)):
        for item in value:
            yield from named_texts(item, name)
    elif (text := text_of(value)) is not None:
        yield name, text


def with_texts(value: object, others: Mapping[str, str]) -> object:
    """Returns a copy in which each text that has another in the mapping is replaced. The rest keep their types."""
    if isinstance(value, dict):
        return {key: with_texts(item, others) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        items = [with_texts(item, others) for item in value]
        return items if isinstance(value, list) else tuple(items)
    text = text_of(value)
    return value if text is None or others.get(text, text) == text else others[text]


def as_data(value: object) -> Any:  # noqa: ANN401
    """Returns anything in JSON's types, for the gate to search. Numbers become texts, and other objects None."""
    if isinstance(value, dict):
        return {str(key): as_data(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [as_data(item) for item in value]
    return value if isinstance(value, bool) else str(value) if isinstance(value, (float, date)) else text_of(value)


def documents_in(text: str) -> Any:  # noqa: ANN401
    """Returns the lists and mappings that a text is in JSON or YAML, with each value spelled as it is there."""
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    # Ansible tries JSON first too. YAML's parser refuses some of it, such as an escaped emoji.
    for parse in (lambda: [json.loads(text, parse_float=str)], lambda: yaml.load_all(text, loader)):
        with contextlib.suppress(ValueError, RecursionError, yaml.YAMLError):
            return as_data([document for document in parse() if isinstance(document, (dict, list))])
    return []
