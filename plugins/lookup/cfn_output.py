# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads stack outputs, by running the module cfn_output_info on the controller."""

from __future__ import annotations

import contextvars
import json
import os
import subprocess
from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleLookupError
from ansible.plugins.lookup import LookupBase
from ansible.utils.display import Display

from ..plugin_utils import binaries, playbook_run, scripts, task_args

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
        args = {
            **options,
            "names": terms,
            "_ansible_module_name": MODULE.name,
            "_ansible_check_mode": bool(variables.get("ansible_check_mode")),
            "_gantry_environment": self.aws_environment(variables),
            "_gantry_run": playbook_run.reader_context(variables),
        }
        result = run_module(json.dumps(task_args.as_json_data(args)).encode())
        for warning in result.get("warnings", []):
            Display().warning(warning)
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
                    found |= {name: str(self._templar.template(layer[name])) for name in layer if name[:4] == "AWS_"}
            return found
        finally:
            _is_reading_environment.reset(token)


def run_module(args: bytes) -> dict[str, Any]:
    """Runs the binary from the controller's cache, as the launcher does on a target."""
    cache = scripts.Cache(os.environ.get("GANTRY_CACHE_DIR", ""))
    result = run_script(cache.run(binaries.at_hand(MODULE.binary), "-"), args)
    if scripts.MISSING in result:
        binary = binaries.obtain(MODULE.binary, result[scripts.MISSING])
        result = run_script(cache.install(binary, None), binary.content())
        if not result.get("failed"):
            result = run_script(cache.run([binary], "-"), args)
    if scripts.MISSING in result:
        raise AnsibleLookupError(f"The binary was copied to the controller's cache but cannot run. {scripts.HINT}")
    return result


def run_script(script: str, stdin: bytes) -> dict[str, Any]:
    done = subprocess.run(["/bin/sh", "-c", script], input=stdin, capture_output=True, check=False)
    try:
        return dict(json.loads(done.stdout))
    except ValueError:
        raise AnsibleLookupError(f"{MODULE.name} gave no result: {done.stderr.decode(errors='replace')}") from None
