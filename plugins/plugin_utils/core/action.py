# SPDX-License-Identifier: GPL-3.0-or-later
"""Runs shell scripts on a task's target, through its connection and become settings."""

import copy
import os
import re
import shlex
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ansible.errors import AnsibleConnectionFailure

from .. import login
from . import versions
from .private import need, need_fields, need_methods, wrap
from .task import TaskAction
from .versions import Result

SHELL = "/bin/sh"
# The exit status of ssh when the fault is its own.
SSH_FAILURE = 255
FORCED_TERMINAL = re.compile(r"(^|\s)-tt|-t\s+-t|requesttty[=\s]+force", re.IGNORECASE)

ACTION = "ansible.plugins.action:ActionBase"
need(f"{ACTION}._configure_module", "module_name", "module_args", "task_vars")
need(f"{ACTION}._execute_module", "module_name", "module_args", "task_vars", "wrap_async")
need(f"{ACTION}._fixup_perms2", "execute")
need(f"{ACTION}._low_level_execute_command", "in_data")
need_methods(ACTION, "_get_remote_user", "_is_pipelining_enabled", "_make_tmp_path", "_transfer_data")
need_fields(ACTION, "_connection", "_play_context")
need_fields("ansible.plugins.connection:ConnectionBase", "_shell", "_options")
SSH = "ansible.plugins.connection.ssh:Connection"
need(f"{SSH}._build_command", "binary", "subsystem")
need(f"{SSH}.reset")


class Command(NamedTuple):
    """A program on the controller, with its arguments and its folder."""

    words: Sequence[str | bytes]
    folder: str
    # Another such program, which must succeed first.
    precondition: Sequence[str | bytes] = ()


class CoreAction(TaskAction):
    """An action that runs shell scripts which answer as a module does."""

    _script: str

    def connection_name(self) -> str:
        return str(self._connection.transport).rpartition(".")[2]

    def targets_windows(self) -> bool:
        return bool(getattr(self._connection._shell, "_IS_WINDOWS", False))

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

    def own_command(self, script: str) -> Command | None:
        """Returns what runs the script on the target without Ansible, or None if only Ansible knows the way."""
        connection = self._connection
        if connection.become or not self.can_use_stdin():
            return None
        if self.connection_name() == "local":
            return Command([SHELL, "-c", script], self._loader.get_basedir())
        if self.connection_name() != "ssh":
            return None
        program = connection.get_option("ssh_executable")
        has_password = self._play_context.password or any(map(connection.get_option, ("password", "pkcs11_provider")))
        if has_password or os.path.basename(program) != "ssh":
            return None
        connection.host = connection.get_option("host") or self._play_context.remote_addr
        program, *options = connection._build_command(program, "ssh")
        # It only joins a connection that Ansible has opened, so Ansible alone logs in and says why it cannot.
        return Command(
            [program, "-T", "-o", "BatchMode=yes", *options, connection.host, f"{SHELL} -c {shlex.quote(script)}"],
            os.getcwd(),
            precondition=[program, "-O", "check", *options, connection.host],
        )

    def result_of(self, output: Result) -> Result:
        """Treats what such a command has printed as Ansible treats a module's output."""
        if output["rc"] == SSH_FAILURE and self.connection_name() == "ssh":
            raise AnsibleConnectionFailure(f"The ssh connection was lost while the module ran: {output['stderr']}")
        return versions.module_result(self, output)

    def run_script(self, script: str, stdin: bytes | None = None) -> Result:
        """Runs the script in one command, and treats its output as Ansible treats a module's."""
        return versions.module_result(self, self.output_of(script, stdin))

    def run_script_as_module(
        self, script: str, args: dict[str, Any], task_vars: dict[str, Any], as_job: bool = False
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
            if as_job:  # The job has that temporary folder to itself, and removes it.
                self._connection._shell.tmpdir = None

    def _configure_module(self, module_name: str, module_args: dict[str, Any], task_vars: dict[str, Any]) -> object:
        if module_name.endswith("async_wrapper"):
            return super()._configure_module(module_name, module_args, task_vars)
        return versions.script_module(module_name, SHELL, self._script)

    def twin(self) -> "CoreAction":
        """Returns a copy that another thread can run commands with. Options and become change with each command."""
        twin = copy.copy(self)
        twin._connection = copy.copy(self._connection)
        twin._connection._options = dict(self._connection._options)
        twin._connection.become = copy.copy(self._connection.become)
        return twin


def at_other_commands(notice: Callable[[], None]) -> None:
    """Calls notice before and after each command of another collection's action, and each reset of a connection."""

    def around(proceed: Callable[..., object], owner: object, *args: object, **kwargs: object) -> object:
        if isinstance(owner, TaskAction):
            return proceed(owner, *args, **kwargs)
        notice()
        try:
            return proceed(owner, *args, **kwargs)
        finally:
            notice()

    wrap(f"{ACTION}._low_level_execute_command", around)
    wrap(f"{SSH}.reset", around)
