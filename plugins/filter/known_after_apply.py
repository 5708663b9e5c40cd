# SPDX-License-Identifier: GPL-3.0-or-later
"""Lets a plan hold a value that differs on each run."""

from __future__ import annotations

from collections.abc import Callable

from ansible.errors import AnsibleFilterError
from jinja2 import Undefined

from ..plugin_utils import unknowns
from ..plugin_utils.core import accept_undefined

DOCUMENTATION = r"""
name: known_after_apply
short_description: Plan with a placeholder for a value that differs on each run
version_added: 0.3.0
description:
  - While a playbook's plan is made, returns the placeholder C((known after apply: <label>)). In any other run it
    returns the value.
  - The apply accepts, in that placeholder's place, whatever this filter returned under the same label.
  - It is for a generated password, a time, or the output of a command that check mode skips.
author: [The Gantry project]
positional: label
options:
  _input:
    description: A text or a number. In check mode it may be undefined.
    type: raw
    required: true
  label:
    description: What the reviewer reads in the value's place.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Restart the pods
  gantry.deploy.k8s:
    state: patched
    kind: Deployment
    namespace: shop
    name: web
    definition:
      spec:
        template:
          metadata:
            annotations:
              restartedAt: "{{ now(utc=true).isoformat() | gantry.deploy.known_after_apply('the time') }}"
"""

RETURN = r"""
_value:
  description: The placeholder or the input.
  type: raw
"""


@accept_undefined
def known_after_apply(value: object, label: str) -> object:
    if isinstance(value, (dict, list)):
        raise AnsibleFilterError("known_after_apply takes a text or a number. Apply it to each value that differs.")
    return unknowns.known_after_apply(value, str(label), is_defined=not isinstance(value, Undefined))


class FilterModule:
    def filters(self) -> dict[str, Callable[..., object]]:
        return {"known_after_apply": known_after_apply}
