# SPDX-License-Identifier: GPL-3.0-or-later
"""Turns plans into a pull request comment."""

from __future__ import annotations

import bisect
from collections.abc import Callable, Iterator, Mapping, Sequence

from ansible.errors import AnsibleFilterError

from ..plugin_utils.markdown import COMMENT_LIMIT, Data, code, dangerous_first, fenced, field_lines, heading, summary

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


def plan_markdown(plans: object, limit: int = COMMENT_LIMIT) -> str:
    titled = [(title, {**plan, "changes": dangerous_first(plan["changes"])}) for title, plan in _find_plans(plans, "")]
    comment = _comment(titled, with_values=True, most_changes=None)
    if len(comment) <= limit:
        return comment

    def without_values(most_changes: int) -> str:
        return _comment(titled, with_values=False, most_changes=most_changes)

    counts = range(min(limit, max((len(plan["changes"]) for _, plan in titled), default=0)) + 1)
    fitting = bisect.bisect_right(counts, limit, key=lambda count: len(without_values(count)))
    if fitting == 0:
        raise AnsibleFilterError(f"plan_markdown: even the plans' summaries are longer than {limit} characters")
    return without_values(fitting - 1)


def _find_plans(value: object, title: str) -> Iterator[tuple[str, Data]]:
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


def _comment(titled: Sequence[tuple[str, Data]], *, with_values: bool, most_changes: int | None) -> str:
    blocks = []
    for title, plan in titled:
        blocks.append(f"### {code(title) if title else 'Plan'}: {summary(plan['summary'], len(plan['settings']))}")
        changes = plan["changes"]
        sections = [(heading(change), change["fields"]) for change in changes[:most_changes]]
        if plan["settings"]:
            sections.append(("# settings", plan["settings"]))
        lines = []
        for first_line, fields in sections:
            lines.append(first_line)
            lines += [line for field in (fields if with_values else ()) for line in field_lines(field)]
        if lines:
            blocks.append(fenced(lines))
        if not with_values and (changes or lines):
            hidden = len(changes) - len(changes[:most_changes])
            blocks.append(f"Values{f' and {hidden} more changes' if hidden else ''} are left out for length.")
        blocks.append(f"Digest: {code(plan['digest'])}")
    return "\n\n".join(blocks or ["No plans."]) + "\n"


class FilterModule:
    def filters(self) -> dict[str, Callable[..., str]]:
        return {"plan_markdown": plan_markdown}
