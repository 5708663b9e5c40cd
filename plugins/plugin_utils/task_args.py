# SPDX-License-Identifier: GPL-3.0-or-later
"""Prepares a task's arguments on the controller."""

from __future__ import annotations

import datetime
import json
import os
from collections.abc import Callable, Mapping, Sequence, Set
from typing import Any, NamedTuple

from ansible.errors import AnsibleActionFail, AnsibleError

# For each of our groups: the peers' groups, and the collections that hold their modules.
PEER_GROUPS = {
    "aws": ("ansible.builtin.aws", "amazon.aws.aws", "community.aws.aws"),
    "helm": ("ansible.builtin.helm", "kubernetes.core.helm", "community.kubernetes.helm"),
    "k8s": ("ansible.builtin.k8s", "kubernetes.core.k8s", "community.kubernetes.k8s"),
}
PEER_COLLECTIONS = ("amazon.aws", "community.aws", "kubernetes.core")


class Module(NamedTuple):
    """A module's entry in catalog.json, which is generated from the Go source."""

    name: str
    binary: str
    group: str
    aliases: list[str]
    controller_files: list[str]
    controller_templates: list[str]
    spellings: dict[str, str]


with open(os.path.join(os.path.dirname(__file__), "catalog.json"), encoding="utf-8") as file:
    CATALOG = {name: Module(name, **entry) for name, entry in json.load(file).items()}


def find_module(name: str) -> Module:
    if name not in CATALOG:
        raise AnsibleActionFail(f"gantry.deploy has no module {name}. It has {', '.join(CATALOG)}.")
    return CATALOG[name]


def refuse_peer_defaults(
    module: Module,
    args: Mapping[str, object],
    module_defaults: Sequence[Mapping[str, object]] | None,
    render: Callable[[object], object],
) -> None:
    """Fails if defaults meant for a peer would be lost, which could send a deploy to the wrong place."""
    ours = {f"group/{peer}": f"group/gantry.deploy.{module.group}" for peer in PEER_GROUPS.get(module.group, ())}
    for name in (module.name, *module.aliases):
        ours.update({f"{peer}.{name}": f"gantry.deploy.{module.name}" for peer in PEER_COLLECTIONS})
    given = {module.spellings.get(spelling) for spelling in args}

    in_scope = {key: defaults for layer in module_defaults or () for key, defaults in layer.items() if key in ours}
    for key, defaults in in_scope.items():
        lost = sorted(
            spelling
            for spelling in _options_set_by(defaults, render)
            if spelling in module.spellings and module.spellings[spelling] not in given
        )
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
    if not isinstance(defaults, Mapping):
        return []
    return [key for key, value in defaults.items() if value is not None]


def map_paths(value: object, change: Callable[[str], str]) -> object:
    """Applies change to a path, to paths joined with colons, or to a list of them. Other values pass."""
    if isinstance(value, list):
        return [map_paths(item, change) for item in value]
    if isinstance(value, str) and "\n" not in value and not value.startswith("{"):
        return os.pathsep.join(change(path) if path else path for path in value.split(os.pathsep))
    return value


def as_json_data(args: dict[str, Any]) -> dict[str, Any]:
    """Returns the arguments in JSON's types, whichever version of Ansible made them."""
    return {name: _plain(value, name) for name, value in args.items()}


def _plain(value: object, path: str) -> object:
    if isinstance(value, float) and value - value != 0:
        raise AnsibleActionFail(
            f"invalid option {path}: {value} is not a number that JSON has; quote it to make it text"
        )
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    if isinstance(value, Mapping):
        return {_plain(key, path): _plain(item, f"{path}.{key}") for key, item in value.items()}
    if isinstance(value, (list, tuple, Set)):
        return [_plain(item, f"{path}[{index}]") for index, item in enumerate(value)]
    return str(value)  # A vaulted value, which this decrypts.
