# SPDX-License-Identifier: GPL-3.0-or-later
"""Compares long texts by line, in linear time.

difflib is quadratic, so it only gets the short stretches between lines that both texts have once.
"""

from __future__ import annotations

import difflib
import os
from collections import Counter
from collections.abc import Iterator

CONTEXT = 3
LONGEST_STRETCH = 200

# A mark, which is "-", "+" or " ", and a line.
Line = tuple[str, str]


def line_diff(before: list[str], after: list[str]) -> list[Line]:
    """Returns the lines that differ with some around them, and "..." for what is left out in between."""
    lines = list(_marked(before, after))
    near = {at for n, (mark, _) in enumerate(lines) if mark != " " for at in range(n - CONTEXT, n + CONTEXT + 1)}
    shown: list[Line] = []
    for at, line in enumerate(lines):
        if at in near:
            shown += [(" ", "..."), line] if shown and at - 1 not in near else [line]
    return shown


def _marked(before: list[str], after: list[str]) -> Iterator[Line]:
    in_before, in_after = Counter(before), Counter(after)
    anchors = {line: at for at, line in enumerate(after) if in_before[line] == in_after[line] == 1}
    old = new = 0
    for at, line in enumerate(before):
        if anchors.get(line, -1) >= new:
            yield from _stretch(before[old:at], after[new : anchors[line]])
            yield " ", line
            old, new = at + 1, anchors[line] + 1
    yield from _stretch(before[old:], after[new:])


def _stretch(before: list[str], after: list[str]) -> Iterator[Line]:
    same = len(os.path.commonprefix([before, after]))
    yield from ((" ", line) for line in before[:same])
    for start in range(same, max(len(before), len(after)), LONGEST_STRETCH):
        old, new = before[start : start + LONGEST_STRETCH], after[start : start + LONGEST_STRETCH]
        for tag, old_start, old_end, new_start, new_end in difflib.SequenceMatcher(None, old, new).get_opcodes():
            yield from ((" " if tag == "equal" else "-", line) for line in old[old_start:old_end])
            yield from (("+", line) for line in new[new_start:new_end] if tag != "equal")
