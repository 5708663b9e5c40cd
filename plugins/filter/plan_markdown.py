# SPDX-License-Identifier: GPL-3.0-or-later
"""Turns plans into a pull request comment."""

from __future__ import annotations

import difflib
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from ansible.errors import AnsibleFilterError

DOCUMENTATION = r"""
name: plan_markdown
short_description: Turn one or many plans into a pull request comment
description:
  - Writes Markdown with each plan's summary, digest and changes, replacements and removals first.
  - Names and values stand in code blocks, so they cannot format the comment, add a link or mention anyone.
author: [The Gantry project]
options:
  _input:
    description:
      - A plan, a task's registered result (with a loop too), a list of these, or a mapping from titles to these.
    type: raw
    required: true
  limit:
    description:
      - The most characters to write. Values are left out first, and then the least dangerous changes.
      - The default fits a comment on GitHub.
    type: int
    default: 65000
"""

EXAMPLES = r"""
- name: Write the comment
  ansible.builtin.copy:
    dest: comment.md
    content: "{{ {'Network': stack, 'Web': release} | gantry.deploy.plan_markdown }}"
    mode: "0644"
"""

RETURN = r"""
_value:
  description: The comment.
  type: str
"""

Plan = Mapping[str, Any]

# The most dangerous first, each with the mark that colours it in a diff block.
MARKS = {"replace": "!", "remove": "-", "unknown": "!", "modify": "#", "add": "+", "import": "+"}
DANGEROUS = ("replace", "remove", "unknown")


def plan_markdown(plans: object, limit: int = 65000) -> str:
    titled = list(_find_plans(plans, ""))
    comment = _comment(titled, with_values=True, most_changes=None)
    most_changes = max((len(plan["changes"]) for _, plan in titled), default=0)
    while len(comment) > limit:
        if most_changes < 0:
            raise AnsibleFilterError(f"plan_markdown: even the plans' summaries are longer than {limit} characters")
        comment = _comment(titled, with_values=False, most_changes=most_changes)
        most_changes = min(most_changes - 1, int(most_changes * 0.9))
    return comment


def _find_plans(value: object, title: str) -> Iterator[tuple[str, Plan]]:
    if isinstance(value, Mapping):
        if {"digest", "summary", "settings", "changes"} <= value.keys():
            yield title, value
        elif "changed" not in value and "skipped" not in value:
            for name, item in value.items():
                yield from _find_plans(item, f"{title} / {name}" if title else str(name))
        elif "plan" in value or "results" in value:
            yield from _find_plans(value.get("plan") or value["results"], title)
        elif not value.get("skipped"):
            # Leaving it out would show reviewers less than will run.
            raise AnsibleFilterError(f"plan_markdown: {title or 'a result'} has no plan; did its task fail?")
    elif isinstance(value, Sequence) and not isinstance(value, str):
        for item in value:
            yield from _find_plans(item, title)
    else:
        raise AnsibleFilterError(f"plan_markdown: {title or 'the input'} is neither a plan nor a task's result")


def _comment(titled: list[tuple[str, Plan]], *, with_values: bool, most_changes: int | None) -> str:
    blocks = []
    for title, plan in titled:
        blocks.append(f"### {_code(title) if title else 'Plan'}: {_summary(plan)}")
        changes = sorted(plan["changes"], key=lambda change: list(MARKS).index(change["action"]))
        sections = [(_heading(change), change["fields"]) for change in changes[:most_changes]]
        if plan["settings"]:
            sections.append(("# settings", plan["settings"]))
        lines = []
        for heading, fields in sections:
            lines.append(heading)
            lines += [line for field in fields if with_values for line in _field_lines(field)]
        if lines:
            blocks.append(_fenced(lines))
        if not with_values and (changes or lines):
            hidden = len(changes) - len(changes[:most_changes])
            blocks.append(f"Values{f' and {hidden} more changes' if hidden else ''} are left out for length.")
        blocks.append(f"Digest: {_code(plan['digest'])}")
    return "\n\n".join(blocks or ["No plans."]) + "\n"


def _summary(plan: Plan) -> str:
    parts = []
    for action in MARKS:
        if count := int(plan["summary"][action]):
            part = f"{count} unknown" if action == "unknown" else f"{count} to {action}"
            parts.append(f"**{part}**" if action in DANGEROUS else part)
    if count := len(plan["settings"]):
        parts.append(f"{count} setting{'s' if count > 1 else ''} to change")
    return ", ".join(parts) or "no changes"


def _heading(change: Mapping[str, Any]) -> str:
    action = change["action"]
    verb = f"may {action}" if change["conditional"] else action
    return f"{MARKS[action]} {verb.upper() if action in DANGEROUS else verb} {change['kind']} {change['name']}"


def _field_lines(field: Mapping[str, Any]) -> list[str]:
    path, sides = field["path"], (field["before"], field["after"])
    if any(isinstance(side, str) and "\n" in side.removesuffix("\n") for side in sides):
        before, after = ([] if s is None else (s if isinstance(s, str) else _json(s)).split("\n") for s in sides)
        lines = list(difflib.unified_diff(before, after, lineterm=""))[2:]
        return [f"    {path}:", *("      ..." if line[0] == "@" else f"{line[0]}     {line[1:]}" for line in lines[1:])]
    return [f"{mark}   {path}: {_json(side)}" for mark, side in zip("-+", sides, strict=True) if side is not None]


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _printable(text: str) -> str:
    return "".join(char if char.isprintable() or char == "\t" else ascii(char)[1:-1] for char in text)


def _more_backticks_than(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _fenced(lines: list[str]) -> str:
    text = "\n".join(map(_printable, lines))
    fence = _more_backticks_than(text, 3)
    return f"{fence}diff\n{text}\n{fence}"


def _code(text: str) -> str:
    ticks, space = _more_backticks_than(text, 1), " " if "`" in text else ""
    return f"{ticks}{space}{_printable(text)}{space}{ticks}"


class FilterModule:
    def filters(self) -> dict[str, Callable[..., str]]:
        return {"plan_markdown": plan_markdown}
