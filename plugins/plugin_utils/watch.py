# SPDX-License-Identifier: GPL-3.0-or-later
"""Ties Gantry into a run of Ansible. The main process imports this once, before any task is forked off."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from . import core, other_tasks, outcomes, planned_files, run_secrets, secret_filters, secret_sources, unknowns
from .playbook_run import run


def _around_filter(name: str, value: object, args: list[object], apply: core.Apply) -> object:
    result = unknowns.through_filter(name, value, args, lambda: apply(value, args))
    secret_filters.follow(name, value, args, apply, result)
    return result


def _around_lookup(name: str, terms: list[Any], look_up: Callable[[], list[Any]]) -> list[Any]:
    with planned_files.lent():
        return secret_sources.around_lookup(name, terms, look_up)


def _watch_every_task() -> None:
    core.around_tasks(outcomes.around_task)
    core.around_filters(_around_filter)
    core.around_lookups(_around_lookup)
    core.before_file_lookups(planned_files.find)
    core.on_read(secret_sources.on_read)
    secret_sources.add_environment()


run.when_gated = _watch_every_task
run.load()
core.listen(run, first_is_dropped=bool(run.playbook))
core.around_actions(other_tasks.around_action)
core.on_decrypt(run_secrets.add_decrypted)
