# SPDX-License-Identifier: GPL-3.0-or-later
"""Finds the texts in a playbook's data."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator

from ansible.errors import AnsibleError

from .core import VaultedText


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


def with_texts(value: object, change: Callable[[str], str]) -> object:
    """Returns a copy in which each text has gone through change. One that stays the same keeps its type."""
    if isinstance(value, dict):
        return {key: with_texts(item, change) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        items = [with_texts(item, change) for item in value]
        return items if isinstance(value, list) else tuple(items)
    text = text_of(value)
    return value if text is None or (changed := change(text)) == text else changed
