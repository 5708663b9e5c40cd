# SPDX-License-Identifier: GPL-3.0-or-later
"""Lets a plan hold a value that differs on each run."""

from __future__ import annotations

from collections.abc import Callable

from ansible.errors import AnsibleFilterError
from jinja2 import Undefined

from ..plugin_utils.core.versions import accept_undefined
from ..plugin_utils.gate import gate


@accept_undefined
def known_after_apply(value: object, label: str) -> object:
    if isinstance(value, (dict, list)):
        raise AnsibleFilterError("known_after_apply takes a text or a number. Apply it to each value that differs.")
    text = None if isinstance(value, Undefined) else str(value)
    return gate.ask("known after apply", label=str(label), text=text) or value


class FilterModule:
    def filters(self) -> dict[str, Callable[..., object]]:
        return {"known_after_apply": known_after_apply}
