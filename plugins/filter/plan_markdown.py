# SPDX-License-Identifier: GPL-3.0-or-later
"""Turns plans into a pull request comment."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping, Sequence

from ansible.errors import AnsibleFilterError

from ..plugin_utils import task_args
from ..plugin_utils.gate import gate

# What fits a comment on GitHub.
COMMENT_LIMIT = 65000


def plan_markdown(plans: object, limit: int = COMMENT_LIMIT) -> str:
    given = task_args.as_json_data({"plans": plans})["plans"]
    if isinstance(given, str) and given.lstrip().startswith("{"):
        given = json.loads(given)
    if isinstance(given, Mapping) and given.get("kind") == "gantry.deploy plan":
        return str(gate.ask("comment", limit=int(limit), file=given))
    results = [{"title": title, "plan": plan} for title, plan in _find_plans(given, "")]
    return str(gate.ask("comment", limit=int(limit), results=results))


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
