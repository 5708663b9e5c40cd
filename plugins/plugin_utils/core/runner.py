# SPDX-License-Identifier: GPL-3.0-or-later
"""Follows a run in Ansible's main process.

A collection's callback runs only where it is enabled, so this listens where callbacks are sent.
"""

import contextlib
import functools
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Protocol

from ansible import context
from ansible.errors import AnsibleError
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.parsing.vault import is_encrypted_file
from ansible.template import Templar

from . import failed_task
from .command_line import named_playbooks
from .private import need, need_fields, need_methods, offered, wrap

MANAGER = "ansible.executor.task_queue_manager:TaskQueueManager"
START, RECAP = "v2_playbook_on_start", "v2_playbook_on_stats"

need("ansible.executor.stats:AggregateStats.set_custom_stats")
need("ansible.vars.manager:VariableManager.get_vars", "play", "host")
need_methods(MANAGER, "send_callback", "get_variable_manager", "cleanup")
need_fields(MANAGER, "_stats", "_failed_hosts", "_unreachable_hosts")
need_fields("ansible.executor.stats:AggregateStats", "failures", "dark", "processed")
need_fields("ansible.parsing.dataloader:DataLoader", "_FILE_CACHE")
need_fields("ansible.playbook:Playbook", "_basedir")


class Runner:
    """The running ansible or ansible-playbook program."""

    def __init__(self, manager: Any, playbook: Any) -> None:  # noqa: ANN401
        self.manager, self._playbook = manager, playbook
        self._loader, self._inventory = manager.get_loader(), manager.get_inventory()
        # Whether tasks may have run before Gantry was loaded.
        self.is_late = playbook is None or bool(manager._stats.processed)
        self.playbooks = named_playbooks()

    def has_succeeded(self) -> bool:
        stats = self.manager._stats
        return not any(stats.failures.values()) and not any(stats.dark.values())

    def has_lost_hosts(self) -> bool:
        """Tells whether Ansible will exit with a failure. Unlike the recap, it heeds `meta: clear_host_errors`."""
        return bool(self.manager._failed_hosts or self.manager._unreachable_hosts)

    def set_stat(self, name: str, value: object) -> None:
        """Does what the module set_stats does, from which AWX makes a job's artifacts."""
        self.manager._stats.set_custom_stats(name, value)

    def limited_hosts(self) -> list[str] | None:
        """Returns the hosts that --limit leaves, or None without that flag."""
        return [host.name for host in self._hosts()] if context.CLIARGS.get("subset") else None

    def _hosts(self) -> list[Any]:
        return [*self._inventory.get_hosts("all"), *self._inventory.get_hosts("localhost")]

    def variables(self, is_wanted: Callable[[str], bool]) -> Iterator[dict[str, object]]:
        """Yields the wanted variables that can be told before any task has run, once for each place that has them.

        Each has a name, and a value or else the error that kept it from being rendered there.
        """
        for variables in self._variable_sets():
            for name in filter(is_wanted, map(str, variables)):
                try:
                    yield {"name": name, "value": Templar(self._loader, variables).template(variables[name])}
                except AnsibleError as error:
                    yield {"name": name, "error": error.message}

    def _variable_sets(self) -> Iterator[Mapping[str, object]]:
        manager, basedir = self.manager.get_variable_manager(), self._loader.get_basedir()
        if self._playbook:
            self._loader.set_basedir(self._playbook._basedir)
        try:
            for host in self._hosts():
                with contextlib.suppress(AnsibleError):
                    yield manager.get_vars(host=host, include_hostvars=False)
            for play in self._plays():
                with contextlib.suppress(AnsibleError):
                    variables = manager.get_vars(play=play, include_hostvars=False)
                    # A play's variables, and the names of its vars_files, may need those of a host.
                    with contextlib.suppress(AnsibleError):
                        pattern = Templar(self._loader, variables).template(play.hosts)
                        for host in self._existing_hosts(pattern)[:1]:
                            variables = manager.get_vars(play=play, host=host)
                    yield variables
                    for own in _own_vars(play.pre_tasks + play.tasks + play.post_tasks):
                        yield {**variables, **own}
        finally:
            self._loader.set_basedir(basedir)

    def _existing_hosts(self, pattern: object) -> list[Any]:
        """Does not warn of a pattern that matches nothing, as it may until add_host or group_by has run."""
        try:
            with wrap("ansible.utils.display:Display.warning", lambda *_, **__: None):
                return list(self._inventory.get_hosts(pattern))
        finally:
            self._inventory.clear_caches()

    def _plays(self) -> list[Any]:
        return list(self._playbook.get_plays()) if self._playbook else []

    def environment_names(self) -> list[str]:
        """Returns the names of the variables that plays set with the keyword environment."""
        layers = [layer for play in self._plays() for layer in _as_list(play.environment)]
        return [str(name) for layer in layers if isinstance(layer, Mapping) for name in layer]

    def decrypt_again(self) -> None:
        """Decrypts once more the vaulted files that Ansible read before Gantry was loaded, such as `-e @file`."""
        for path in {*self._loader._FILE_CACHE, *_as_list(context.CLIARGS.get("inventory"))}:
            if os.path.isfile(path):
                with open(path, "rb") as file, contextlib.suppress(AnsibleError):
                    if is_encrypted_file(file, count=len("$ANSIBLE_VAULT")):
                        self._loader._get_file_contents(os.path.abspath(path))


