# SPDX-License-Identifier: GPL-3.0-or-later
"""Sees the files that the actions of ansible-core take from the controller, and those that `copy` would write."""

import contextlib
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .action import ACTION
from .every_task import AnyAction
from .private import need, need_methods, wrap
from .versions import Result

need("ansible.plugins.action.copy:ActionModule._copy_file", "source_full", "source_rel")
need("ansible.plugins.action.include_vars:ActionModule._load_files")
need_methods(ACTION, "_execute_remote_stat", "_get_diff_data", "_early_needs_tmp_path", "_remove_tmp_path")


def _around_method(action: AnyAction, name: str, around: Callable[..., object], *, of: str) -> contextlib.ExitStack:
    """Wraps a method of the action, and of each that it starts, if that also has the method `of`.

    Ansible loads an action's class once for each name that a playbook may call it by, so the class is of no use here.
    """

    def adapt(plugin: Any) -> None:  # noqa: ANN401
        if hasattr(plugin, of):
            hooks.callback(vars(plugin).pop, name)
            setattr(plugin, name, functools.partial(around, getattr(plugin, name), plugin))

    def start(proceed: Callable[..., None], plugin: object, *args: object, **kwargs: object) -> None:
        proceed(plugin, *args, **kwargs)
        adapt(plugin)

    hooks = wrap(f"{ACTION}.__init__", start)
    adapt(action._action)
    return hooks


def before_search(find: Callable[[str, str], str | None]) -> contextlib.ExitStack:
    """find takes the name and the subfolder. If it returns None, the action searches as always."""

    def around(search: Callable[..., str], action: object, subfolder: str, name: str) -> str:
        return find(str(name), subfolder) or search(action, subfolder, name)

    return wrap(f"{ACTION}._find_needle", around)


def on_copy(action: AnyAction, keep: Callable[[str, str, bytes, str], None]) -> contextlib.ExitStack:
    """keep is given each file that `copy` or `template` would leave.

    It takes the path, the source's name, the content, and the SHA-1 of the file that is there now.
    """
    found: list[tuple[str, Result]] = []

    def stat(proceed: Callable[..., Result], action: object, path: str, *args: object, **kwargs: object) -> Result:
        found.append((str(path), proceed(action, path, *args, **kwargs)))
        return found[-1][1]

    def copy(proceed: Callable[..., Result | None], plugin: Any, source: str, name: str, *args: object) -> object:  # noqa: ANN401
        decrypted = plugin._loader.get_real_file(source, decrypt=plugin._task.args.get("decrypt", True))
        content = Path(decrypted).read_bytes()
        result = proceed(source, name, *args)
        if result is not None and not result.get("failed"):
            path, live = found[-1]
            keep(path, str(name), content, str(live["checksum"]) if live["exists"] else "")
        return result

    def diff(proceed: Callable[..., Result], plugin: Any, *args: object, **kwargs: object) -> Result:  # noqa: ANN401
        # Under no_log, Ansible would run one or two more modules to read the file, and then blank what they give.
        return {"before": "", "after": ""} if plugin._task.no_log else proceed(plugin, *args, **kwargs)

    hooks = wrap(f"{ACTION}._execute_remote_stat", stat)
    hooks.enter_context(wrap(f"{ACTION}._get_diff_data", diff))
    hooks.enter_context(_around_method(action, "_copy_file", copy, of="_copy_file"))
    return hooks


def rendered_by(action: AnyAction) -> bytes | None:
    """Returns what a task of the module template would send, or None if it fails. Its target is not touched."""
    sent: list[bytes] = []

    def send(_run: object, copy: Any, *_: object, **__: object) -> Result:  # noqa: ANN401
        sent.append(Path(copy._task.args["src"]).read_bytes())
        return {}

    with contextlib.ExitStack() as hooks:
        hooks.enter_context(_around_method(action, "run", send, of="_copy_file"))
        for method in ("_early_needs_tmp_path", "_remove_tmp_path"):
            hooks.enter_context(wrap(f"{ACTION}.{method}", lambda *_, **__: False))
        action.run()
    return sent[0] if sent else None


def around_variable_files(
    action: AnyAction, change: Callable[[dict[str, Any]], dict[str, Any]]
) -> contextlib.ExitStack:
    """change gets the variables of each file that include_vars loads."""

    def load(
        proceed: Callable[..., tuple[bool, str, dict[str, Any]]], _plugin: object, *args: object, **kwargs: object
    ) -> object:
        failed, message, variables = proceed(*args, **kwargs)
        return failed, message, change(variables)

    return _around_method(action, "_load_files", load, of="_load_files")
