# SPDX-License-Identifier: GPL-3.0-or-later
"""Turns plans into a pull request comment."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping, Sequence

from ansible.errors import AnsibleFilterError

from ..plugin_utils import controller, plan_file, task_args

# What fits a comment on GitHub.
COMMENT_LIMIT = 65000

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
      - Or the content of a plan file of any format, as text or as data. That gives what C(plan.md) holds.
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
    given = task_args.as_json_data({"plans": plans})["plans"]
    if isinstance(given, str) and given.lstrip().startswith("{"):
        given = json.loads(given)
    if isinstance(given, Mapping) and given.get("kind") == plan_file.KIND:
        if given.get("format") not in range(1, plan_file.FORMAT + 1):
            raise AnsibleFilterError(f"plan_markdown: this version cannot read format {given.get('format')!a}")
        request: dict[str, object] = {"plan": given}
    else:
        request = {"results": [{"title": title, "plan": plan} for title, plan in _find_plans(given, "")]}
    return str(controller.ask("comment", limit=int(limit), **request)["comment"])


def _find_plans(value: object, title: str) -> Iterator[tuple[str, object]]:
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


class FilterModule:
    def filters(self) -> dict[str, Callable[..., str]]:
        return {"plan_markdown": plan_markdown}
