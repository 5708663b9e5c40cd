# SPDX-License-Identifier: GPL-3.0-or-later
"""Marks a value as secret for the rest of the run, and for its whole plan."""

from __future__ import annotations

from collections.abc import Callable

from ..plugin_utils.core.versions import register_secrets
from ..plugin_utils.gate import gate
from ..plugin_utils.task_args import as_json_data


def secret(value: object) -> object:
    register_secrets(gate.ask("marked secret", **as_json_data({"value": value})) or ())
    return value


class FilterModule:
    def filters(self) -> dict[str, Callable[..., object]]:
        return {"secret": secret}
