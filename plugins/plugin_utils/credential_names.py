# SPDX-License-Identifier: GPL-3.0-or-later
"""Tells a credential by the name of its variable. The binary has the vocabulary, and is asked once for each name."""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Iterable
from pathlib import Path

from . import controller
from .notes import Note, Notes

_PATTERNS = json.loads(Path(__file__).with_name("vocabulary.json").read_bytes())
_HINT = re.compile(_PATTERNS["credential_hint"])
_ORDINARY = re.compile(_PATTERNS["ordinary"])


class _Verdicts(Notes):
    def __init__(self) -> None:
        super().__init__("credential-names")
        # For a credential's name, a pattern for the values that are none even so. For any other, None.
        self.exempt: dict[str, str | None] = {}

    def index(self, note: Note) -> None:
        self.exempt[note["name"]] = note["exempt"]


_verdicts = _Verdicts()
catch_up = _verdicts.all


@functools.lru_cache(maxsize=4096)
def has_hint(name: str) -> bool:
    """Whether a name has anything of a credential's."""
    return bool(_HINT.search(name))


def is_ordinary(value: str) -> bool:
    """Whether a value is a word or a small number, which turns up everywhere by chance."""
    return bool(_ORDINARY.match(value))


def credentials(named: Iterable[tuple[str, str]]) -> list[str]:
    """Returns those of the values that their names show to be credentials."""
    hinted = [(name, value) for name, value in named if has_hint(name) and value.strip()]
    if any(name not in _verdicts.exempt for name, _ in hinted):
        _ask({name for name, _ in hinted})
    return [value for name, value in hinted if (exempt := _verdicts.exempt[name]) and not re.match(exempt, value)]


def _ask(names: set[str]) -> None:
    _verdicts.all()
    if unknown := sorted(names - _verdicts.exempt.keys()):
        exempt = controller.ask("credentials", names=unknown)["exempt"]
        _verdicts.add(*({"name": name, "exempt": exempt.get(name)} for name in unknown))
        _verdicts.all()
