# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads stack outputs, by running the module cfn_output_info on the controller."""

import contextvars
from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleLookupError
from ansible.plugins.lookup import LookupBase
from ansible.utils.display import Display

from ..plugin_utils import controller, launch, task_args
from ..plugin_utils.core.omit import without_omit
from ..plugin_utils.gate import gate

MODULE = task_args.find_module("cfn_output_info")
# The keyword environment may itself use this lookup, which must then do without it.
_is_reading_environment = contextvars.ContextVar("is_reading_environment", default=False)


class LookupModule(LookupBase):
    def run(self, terms: list[object], variables: Mapping[str, Any] | None = None, **options: object) -> list[str]:
        variables = variables or {}
        args = task_args.as_json_data({**without_omit(options), "names": terms})
        is_check = bool(variables.get("ansible_check_mode"))
        args |= {"_ansible_module_name": MODULE.name, "_ansible_check_mode": is_check}
        args["_gantry_environment"] = self.aws_environment(variables)
        # As a preview, it sees what earlier tasks planned and leaves no trace.
        about = {"machine": "localhost", "near": True, "check": is_check, "preview": True}
        result = launch.under_gate(args, lambda given, _: controller.run_module(MODULE.binary, given), **about)
        for warning in result.get("warnings", []):
            Display().warning(warning)
            gate.tell("warning", text=warning)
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
