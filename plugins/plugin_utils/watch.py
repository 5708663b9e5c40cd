# SPDX-License-Identifier: GPL-3.0-or-later
"""Ties Gantry into a run of Ansible. The main process imports this once, before any task is forked off."""

from __future__ import annotations

from . import core, other_tasks, planned_files, run_secrets, unknowns
from .playbook_run import run


def _watch_every_task() -> None:
    core.around_tasks(other_tasks.around_task, other_tasks.around_action)
    core.around_filters(unknowns.around_filter)
    core.before_file_lookups(planned_files.find)


run.when_gated = _watch_every_task
run.load()
core.listen(run)
core.on_decrypt(run_secrets.add_decrypted)
