# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads stack outputs, by running the module cfn_output_info on the controller."""

from __future__ import annotations

import contextvars
from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleLookupError
from ansible.plugins.lookup import LookupBase
from ansible.utils.display import Display

from ..plugin_utils import controller, run_secrets, task_args
from ..plugin_utils.core import without_omit
from ..plugin_utils.playbook_run import run
from ..plugin_utils.step import Courier

DOCUMENTATION = r"""
name: cfn_output
short_description: Read outputs of CloudFormation stacks
version_added: 0.2.0
description:
  - Returns the value of each output. A missing stack or output fails, and the message lists what there is.
  - In a check run it sees the stacks that earlier tasks planned, and gives a placeholder for a value that only
    the apply can tell.
  - It takes the connection options of M(gantry.deploy.cfn_output_info) as keywords, such as C(region) and
    C(profile). It reads the same environment variables, on the controller and in the keyword C(environment).
    Like any lookup, it does not see C(module_defaults).
author: [The Gantry project]
options:
  _terms:
    description: The outputs to read, each as C(stack.Key).
    type: list
    elements: str
    required: true
"""

EXAMPLES = r"""
- name: Give one stack the output of another
  gantry.deploy.cfn_stack:
    stack_name: workers
    template: stacks/workers.yml
    template_parameters:
      QueueUrl: "{{ lookup('gantry.deploy.cfn_output', 'jobs.QueueUrl', region='eu-west-1') }}"
"""

RETURN = r"""
_raw:
  description: The values, in the order of the terms.
  type: list
  elements: str
"""

MODULE = task_args.find_module("cfn_output_info")
# The keyword environment may itself use this lookup, which must then do without it.
_is_reading_environment = contextvars.ContextVar("is_reading_environment", default=False)


class LookupModule(LookupBase):
    def run(self, terms: list[object], variables: Mapping[str, Any] | None = None, **options: object) -> list[str]:
        variables = variables or {}
        args = task_args.as_json_data({**without_omit(options), "names": terms})
        courier = Courier(run_secrets.CONTROLLER, args, user="", check_mode=False, become=False)
        # A lookup sees what earlier tasks planned, and leaves no record.
        context = {"id": run.journal.id, "mode": "plan" if run.gate else "", "preview": True}
        args |= {
            "_ansible_module_name": MODULE.name,
            "_ansible_check_mode": bool(variables.get("ansible_check_mode")),
            "_gantry_environment": self.aws_environment(variables),
            "_gantry_run": {**context, **courier.context(), "shelf": str(run.journal.shelf("run"))},
        }
        result = courier.bring_back(controller.run(MODULE.binary, "-", args))
        for warning in result.get("warnings", []):
            Display().warning(warning)
            run.journal.warnings.add({"text": warning})
        if result.get("failed"):
            raise AnsibleLookupError(result["msg"])
        return list(result["outputs"])

    def aws_environment(self, variables: Mapping[str, Any]) -> dict[str, str]:
        """Returns what the keyword environment says about AWS, so that this reads the account that tasks deploy to."""
        if _is_reading_environment.get():
            return {}
        token = _is_reading_environment.set(True)
        try:
            layers = variables.get("environment") or []
            found: dict[str, str] = {}
            for written in layers if isinstance(layers, list) else [layers]:
                layer = self._templar.template(written) if isinstance(written, str) and "{" in written else written
                if isinstance(layer, Mapping):
                    aws = self._templar.template({name: layer[name] for name in layer if name[:4] == "AWS_"})
                    found |= {name: str(value) for name, value in without_omit(aws).items()}
            return found
        finally:
            _is_reading_environment.reset(token)
