# SPDX-License-Identifier: GPL-3.0-or-later
"""Runs every module of the collection, by a binary that stays on the target between tasks."""

from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.utils.display import Display

from ..plugin_utils import launch, task_args, templates
from ..plugin_utils.core import undo
from ..plugin_utils.core.every_task import AnyTask
from ..plugin_utils.core.omit import without_omit
from ..plugin_utils.core.private import require_support
from ..plugin_utils.core.versions import Result
from ..plugin_utils.gate import gate
from ..plugin_utils.playbook_run import run

# An interrupted module has 30 seconds to leave things in order, and its answer must then get back.
GRACE_SECONDS = 35


class ActionModule(launch.GatedAction):
    """Holds no module logic: it delivers a binary and its arguments, and brings back the result."""

    _supports_check_mode = True
    _supports_async = True

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> Result:
        require_support()
        # ansible-core 2.16 refuses async in check mode, and a playbook must be planned as it is applied.
        seconds, self._task.async_val = self._task.async_val, 0
        super().run(tmp, task_vars)
        self._task.async_val = 0 if self._task.check_mode and self._task.poll else seconds
        if self.targets_windows():
            raise AnsibleActionFail("gantry.deploy runs on Linux and macOS. Delegate this task to such a host.")
        self.host = str((task_vars or {}).get("inventory_hostname"))
        task = AnyTask(self._task, self.host)
        self.module = task_args.find_module(task.module.rpartition(".")[2])
        self.prepare(self.module.binary, task_vars or {})
        task_args.refuse_peer_defaults(self.module, self._task, self.render)
        run.check_settings(self.task_vars, self.render, ours=True)
        about = task.keywords() | self.whereabouts(self.host)
        about |= {"preview": bool(self._task.check_mode) and self.is_preview(), "job": bool(self._task.async_val)}
        # Each retry has an action of its own, and the same task.
        about |= {"play": self.check_play(), "step": getattr(self._task, "gantry_step", 0)}
        if run.is_undoing:
            return launch.under_gate({**gate.ask("undo arguments"), **self.flags()}, self.start, **about)
        if run.opened.get("keeps_routes"):
            about["connection"] = self.route()
        with self.readable_files(without_omit(self._task.args), self.module.controller_files) as args:
            return launch.under_gate(self.arguments(args), self.start, **about)

    def route(self) -> object:
        """Returns what an undo of this task needs in order to run on the same machine, as the same user."""
        variables = undo.connection_variables(self._connection)
        variables |= {
            "gantry_cache_dir": self.setting("cache_dir", ""),
            "gantry_progress": self.setting("progress", True),
        }
        is_remote = self._task.delegate_to and self.connection_name() != "local"
        return task_args.as_json_data(
            {"host": self._task.delegate_to if is_remote else self.host, "variables": variables}
        )

    def start(self, args: dict[str, Any], launched: dict[str, Any]) -> Result:
        self._task.gantry_step = launched["step"]
        if self._task.async_val:
            return self.see_off(self.start_job(args), launched["relay"])
        wanted = boolean(self.setting("progress", True)) and not self._task.no_log and not run.is_preflight
        label = f"{self.host} -> {self._task.delegate_to}" if self._task.delegate_to else self.host
        # Ansible would abandon the module at the timeout. This way it stops itself, and says where things stand.
        if left := self.extend_timeout(GRACE_SECONDS):
            args["_gantry_timeout"] = {"seconds": int(self._task.timeout), "left": left}
        return self.converse(args, launched, progress_label=label if wanted else "")

    def see_off(self, job: Result, relay: str) -> Result:
        """Stays with a job that may have questions, until the gate has admitted it or it has ended."""
        if job.get("failed") or not relay:
            return job
        said = self.relay(self.resume(relay, ""), relay)
        self.cleanup(force=True)
        return said if said.get("failed") else {**job, "_gantry_report": said.get("_gantry_report", "")}

    def arguments(self, args: dict[str, Any]) -> dict[str, Any]:
        for option in self.module.controller_templates:
            if args.get(option) is not None:
                args[option] = templates.rendered(self, option, args[option])
        environment = {name: str(value) for name, value in self.task_environment().items()}
        if self.connection_name() == "local":
            args["_gantry_search_path"] = [*self._task.get_search_path(), self._loader.get_basedir()]
        return dict(task_args.as_json_data({**args, **self.flags(), "_gantry_environment": environment}))

    def flags(self) -> dict[str, object]:
        return {
            "_ansible_module_name": self.module.name,
            "_ansible_check_mode": bool(self._task.check_mode),
            "_ansible_diff": bool(self._task.diff),
            "_ansible_no_log": bool(self._task.no_log),
            "_ansible_verbosity": Display().verbosity,
        }
