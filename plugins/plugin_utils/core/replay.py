# SPDX-License-Identifier: GPL-3.0-or-later
"""Runs the playbooks in check mode before the real run, in a fork that nothing of the real run can see."""

from __future__ import annotations

import os
import sys
import traceback
from collections.abc import Callable
from typing import Any

from ansible import context
from ansible.utils.context_objects import CLIArgs

from .private import need, need_fields, wrap
from .runner import MANAGER, Runner

Executor = need("ansible.executor.playbook_executor:PlaybookExecutor", "playbooks", "inventory", "loader", "passwords")
DISPLAY = "ansible.utils.display:Display"
need(f"{DISPLAY}.do_var_prompt")
need(f"{MANAGER}.load_callbacks")
need_fields(MANAGER, "passwords")
need_fields("ansible.vars.manager:VariableManager", "_options_vars")


def replay_in_check_mode(
    runner: Runner, prepare: Callable[[], None], keep_answer: Callable[[str], None], answers: Callable[[], list[str]]
) -> bool:
    """Returns whether every host got through. prepare runs in the fork first.

    The fork asks what vars_prompt asks and gives each answer to keep_answer. The real run then takes them from answers.
    """
    sys.stdout.flush()
    sys.stderr.flush()
    if fork := os.fork():
        status = os.waitpid(fork, 0)[1]
        given = list(answers())
        wrap(f"{DISPLAY}.do_var_prompt", lambda ask, *args, **kwargs: given.pop(0) if given else ask(*args, **kwargs))
        return status == 0
    status = 1
    try:
        prepare()
        status = _replay(runner, keep_answer)
    except Exception:
        traceback.print_exc(limit=0)
    finally:
        os._exit(bool(status))  # Leaving in any other way would remove the real run's temporary folder.


def _replay(runner: Runner, keep_answer: Callable[[str], None]) -> int:
    def ask_and_keep(ask: Callable[..., str], *args: Any, **kwargs: object) -> str:  # noqa: ANN401
        keep_answer(answer := ask(*args, **kwargs))
        return answer

    wrap(f"{DISPLAY}.do_var_prompt", ask_and_keep)
    wrap(f"{DISPLAY}.display", lambda *_, **__: None)
    wrap(f"{MANAGER}.load_callbacks", lambda *_: None)
    context.CLIARGS = CLIArgs({**context.CLIARGS, "check": True, "step": False})
    manager = runner.manager
    variables = manager.get_variable_manager()
    variables._options_vars["ansible_check_mode"] = True
    executor = Executor(
        playbooks=runner.playbooks,
        inventory=manager.get_inventory(),
        variable_manager=variables,
        loader=manager.get_loader(),
        passwords=manager.passwords,
    )
    return int(executor.run())
