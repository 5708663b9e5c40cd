# SPDX-License-Identifier: GPL-3.0-or-later
"""Runs every module of the collection, by a binary that stays on the target between tasks."""

from __future__ import annotations

import functools
import time
from typing import Any

from ansible.errors import AnsibleActionFail, AnsibleError
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.utils.display import Display

from ..plugin_utils import gate, task_args, templates
from ..plugin_utils.core import AnyTask, Result, require_support, without_omit
from ..plugin_utils.delivery import BinaryAction
from ..plugin_utils.playbook_run import run
from ..plugin_utils.progress import Progress
from ..plugin_utils.step import Context, Courier, Step

display = Display()

# An interrupted module has 30 seconds to leave things in order, and its answer must then get back.
GRACE_SECONDS = 35


class ActionModule(BinaryAction):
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
        if self.targets_windows():
            raise AnsibleActionFail("gantry.deploy runs on Linux and macOS. Delegate this task to such a host.")
        self.module = task_args.find_module(self.module_name())
        self.prepare(self.module.binary, task_vars or {})
        self.host = str(self.task_vars.get("inventory_hostname"))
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
            self.remove_decrypted(decrypted)

    def join_run(self) -> None:
        """Makes the task a step of the run, if that checks, plans or applies a plan."""
        try:
            gate.check_variables(map(str, self.task_vars))
            run.check_settings(self.task_vars, self.render)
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

    def run_binary(self, args: dict[str, Any]) -> Result:
        wanted = boolean(self.setting("progress", True)) and not self._task.no_log and not run.is_preflight
        progress = Progress(self, self.cache, self.host_label(), wanted=wanted)
        args = {**args, "_gantry_progress_file": progress.file_name}
        if self.deadline:
            args["_gantry_timeout"] = {"seconds": int(self._task.timeout), "left": self.deadline - time.monotonic()}
        with progress.following():
            result = self.call_binary(args)
        progress.show_rest(result.pop("_gantry_progress", []))
        return result

    def host_label(self) -> str:
        return f"{self.host} -> {self._task.delegate_to}" if self._task.delegate_to else self.host
