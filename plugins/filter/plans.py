# SPDX-License-Identifier: GPL-3.0-or-later
"""The collection's filters, which hand their input to the gate. Each is documented in the YAML file of its name."""

import json
from collections.abc import Callable

from ansible.errors import AnsibleFilterError
from jinja2 import Undefined

from ..plugin_utils.core.versions import accept_undefined, register_secrets
from ..plugin_utils.gate import gate
from ..plugin_utils.task_args import as_json_data


@accept_undefined
def known_after_apply(value: object, label: str) -> object:
    if isinstance(value, (dict, list)):
        raise AnsibleFilterError("known_after_apply takes a text or a number. Apply it to each value that differs.")
    text = None if isinstance(value, Undefined) else str(value)
    return gate.ask("known after apply", label=str(label), text=text) or value


def secret(value: object) -> object:
    register_secrets(gate.ask("marked secret", value=as_json_data(value)) or ())
    return value


def plan_markdown(plans: object, limit: int = 0) -> str:
    given = json.loads(plans) if isinstance(plans, str) and plans.lstrip().startswith("{") else as_json_data(plans)
    return str(gate.ask("comment", limit=int(limit), given=given))


class FilterModule:
    def filters(self) -> dict[str, Callable[..., object]]:
        return {"known_after_apply": known_after_apply, "secret": secret, "plan_markdown": plan_markdown}
