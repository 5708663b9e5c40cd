# SPDX-License-Identifier: GPL-3.0-or-later
"""Runs the tasks of an undo, each on the machine and over the connection of the task that it takes back.

They run in an inventory of their own, so that no limit, tag, variable or failure of the run before them comes between.
"""

import contextlib
import itertools
from typing import Any

from ansible import constants, context
from ansible.errors import AnsibleError

from .. import termination
from . import versions
from .command_line import set_flags
from .every_task import UNDOES
from .private import need, need_fields, need_methods
from .runner import MANAGER, Runner

Inventory = need("ansible.inventory.manager:InventoryManager", "loader", "parse")
Variables = need("ansible.vars.manager:VariableManager", "loader", "inventory")
Manager = need(MANAGER, "inventory", "variable_manager", "loader", "passwords")
load_play = need("ansible.playbook.play:Play.load", "variable_manager", "loader")
need_methods("ansible.inventory.manager:InventoryManager", "add_host", "restrict_to_hosts")
need("ansible.config.manager:ConfigManager.get_configuration_definitions")
need_fields("ansible.plugins.connection:ConnectionBase", "_play_context")


def connection_variables(connection: Any) -> dict[str, object]:  # noqa: ANN401
    """Returns variables that lead to the same connection, whatever keywords and flags have led to this one."""
    found: dict[str, object] = {"ansible_connection": connection._load_name, "ansible_become": bool(connection.become)}
    for name in ("remote_addr", "remote_user", "port", "executable"):
        found[constants.MAGIC_VARIABLE_MAPPING[name][0]] = getattr(connection._play_context, name)
    plugins = {"connection": connection, "shell": connection._shell, "become": connection.become}
    if connection.become:
        found["ansible_become_method"] = connection.become._load_name
    for kind, plugin in plugins.items():
        options = constants.config.get_configuration_definitions(kind, plugin._load_name) if plugin else {}
        for option, definition in options.items():
            names = [variable["name"] for variable in definition.get("vars") or () if "deprecated" not in variable]
            with contextlib.suppress(IndexError, KeyError, AnsibleError):  # Of several variables, the last one counts.
                found[[name for name in names if name.startswith("ansible_")][-1]] = plugin.get_option(option)
    return {name: value for name, value in found.items() if value is not None}


def _host_of(task: dict[str, Any]) -> str:
    return str((task["connection"] or task)["host"])


def _play_of(tasks: list[dict[str, Any]], variables: object, loader: object) -> object:
    # The gate hears of each failure, and fails the run at its end.
    keywords = {"gather_facts": False, "strategy": "linear", "ignore_errors": True, "ignore_unreachable": True}
    written = [
        {"name": versions.as_text(task["name"]), f"gantry.deploy.{task['module']}": {}, "no_log": task["no_log"]}
        for task in tasks
    ]
    play = load_play({"name": "Undo", "hosts": "all", **keywords, "tasks": written}, variables, loader)
    # An error may quote a task as it was written, and a connection may have a password.
    for loaded, task in zip((one for block in play.tasks for one in block.block), tasks, strict=True):
        own = task["connection"]["variables"] if task["connection"] else {"ansible_connection": "local"}
        loaded.vars = versions.as_text({**own, UNDOES: task["number"]})
    return play


def run_tasks(runner: Runner, tasks: list[dict[str, Any]]) -> None:
    """The run's callbacks hear of them as of its other tasks, and its recap counts them."""
    is_check, loader = bool(context.CLIARGS.get("check")), runner.manager.get_loader()
    set_flags(tags=("all",), skip_tags=(), start_at_task=None, step=False, diff=is_check or context.CLIARGS.get("diff"))
    inventory = Inventory(loader=loader, parse=False)
    variables = Variables(loader=loader, inventory=inventory)
    manager = Manager(inventory=inventory, variable_manager=variables, loader=loader, passwords={})
    manager._stats, manager.send_callback = runner.manager._stats, runner.manager.send_callback
    manager.load_callbacks = lambda: None
    try:
        with termination.on_signal(termination.end_run):
            for host, own in itertools.groupby(tasks, _host_of):
                inventory.add_host(host, group="all")
                inventory.clear_caches()
                inventory.restrict_to_hosts([inventory.get_host(host)])
                manager.run(_play_of(list(own), variables, loader))
    finally:
        manager.cleanup()