def _as_list(value: object) -> list[Any]:
    return list(value) if isinstance(value, (list, tuple)) else [value] * bool(value)


def _own_vars(tasks: list[Any]) -> Iterator[Mapping[str, object]]:
    for task in tasks:
        if task.vars:
            yield task.vars
        for part in ("block", "rescue", "always"):
            yield from _own_vars(getattr(task, part, None) or [])


class Listener(Protocol):
    """An error from any of these methods ends the run, and the callbacks hear of it as a failed task."""

    # While this is set, no callback hears anything.
    is_preflight: bool
    # This gets the names of the variables that a play's vars_prompt calls private.
    private_variables: set[str]

    def lead(self, runner: Runner) -> None:
        """Comes in the place of the events of a playbook that was dropped, before the next is loaded."""

    def start(self, runner: Runner) -> None:
        """Comes once, at the first other event after Gantry was loaded."""

    def next_play(self, hosts: str) -> None:
        """Comes before a play, with the pattern of its hosts."""

    def next_task(self, name: str, line: str) -> None:
        """Comes before a task is forked off, with its name as it is written and its line. Handlers do not count."""

    def finish(self, runner: Runner) -> int:
        """Comes before the last recap. Returns the exit status for a run that Ansible takes for a success."""

    def cut_short(self, runner: Runner, *, is_interrupted: bool) -> bool:
        """Comes in the place of finish if an error or a signal ends the run. Returns whether a recap is to follow."""


class _Events:
    """Stands between the task queue manager and its callbacks."""

    def __init__(self, listener: Listener, first_is_dropped: bool) -> None:
        self._listener, self._is_dropping = listener, first_is_dropped
        self._runner: Runner | None = None
        self._recaps, self._has_ended = 0, False
        # The playbook whose start the callbacks have not heard, and the listener's error that they have not.
        self._unheard_start: object = None
        self._unheard_error: AnsibleError | None = None

    def send(self, send: Callable[..., None], manager: Any, event: str, *args: Any, **kwargs: object) -> None:  # noqa: ANN401
        is_heard = not self._is_dropping and not self._listener.is_preflight
        if event == START:
            self._unheard_start = args[0]
        try:
            status = self._tell_listener(manager, event, args)
        except AnsibleError as error:
            self._unheard_error = error
            raise
        if is_heard:
            self._unheard_start = None
            send(manager, event, *args, **kwargs)
        if status:
            sys.exit(status)

    def _tell_listener(self, manager: Any, event: str, args: tuple[Any, ...]) -> int:  # noqa: ANN401
        listener = self._listener
        if self._is_dropping:
            if event == RECAP:
                self._is_dropping = False
                listener.lead(Runner(manager, None))
            return 0
        if not self._runner:
            self._runner = Runner(manager, args[0] if event == START else None)
            listener.start(self._runner)
        if event == "v2_playbook_on_play_start":
            listener.next_play(str(args[0].hosts))
            prompts = args[0].vars_prompt or ()
            listener.private_variables |= {str(p["name"]) for p in prompts if boolean(p.get("private", True), False)}
        if event == "v2_playbook_on_task_start":
            written = args[0].get_ds()
            name = (isinstance(written, Mapping) and written.get("name")) or args[0].action
            listener.next_task(str(name), os.path.basename(args[0].get_path()))
        if event != RECAP or listener.is_preflight:
            return 0
        # Each playbook has a recap, and none runs after one that fails.
        self._recaps += 1
        if self._recaps < len(self._runner.playbooks) and not self._runner.has_lost_hosts():
            return 0
        self._has_ended = True
        status = listener.finish(self._runner)
        return 0 if self._runner.has_lost_hosts() else status

    def close(self, manager: Any, send: Callable[..., None]) -> None:  # noqa: ANN401
        """Gives the listener and the callbacks the end of a run that has been cut short."""
        if self._listener.is_preflight or (self._runner and manager is not self._runner.manager):
            return
        error, self._unheard_error = self._unheard_error, None
        has_ended, self._has_ended, needs_recap = self._has_ended, True, False
        try:
            is_interrupted = isinstance(sys.exc_info()[1], KeyboardInterrupt)
            if self._runner and not has_ended:
                needs_recap = self._listener.cut_short(self._runner, is_interrupted=is_interrupted)
        except AnsibleError as later:
            error = later
        if error and self._unheard_start:
            send(START, self._unheard_start)
        if error:
            failed_task.announce(manager, send, error.message)
        if error or needs_recap:
            send(RECAP, manager._stats)


def listen(listener: Listener, *, first_is_dropped: bool) -> None:
    events, send = _Events(listener, first_is_dropped), offered(f"{MANAGER}.send_callback")

    # Ansible cleans up however a run ends. The error may have come from a thread, or have been caught on its way.
    def clean_up(proceed: Callable[[object], None], manager: object) -> None:
        try:
            events.close(manager, functools.partial(send, manager))
        finally:
            proceed(manager)

    wrap(f"{MANAGER}.send_callback", events.send)
    wrap(f"{MANAGER}.cleanup", clean_up)
