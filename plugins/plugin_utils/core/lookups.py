# SPDX-License-Identifier: GPL-3.0-or-later
"""Lets a lookup such as `file` or `template` find a file that is not on the disk."""

from __future__ import annotations

from collections.abc import Callable

from ansible.plugins.lookup import LookupBase

from .private import need, need_fields, wrap

LOOKUP = "ansible.plugins.lookup:LookupBase"
need(f"{LOOKUP}.find_file_in_search_path", "myvars", "subdir", "needle")
need_fields(LOOKUP, "_loader")


def before_file_lookups(find: Callable[[str, str], str | None]) -> None:
    """find takes the name and the playbook's folder. If it returns None, Ansible searches as always."""

    def around(
        search: Callable[..., str], lookup: LookupBase, myvars: object, subdir: str, needle: str, **more: object
    ) -> str:
        return find(str(needle), lookup._loader.get_basedir()) or search(lookup, myvars, subdir, needle, **more)

    wrap(f"{LOOKUP}.find_file_in_search_path", around)
