# SPDX-License-Identifier: GPL-3.0-or-later
"""Marks a value as secret for the rest of the run, and for its whole plan."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping

from ..plugin_utils import run_secrets, task_args

DOCUMENTATION = r"""
name: secret
short_description: Mask a value in every plan of the run
version_added: 0.3.0
description:
  - Returns the value unchanged. From then on Gantry masks it in plans, diffs, messages and progress, also within a
    longer text and in base64. The plan file masks it in earlier tasks too.
  - A value from Ansible Vault, one that goes into a Secret or a NoEcho parameter, and one that is plainly a credential
    need no such mark.
author: [The Gantry project]
options:
  _input:
    description: A text or a number. Of a list or a mapping, each value is secret.
    type: raw
    required: true
"""

EXAMPLES = r"""
- name: Give the service its licence
  gantry.deploy.helm:
    name: web
    namespace: shop
    chart_ref: charts/web
    values:
      licence: "{{ lookup('env', 'LICENCE') | gantry.deploy.secret }}"
"""

RETURN = r"""
_value:
  description: The input.
  type: raw
"""


def secret(value: object) -> object:
    run_secrets.add({"value": text, "distinctive": True} for text in _texts(task_args.as_json_data({"": value})))
    return value


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, (Mapping, list)):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(item)
    elif value is not None and not isinstance(value, bool) and not str(value).startswith("(known after apply"):
        yield str(value)


class FilterModule:
    def filters(self) -> dict[str, Callable[..., object]]:
        return {"secret": secret}
