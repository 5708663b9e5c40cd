# SPDX-License-Identifier: GPL-3.0-or-later
"""Sees each use of a lookup, and lets one such as `file` or `template` find a file that is not on the disk."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from ansible.plugins.lookup import LookupBase

from .private import need, need_fields, wrap

LOOKUP = "ansible.plugins.lookup:LookupBase"
need(f"{LOOKUP}.find_file_in_search_path", "myvars", "subdir", "needle")
need_fields(LOOKUP, "_loader")
LOAD = "ansible.plugins.loader:PluginLoader.get"
need(LOAD)

# It takes the lookup's full name, its terms and a function that runs it. It returns the values.
Around = Callable[[str, list[Any], Callable[[], list[Any]]], list[Any]]


def around_lookups(around: Around) -> None:
    def load(get: Callable[..., Any], *args: object, **kwargs: object) -> object:
        plugin = get(*args, **kwargs)
        if isinstance(plugin, LookupBase):
            run, name = plugin.run, str(plugin.ansible_name)
            plugin.run = lambda terms, *more, **options: around(
                name, terms, functools.partial(run, terms, *more, **options)
            )
        return plugin

    wrap(LOAD, load)


def before_file_lookups(find: Callable[[str, str], str | None]) -> None:
    """find takes the name and the playbook's folder. If it returns None, Ansible searches as always."""

    def around(
        search: Callable[..., str], lookup: LookupBase, myvars: object, subdir: str, needle: str, **more: object
    ) -> str:
        return find(str(needle), lookup._loader.get_basedir()) or search(lookup, myvars, subdir, needle, **more)

    wrap(f"{LOOKUP}.find_file_in_search_path", around)
