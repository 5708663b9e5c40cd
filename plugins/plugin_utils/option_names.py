# SPDX-License-Identifier: GPL-3.0-or-later
"""Lets ansible-lint check the names of a task's options. No task runs this: the binaries check their own."""

import functools
import importlib
import json
import sys
from typing import Any

from ansible.module_utils import basic
from ansible.module_utils.common.yaml import yaml_load

Option = dict[str, Any]


def check(module: str) -> None:
    """Values are left alone, since the linter sees them before Jinja and module_defaults do."""
    page = importlib.import_module(f"ansible_collections.gantry.deploy.plugins.modules.{module}")
    basic.AnsibleModule(
        {
            name: {"type": functools.partial(_with_known_keys, name, option), "aliases": option.get("aliases", [])}
            for name, option in yaml_load(page.DOCUMENTATION)["options"].items()
        }
    )


def _with_known_keys(path: str, option: Option, value: object) -> object:
    if isinstance(value, list):
        for element in value:
            _with_known_keys(path, option, element)
    elif isinstance(value, dict) and (keys := option.get("suboptions")):
        known = {_folded(spelling): o for name, o in keys.items() for spelling in (name, *o.get("aliases", []))}
        for key, inner in value.items():
            if _folded(key) in known:
                _with_known_keys(f"{path}.{key}", known[_folded(key)], inner)
            elif "{{" not in key:
                # Ansible would word an exception as a wrong type, which the linter cannot report for a list.
                print(json.dumps({"msg": f"Unsupported key in {path}: {key}. Supported keys: {', '.join(keys)}."}))
                sys.exit(1)
    return value


def _folded(key: str) -> str:
    """Nested keys are taken in snake_case and in camelCase."""
    return key.replace("_", "").lower()
