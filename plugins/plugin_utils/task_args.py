# SPDX-License-Identifier: GPL-3.0-or-later
"""Prepares a task's arguments on the controller."""

import datetime
import json
import os
from collections.abc import Callable, Mapping, Set
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from ansible.errors import AnsibleActionFail, AnsibleError

# catalog.json is generated from the Go source.
_CATALOG = json.loads(Path(__file__).with_name("catalog.json").read_bytes())


def find_module(name: str) -> SimpleNamespace:
    if name not in _CATALOG:
        raise AnsibleActionFail(f"gantry.deploy has no module {name}. It has {', '.join(_CATALOG)}.")
    return SimpleNamespace(name=name, **_CATALOG[name])


def refuse_peer_defaults(module: SimpleNamespace, task: Any, render: Callable[[object], object]) -> None:  # noqa: ANN401
    """Fails if module_defaults meant for a peer would be lost, which could send a deploy to the wrong place."""
    ours, given = module.peer_defaults, {None, *map(module.spellings.get, task.args)}
    in_scope = {key: defaults for layer in task.module_defaults or () for key, defaults in layer.items() if key in ours}
    for key, defaults in in_scope.items():
        lost = sorted(name for name in _options_set_by(defaults, render) if module.spellings.get(name) not in given)
        if lost:
            raise AnsibleActionFail(
                f"module_defaults sets {', '.join(lost)} under {key.replace('ansible.builtin.', '')}, which does not "
                f"reach gantry.deploy.{module.name}, so the task could deploy to the wrong place. "
                f"Add the same defaults under {ours[key]}."
            )


def _options_set_by(defaults: object, render: Callable[[object], object]) -> list[str]:
    try:
        defaults = render(defaults)
    except AnsibleError:
        if not isinstance(defaults, Mapping):
            raise
    return [key for key, value in defaults.items() if value is not None] if isinstance(defaults, Mapping) else []


def map_paths(value: object, change: Callable[[str], str]) -> object:
    """Applies change to a path, to paths joined with colons, or to a list of them. Other values pass."""
    if isinstance(value, list):
        return [map_paths(item, change) for item in value]
    if isinstance(value, str) and "\n" not in value and not value.startswith("{"):
        return os.pathsep.join(change(path) if path else path for path in value.split(os.pathsep))
    return value


def as_json_data(value: object, path: str = "") -> Any:  # noqa: ANN401
    """Returns arguments in JSON's types, whichever version of Ansible made them."""
    if isinstance(value, float) and value - value != 0:
        raise AnsibleActionFail(
            f"invalid option {path[1:]}: {value} is not a number that JSON has; quote it to make it text"
        )
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    if isinstance(value, Mapping):
        return {as_json_data(key, path): as_json_data(item, f"{path}.{key}") for key, item in value.items()}
    if isinstance(value, (list, tuple, Set)):
        return [as_json_data(item, f"{path}[{index}]") for index, item in enumerate(value)]
    return str(value)  # A vaulted value, which this decrypts.
