# SPDX-License-Identifier: GPL-3.0-or-later
"""What the launcher needs of ansible-core's private methods, the same on every supported version."""

from __future__ import annotations

import copy
import functools
import inspect
import itertools
import os
import re
import shlex
import signal
import sys
import time
from collections.abc import Callable
from typing import Any

from ansible import context
from ansible.errors import AnsibleActionFail, AnsibleError
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.plugins.action import ActionBase
from ansible.vars.clean import remove_internal_keys

from . import login

Result = dict[str, Any]

# ansible-core 2.19 brought serialization profiles, and replaced unsafe text with trusted text.
HAS_PROFILES = "profile" in inspect.signature(ActionBase._parse_returned_data).parameters
PROFILE = "legacy"
SHELL = "/bin/sh"
FORCED_TERMINAL = re.compile(r"(^|\s)-tt|-t\s+-t|requesttty[=\s]+force", re.IGNORECASE)

if HAS_PROFILES:
    from ansible.module_utils.common.json import Direction, get_module_decoder

    get_module_decoder(PROFILE, Direction.MODULE_TO_CONTROLLER)  # Loaded once here, rather than in every fork.


def at_end_of_run(finish: Callable[[bool], None]) -> None:
    """Has the main process call finish after its last recap, with whether every host got through.

    A collection's callback runs only where it is enabled, so this listens where callbacks are sent.
    """
    manager = getattr(sys.modules.get("ansible.executor.task_queue_manager"), "TaskQueueManager", None)
    if manager is None:  # As in ansible-doc, which runs no task.
        return
    send, recaps = manager.send_callback, itertools.count(1)
    named = context.CLIARGS.get("args")  # The playbooks, each of which has a recap, or an ad-hoc command's hosts.
    last_recap = len(named) if isinstance(named, tuple) else 1

    @functools.wraps(send)
    def send_and_listen(self: Any, event: str, *args: object, **kwargs: object) -> None:  # noqa: ANN401
        send(self, event, *args, **kwargs)
        if event != "v2_playbook_on_stats":
            return
        failed = any(self._stats.failures.values()) or any(self._stats.dark.values())
        if next(recaps) == last_recap:
            finish(not failed)

    manager.send_callback = send_and_listen


