# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads and changes what the command line asked of ansible-playbook."""

from collections.abc import Callable
from typing import Any

from ansible import context
from ansible.utils.context_objects import CLIArgs

from .private import need, need_fields, wrap

GET_PLAYS = "ansible.playbook:Playbook.get_plays"
need(GET_PLAYS)
need_fields("ansible.vars.manager:VariableManager", "_options_vars")


def named_playbooks() -> tuple[str, ...]:
    """Returns none for an ad-hoc command."""
    named = context.CLIARGS.get("args")
    return named if isinstance(named, tuple) else ()


def selection() -> dict[str, list[str]]:
    """Returns the values of the flags that choose among the tasks."""
    flags = {name: context.CLIARGS.get(name) or () for name in ("tags", "skip_tags", "start_at_task")}
    return {name: [value] if isinstance(value, str) else list(value) for name, value in flags.items()}


def set_flags(**flags: object) -> None:
    context.CLIARGS = CLIArgs({**context.CLIARGS, **flags})


def enter_check_mode(manager: Any) -> None:  # noqa: ANN401
    """Does what --check would have, for the playbooks that the task queue manager has yet to load."""
    set_flags(check=True)
    manager.get_variable_manager()._options_vars["ansible_check_mode"] = True


def drop_all_playbooks() -> None:
    """Leaves each playbook without plays, from the one that Ansible is about to run."""
    wrap(GET_PLAYS, lambda *_: [])


def drop_first_playbook() -> None:
    """Takes the playbook that Ansible is loading off the command line, and leaves it without plays."""
    loaded: list[object] = []

    def get_plays(get: Callable[[object], object], playbook: object) -> object:
        loaded[:] = loaded or [playbook]
        return [] if playbook is loaded[0] else get(playbook)

    set_flags(args=named_playbooks()[1:])
    wrap(GET_PLAYS, get_plays)
