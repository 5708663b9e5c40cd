# SPDX-License-Identifier: GPL-3.0-or-later
"""Keeps the facts of a run that only checks out of a persistent fact cache."""

from typing import Any

from . import versions
from .private import need_fields

need_fields("ansible.vars.manager:VariableManager", "_fact_cache")


class _Overlay:
    """A cache plugin that reads through to another, and keeps its own writes in memory."""

    def __init__(self, stored: Any) -> None:  # noqa: ANN401
        self._stored = stored
        # The facts of each host that has been written, or None for one whose facts were cleared.
        self._written: dict[str, object] = {}

    def contains(self, host: str) -> bool:
        return self._written[host] is not None if host in self._written else bool(self._stored.contains(host))

    def get(self, host: str) -> object:
        facts = self._written[host] if host in self._written else self._stored.get(host)
        if facts is None:
            raise KeyError(host)
        return facts

    def set(self, host: str, facts: object) -> None:
        self._written[host] = facts

    def delete(self, host: str) -> None:
        self._written[host] = None

    def keys(self) -> list[str]:
        return list(filter(self.contains, {*self._stored.keys(), *self._written}))


def keep_facts_in_memory(manager: Any) -> None:  # noqa: ANN401
    holder, name = versions.fact_cache_plugin(manager.get_variable_manager())
    setattr(holder, name, _Overlay(getattr(holder, name)))