class CoreAction(ActionBase):
    """An action that runs shell scripts which answer as a module does."""

    _script: str

    def module_name(self) -> str:
        # On 2.16, resolved_action is None for ad-hoc commands and local_action.
        found = self._shared_loader_obj.module_loader.find_plugin_with_context(
            self._task.action, collection_list=self._task.collections
        )
        return str(found.resolved_fqcn or self._task.action).rpartition(".")[2]

    def is_preview(self) -> bool:
        """Whether the task, or a block or role around it, says check_mode: true itself."""
        scope = self._task
        while scope is not None:
            written = getattr(scope, "_ds", None)
            if isinstance(written, dict) and "check_mode" in written:
                follows_run = "ansible_check_mode" in str(written["check_mode"])
                return not follows_run and bool(boolean(self.render(written["check_mode"]), strict=False))
            scope = scope._parent
        return False

    def check_play(self) -> str:
        """Identifies the task's play if all of that runs in check mode, and is empty otherwise."""
        play = self._task.get_play()
        return str(play._uuid) if play.check_mode is True else ""

    def extend_timeout(self, seconds: int) -> float | None:
        """Puts off the alarm that ends a task at its timeout. Returns when it was due, by time.monotonic."""
        if not self._task.timeout:
            return None
        left, _ = signal.getitimer(signal.ITIMER_REAL)
        signal.setitimer(signal.ITIMER_REAL, left + seconds)
        return time.monotonic() + left

    def connection_name(self) -> str:
        return str(self._connection.transport).rpartition(".")[2]

    def targets_windows(self) -> bool:
        return bool(getattr(self._connection._shell, "_IS_WINDOWS", False))

    def render(self, value: object) -> object:
        return self._templar.template(value)

    def render_file(self, path: str, settings: dict[str, object]) -> object:
        """Finds, decrypts and renders a template as the module of that name does, with Jinja's settings."""
        found = str(self._find_needle("templates", path))
        content, _ = self._loader._get_file_contents(found)
        try:
            text = content.decode("utf-8-sig")
        except UnicodeError:
            raise AnsibleActionFail(f"The template {path} is not UTF-8 text. Save it as UTF-8.") from None
        folders = [*self._task.get_search_path(), self._loader.get_basedir()]
        searched = [os.path.dirname(found), *(os.path.join(f, sub) for f in folders for sub in ("templates", ""))]
        templar = self._templar.copy_with_new_env(searchpath=searched)
        if not HAS_PROFILES:
            return templar.template(text, escape_backslashes=False, overrides=settings, convert_data=False)
        from ansible.template import trust_as_template

        return templar.template(trust_as_template(text), escape_backslashes=False, overrides=settings)

    def task_environment(self) -> dict[str, object]:
        environment: dict[str, object] = {}
        self._compute_environment_string(environment)
        return environment

    def find_file(self, path: str) -> str | None:
        try:
            return str(self._find_needle("files", path))
        except AnsibleError:
            return None

    def can_use_stdin(self) -> bool:
        """Whether a command can be given input. The pipelining setting counts only where become may want a terminal."""
        connection = self._connection
        if not (self._is_pipelining_enabled("new") if connection.become else connection.has_pipelining):
            return False
        if self.connection_name() != "ssh":
            return True
        options = (connection.get_option(name) for name in ("ssh_args", "ssh_common_args", "ssh_extra_args"))
        return not FORCED_TERMINAL.search(" ".join(filter(None, options)))

    def upload(self, content: bytes) -> str:
        """Puts content in the task's temporary folder, where the become user can read it."""
        folder = self._connection._shell.tmpdir or self._make_tmp_path()
        path = str(self._connection._shell.join_path(folder, "upload"))
        self._transfer_data(path, content)
        self._fixup_perms2([folder, path], self._get_remote_user(), execute=True)
        return path

    def output_of(self, script: str, stdin: bytes | None = None) -> Result:
        """Runs the script in one command. What the login prints first is no part of the output."""
        script = login.marked(script)
        if self._connection.become:
            script = login.shielded(script)
        command = script if self._play_context.executable == SHELL else f"{SHELL} -c {shlex.quote(script)}"
        if stdin is None or self.connection_name() != "ssh":
            return self._low_level_execute_command(command, in_data=stdin)
        # ssh_config can force a terminal too, which would echo the input and never end it.
        extra_args = self._connection.get_option("ssh_extra_args")
        self._connection.set_option("ssh_extra_args", f"{extra_args or ''} -T")
        try:
            return self._low_level_execute_command(command, in_data=stdin)
        finally:
            self._connection.set_option("ssh_extra_args", extra_args)

    def _low_level_execute_command(self, *args: object, **kwargs: object) -> Result:
        output = dict(super()._low_level_execute_command(*args, **kwargs))
        output["stdout"] = login.without_banner(output["stdout"])
        return output

    def run_script(self, script: str, stdin: bytes | None = None) -> Result:
        """Runs the script in one command, and treats its output as Ansible treats a module's."""
        output = self.output_of(script, stdin)
        result: Result = self._parse_returned_data(output, *([PROFILE] if HAS_PROFILES else []))
        remove_internal_keys(result)
        for stream in ("stdout", "stderr"):
            if isinstance(result.get(stream), str):
                result[f"{stream}_lines"] = result[stream].splitlines()
        if HAS_PROFILES:
            return result
        from ansible.utils.unsafe_proxy import wrap_var

        return dict(wrap_var(result))

    def run_script_as_module(
        self, script: str, args: dict[str, Any], task_vars: dict[str, Any], *, as_job: bool = False
    ) -> Result:
        """Has Ansible run the script with a private args file as $1, and under async if it is a job."""
        self._script = login.marked(script)
        # Ansible would put the environment on the command line. It is in the args already.
        environment, self._task.environment = self._task.environment, []
        try:
            return dict(
                self._execute_module(
                    module_name=args["_ansible_module_name"],
                    module_args=dict(args),
                    task_vars=task_vars,
                    wrap_async=as_job,
                )
            )
        finally:
            self._task.environment = environment

    def _configure_module(self, module_name: str, module_args: dict[str, Any], task_vars: dict[str, Any]) -> object:
        if module_name.endswith("async_wrapper"):
            return super()._configure_module(module_name, module_args, task_vars)
        style, shebang = "non_native_want_json", f"#!{SHELL}"
        content, path = f"{shebang}\n{self._script}\n".encode(), f"{module_name}.sh"
        if not HAS_PROFILES:
            return style, shebang, content, path
        from ansible.executor.module_common import _BuiltModule

        return _BuiltModule(
            b_module_data=content, module_style=style, shebang=shebang, serialization_profile=PROFILE
        ), path

    def twin(self) -> CoreAction:
        """Returns a copy that another thread can run commands with. Options and become change with each command."""
        twin = copy.copy(self)
        twin._connection = copy.copy(self._connection)
        twin._connection._options = dict(self._connection._options)
        twin._connection.become = copy.copy(self._connection.become)
        return twin
