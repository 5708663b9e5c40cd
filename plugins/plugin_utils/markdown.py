# SPDX-License-Identifier: GPL-3.0-or-later
"""The parts of a plan in Markdown. Names and values stand in code, where they can format nothing."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

from .line_diff import line_diff

Data = Mapping[str, Any]

# What fits a comment on GitHub.
COMMENT_LIMIT = 65000
# The most dangerous first, each with the mark that colours it in a diff block.
MARKS = {"replace": "!", "remove": "-", "unknown": "!", "modify": "#", "add": "+", "import": "+"}
DANGEROUS = ("replace", "remove", "unknown")


def dangerous_first(changes: Iterable[Data]) -> list[Data]:
    return sorted(changes, key=lambda change: list(MARKS).index(change["action"]))


def summary(counts: Mapping[str, int], settings: int) -> str:
    parts = []
    for action in MARKS:
        if count := int(counts[action]):
            part = f"{count} unknown" if action == "unknown" else f"{count} to {action}"
            parts.append(f"**{part}**" if action in DANGEROUS else part)
    if settings:
        parts.append(f"{counted(settings, 'setting')} to change")
    return ", ".join(parts) or "no changes"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def heading(change: Data) -> str:
    action = change["action"]
    verb = f"may {action}" if change["conditional"] else action
    return f"{MARKS[action]} {verb.upper() if action in DANGEROUS else verb} {change['kind']} {change['name']}"


def field_lines(field: Data) -> list[str]:
    path, sides = field["path"], (field["before"], field["after"])
    if any(isinstance(side, str) and "\n" in side.removesuffix("\n") for side in sides):
        before, after = ([] if s is None else (s if isinstance(s, str) else as_json(s)).split("\n") for s in sides)
        return [f"    {path}:", *(f"{mark}     {line}" for mark, line in line_diff(before, after))]
    return [f"{mark}   {path}: {as_json(side)}" for mark, side in zip("-+", sides, strict=True) if side is not None]


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def printable(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() or char == "\t" else ascii(char)[1:-1] for char in text)


def fenced(lines: Iterable[str]) -> str:
    text = "\n".join(map(printable, lines))
    fence = _more_backticks_than(text, 3)
    return f"{fence}diff\n{text}\n{fence}"


def code(text: str) -> str:
    ticks, space = _more_backticks_than(text, 1), " " if "`" in text or not text else ""
    return f"{ticks}{space}{printable(text)}{space}{ticks}"


def _more_backticks_than(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
