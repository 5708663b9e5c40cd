# SPDX-License-Identifier: GPL-3.0-or-later
"""Runs every module of the collection, by a binary that stays on the target between tasks."""

from __future__ import annotations

import functools
import json
import os
import time
from collections.abc import Callable, Mapping
from typing import Any

from ansible.errors import AnsibleActionFail, AnsibleError
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.utils.display import Display

from ..plugin_utils import binaries, gate, scripts, task_args, templates
from ..plugin_utils.core import AnyTask, CoreAction, Result, require_support, without_omit
from ..plugin_utils.playbook_run import run
from ..plugin_utils.progress import Progress
from ..plugin_utils.step import Context, Courier, Step

display = Display()

# An interrupted module has 30 seconds to leave things in order, and its answer must then get back.
GRACE_SECONDS = 35


class ActionModule(CoreAction):
    """Holds no module logic: it delivers a binary and its arguments, and brings back the result."""

    _supports_check_mode = True
    _supports_async = True
    step: Step | None = None
    deadline: float | None = None

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> Result:
        require_support()
        # ansible-core 2.16 refuses async in check mode, and a playbook must be planned as it is applied.
        seconds, self._task.async_val = self._task.async_val, 0
        super().run(tmp, task_vars)
        self._task.async_val = 0 if self._task.check_mode and self._task.poll else seconds
        self.task_vars = task_vars or {}
        self.host = str(self.task_vars.get("inventory_hostname"))
        if self.targets_windows():
            raise AnsibleActionFail("gantry.deploy runs on Linux and macOS. Delegate this task to such a host.")
        self.module = task_args.find_module(self.module_name())
        self.cache = scripts.Cache(str(self.setting("cache_dir", "")))
        task_args.refuse_peer_defaults(self.module, self._task.args, self._task.module_defaults, self.render)

        self.join_run()

        decrypted: list[str] = []
        try:
            args = self.arguments(decrypted)
            check_mode, become = bool(self._task.check_mode), bool(self._connection.become)
            self.courier = Courier(
                self.machine(self.host), args, user=self.user(), check_mode=check_mode, become=become
            )
            if self._task.async_val:
                return self.start_job(args)
            # Ansible would abandon the module at the timeout. This way it stops itself, and says where things stand.
            self.deadline = self.extend_timeout(GRACE_SECONDS)
            module = functools.partial(self.run_module, args)
            return self.step.run(module, self.courier) if self.step else module({})
        finally:
            for path in decrypted:
                self._loader.cleanup_tmp_file(path)

    def join_run(self) -> None:
        """Makes the task a step of the run, if that checks, plans or applies a plan."""
        variables = {name: value for name, value in self.task_vars.items() if gate.is_ours(str(name))}
        try:
            gate.check_variables(variables)
            # A plan that is given as content is large, and the run has read it already.
            names = ["gantry_plan_out", *["gantry_approved"] * (not isinstance(run.gate.approved, Mapping))]
            run.admit([(name, self.render(variables[name])) for name in names if name in variables])
        except AnsibleError as error:
            raise AnsibleActionFail(error.message) from None
        # Without --check, other plays change things, so what a play in check mode predicts holds within it alone.
        if scope := "run" if run.is_check or run.gate else self.check_play():
            preview = bool(self._task.check_mode) and (self.is_preview() or (bool(run.gate) and not run.is_check))
            task = AnyTask(self._task, self.host)
            label = {"host": self.host, "task": task.name, "conditional": task.is_conditional(), "preview": preview}
            # Each retry has an action of its own, and the same task.
            self.step = self._task.gantry_step = getattr(self._task, "gantry_step", None) or Step(label, scope)

    def run_module(self, args: dict[str, Any], context: Context) -> Result:
        given = {**args, "_gantry_run": {**context, **self.courier.context(), "task_id": self.task_id()}}
        return self.courier.bring_back(self.once_installed(lambda: self.run_binary(given)))

    def start_job(self, args: dict[str, Any]) -> Result:
        """Nobody is there to see a missing binary or a record once the job has started, so this looks first."""
        context: Context = {}
        if self.step:
            module = functools.partial(self.run_module, args)
            first, context = self.step.run_ahead(module, self.courier, check_mode=bool(self._task.check_mode))
        else:
            first = self.once_installed(lambda: self.run_script(self.cache.probe(self.known_binaries())))
        if first.get("failed"):
            return first
        given = {**args, "_gantry_run": {**context, **self.courier.context(), "async": True}}
        script = self.cache.run(self.known_binaries(), '"$1"')
        return self.run_script_as_module(script, given, self.task_vars, as_job=True)

    def arguments(self, decrypted: list[str]) -> dict[str, Any]:
        args = without_omit(self._task.args)
        if self.connection_name() == "local":
            for option in self.module.controller_files:
                if option in args:
                    args[option] = task_args.map_paths(args[option], lambda path: self.readable_file(path, decrypted))
        for option in self.module.controller_templates:
            if args.get(option) is not None:
                args[option] = templates.rendered(self, option, args[option])
        environment = {name: str(value) for name, value in self.task_environment().items()}
        gate.check_environment_keyword(environment)
        args.update(
            _ansible_module_name=self.module.name,
            _ansible_check_mode=bool(self._task.check_mode),
            _ansible_diff=bool(self._task.diff),
            _ansible_no_log=bool(self._task.no_log),
            _ansible_verbosity=display.verbosity,
            _gantry_environment=environment,
        )
        return task_args.as_json_data(args)

    def readable_file(self, path: str, decrypted: list[str]) -> str:
        """Finds a file as `copy` would, and decrypts it if it is vaulted. The module reports a missing one."""
        found = self.find_file(path)
        if found is None:
            return path
        real = str(self._loader.get_real_file(found, decrypt=True))
        if real != found:
            if self._task.async_val:
                self._loader.cleanup_tmp_file(real)
                raise AnsibleActionFail(
                    f"{path} is vaulted, and an async job outlives its decrypted copy. "
                    f"Give its content instead: \"{{{{ lookup('file', '{path}') | from_yaml }}}}\"."
                )
            decrypted.append(real)
        return real

    def known_binaries(self) -> list[binaries.Binary]:
        return binaries.at_hand(self.module.binary)

    def once_installed(self, attempt: Callable[[], Result]) -> Result:
        """Makes the attempt, and makes it again after an upload if the target lacks the binary."""
        result = attempt()
        if scripts.MISSING not in result:
            return result
        self.install(binaries.obtain(self.module.binary, result[scripts.MISSING]))
        result = attempt()
        if scripts.MISSING in result:
            raise AnsibleActionFail(
                f"The module's binary was copied to the target but cannot run there. {scripts.HINT}"
            )
        return result

    def install(self, binary: binaries.Binary) -> None:
        display.vvv(f"Copying {binary.cached_name} to the target", host=self._play_context.remote_addr)
        if self.can_use_stdin():
            result = self.run_script(self.cache.install(binary, None), binary.content())
        else:
            result = self.run_script(self.cache.install(binary, self.upload(binary.content())))
        if result.get("failed"):
            raise AnsibleActionFail(result["msg"], result=result)

    def run_binary(self, args: dict[str, Any]) -> Result:
        wanted = boolean(self.setting("progress", True)) and not self._task.no_log and not run.is_preflight
        progress = Progress(self, self.cache, self.host_label(), wanted=wanted)
        args = {**args, "_gantry_progress_file": progress.file_name}
        if self.deadline:
            args["_gantry_timeout"] = {"seconds": int(self._task.timeout), "left": self.deadline - time.monotonic()}
        with progress.following():
            if self.can_use_stdin():
                result = self.run_script(self.cache.run(self.known_binaries(), "-"), json.dumps(args).encode())
            else:
                result = self.run_script_as_module(self.cache.run(self.known_binaries(), '"$1"'), args, self.task_vars)
        progress.show_rest(result.pop("_gantry_progress", []))
        return result

    def setting(self, name: str, default: object) -> object:
        """Reads gantry_<name> for the host that runs the module, or else GANTRY_<NAME> on the controller."""
        delegated: Mapping[str, Any] = self.task_vars.get("ansible_delegated_vars", {}).get(self._task.delegate_to, {})
        for variables in (delegated, self.task_vars):
            if f"gantry_{name}" in variables:
                return self.render(variables[f"gantry_{name}"])
        return os.environ.get(f"GANTRY_{name.upper()}") or default

    def host_label(self) -> str:
        return f"{self.host} -> {self._task.delegate_to}" if self._task.delegate_to else self.host
