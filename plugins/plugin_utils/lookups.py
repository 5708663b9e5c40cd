# SPDX-License-Identifier: GPL-3.0-or-later
"""The base of Gantry's lookups, each of which runs a module on the controller."""

import contextvars
import json
import os
from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleLookupError
from ansible.plugins.lookup import LookupBase
from ansible.utils.display import Display

from . import binaries, controller, launch, marks, residents, task_args
from .core.action import SHELL, Command
from .core.omit import without_omit
from .core.versions import Result
from .gate import gate
from .reading import need

# The keyword environment may itself use a lookup, which must then do without it.
_is_reading_environment = contextvars.ContextVar("is_reading_environment", default=False)


class ModuleLookup(LookupBase):
    binary: str
    module: str
    # The key of the module's result that has the values.
    key = "values"
    # The beginnings of the names under the keyword environment that say where tasks deploy to.
    login_variables: tuple[str, ...] = ()
    # The options that name files.
    paths: tuple[str, ...] = ()

    def look_up(self, options: Mapping[str, object], variables: Mapping[str, Any] | None) -> list[Any]:
        result = self._run_module(options, variables or {})
        for warning in result.get("warnings", []):
            Display().warning(warning)
            gate.tell("warning", text=warning)
        if result.get("failed"):
            raise AnsibleLookupError(result["msg"])
        if result.get("gantry_unknown"):
            unknown = [gate.ask("unknown values", text=str(self.ansible_name))]
            need(unknown)
            return unknown
        return list(result[self.key])

    def _run_module(self, options: Mapping[str, object], variables: Mapping[str, Any]) -> Result:
        is_check = bool(variables.get("ansible_check_mode"))
        args = task_args.as_json_data(without_omit(dict(options)))
        for option in self.paths:
            # A plan keeps the files of a folder whose name is not known yet under the playbook's folder.
            if isinstance(args.get(option), str) and marks.placeholders_in(args[option]):
                args[option] = os.path.join(self._loader.get_basedir(), args[option])
        args |= {"_ansible_module_name": self.module, "_ansible_check_mode": is_check}
        args["_gantry_environment"] = self._login_environment(variables)
        # As a preview, it sees what earlier tasks planned and leaves no trace.
        about = {"machine": "localhost", "near": True, "check": is_check, "preview": True}
        return launch.under_gate(args, self._start, **about)

    def _start(self, args: dict[str, Any], _launched: object) -> Result:
        command = Command([SHELL, "-c", controller.cache().reside(binaries.at_hand(self.binary))], os.getcwd())
        with residents.borrowed(command, args) as resident:
            if not resident:
                return controller.run_module(self.binary, args)
            output = resident.exchange(json.dumps(args), show=lambda _: None)
        return controller.result_of(output["stdout"], output["stderr"])

    def _login_environment(self, variables: Mapping[str, Any]) -> dict[str, str]:
        if _is_reading_environment.get() or not self.login_variables:
            return {}
        token = _is_reading_environment.set(True)
        try:
            layers = variables.get("environment") or []
            found: dict[str, str] = {}
            for written in layers if isinstance(layers, list) else [layers]:
                layer = self._templar.template(written) if isinstance(written, str) and "{" in written else written
                if isinstance(layer, Mapping):
                    names = [name for name in layer if name.startswith(self.login_variables)]
                    login = self._templar.template({name: layer[name] for name in names})
                    found |= {name: str(value) for name, value in without_omit(login).items()}
            return found
        finally:
            _is_reading_environment.reset(token)
