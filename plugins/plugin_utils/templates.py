# SPDX-License-Identifier: GPL-3.0-or-later
"""Renders the Jinja templates that an option names, which only the controller can do."""

from collections.abc import Mapping

from ansible.errors import AnsibleActionFail
from ansible.module_utils.parsing.convert_bool import boolean

from .core.action import CoreAction

FLAGS = ("trim_blocks", "lstrip_blocks")
TEXTS = ("variable_start_string", "variable_end_string", "block_start_string", "block_end_string")
# The result is parsed as YAML, to which line ends make no difference.
IGNORED = ("newline_sequence",)


def rendered(action: CoreAction, option: str, value: object) -> dict[str, list[object]]:
    """value is a path, a mapping with a path and Jinja's settings, or a list of those."""
    return {"rendered": [_render(action, option, item) for item in (value if isinstance(value, list) else [value])]}


def _render(action: CoreAction, option: str, item: object) -> object:
    settings = dict(item) if isinstance(item, Mapping) else {"path": item}
    path = settings.pop("path", None)
    if not isinstance(path, str) or not path:
        raise AnsibleActionFail(f"invalid option {option}: each template needs a path")
    if unknown := sorted(set(settings) - {*FLAGS, *TEXTS, *IGNORED}):
        raise AnsibleActionFail(f"invalid option {option}.{unknown[0]}: unknown option")
    given = {name: value for name, value in settings.items() if value is not None and name not in IGNORED}
    return action.render_file(path, {name: boolean(v) if name in FLAGS else str(v) for name, v in given.items()})
