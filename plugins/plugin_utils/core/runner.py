# SPDX-License-Identifier: GPL-3.0-or-later
"""Follows a run in Ansible's main process.

A collection's callback runs only where it is enabled, so this listens where callbacks are sent.
"""

import contextlib
import itertools
import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Protocol

from ansible import context
from ansible.errors import AnsibleError
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.parsing.vault import is_encrypted_file
from ansible.template import Templar

from .command_line import named_playbooks
from .private import need, need_fields, need_methods, wrap

MANAGER = "ansible.executor.task_queue_manager:TaskQueueManager"

need("ansible.executor.stats:AggregateStats.set_custom_stats")
need("ansible.vars.manager:VariableManager.get_vars", "play", "host")
need_methods(MANAGER, "send_callback", "get_variable_manager")
need_fields(MANAGER, "_stats")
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
    # While this is set, no callback hears anything.
    is_preflight: bool
    # This gets the names of the variables that a play's vars_prompt calls private.
    private_variables: set[str]

    def lead(self, runner: Runner) -> None:
        """Comes in the place of the events of a playbook that was dropped, before the next is loaded."""

    def start(self, runner: Runner) -> None:
        """Comes once, at the first other event after Gantry was loaded. An error ends the run."""

    def next_task(self, name: str) -> None:
        """Comes before a task is forked off, with its name as it is written. Handlers do not count."""

    def finish(self, runner: Runner) -> None:
        """Comes before the last recap. An error ends the run once that is shown."""


def listen(listener: Listener, *, first_is_dropped: bool) -> None:
    runners: list[Runner] = []
    recaps = itertools.count(1)

    def around(send: Callable[..., None], manager: object, event: str, *args: Any, **kwargs: object) -> None:  # noqa: ANN401
        nonlocal first_is_dropped
        if first_is_dropped:
            if event == "v2_playbook_on_stats":
                first_is_dropped = False
                listener.lead(Runner(manager, None))
            return
        if not runners:
            runners.append(Runner(manager, args[0] if event == "v2_playbook_on_start" else None))
            listener.start(runners[0])
        if event == "v2_playbook_on_play_start":
            prompts = args[0].vars_prompt or ()
            listener.private_variables |= {str(p["name"]) for p in prompts if boolean(p.get("private", True), False)}
        if event == "v2_playbook_on_task_start":
            written = args[0].get_ds()
            listener.next_task(str((isinstance(written, Mapping) and written.get("name")) or args[0].action))
        if listener.is_preflight:
            return
        try:
            # Each playbook has a recap, and none runs after one that fails.
            is_recap = event == "v2_playbook_on_stats"
            if is_recap and (next(recaps) >= len(runners[0].playbooks) or not runners[0].has_succeeded()):
                listener.finish(runners[0])
        finally:
            send(manager, event, *args, **kwargs)

    wrap(f"{MANAGER}.send_callback", around)
