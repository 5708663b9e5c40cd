# SPDX-License-Identifier: GPL-3.0-or-later
"""Ties Gantry into a run of Ansible. The main process imports this once, before any task is forked off."""

from . import flow_events, lookups, planned_files, residents, task_events, template_events, unknowns
from .core import action, every_task, expressions, flow, runner, templating
from .playbook_run import run
from .reading import is_check, on_inner_use

# Each fork that uses a lookup would otherwise compile that module for itself.
__all__ = ["lookups"]


def _watch_every_task() -> None:
    every_task.around_tasks(task_events.around_task)
    every_task.after_items(task_events.after_item)
    templating.around_filters(template_events.around_filter)
    templating.around_lookups(template_events.around_lookup)
    templating.before_file_lookups(planned_files.find)
    templating.on_read(template_events.on_read)
    templating.on_test(on_inner_use)
    expressions.watch(unknowns.watcher)
    flow.around_conditions(flow_events.around_condition)
    flow.around_loops(flow_events.around_loop, flow_events.before_item)
    flow.around_meta(task_events.around_meta)
    flow.after_results(flow_events.notifications)
    flow.visit_rescues(is_check)


run.when_gated = _watch_every_task
run.load()
runner.listen(run, first_is_dropped=bool(run.playbook))
every_task.around_actions(task_events.around_action)
action.at_other_commands(residents.dismiss)
templating.on_decrypt(template_events.on_decrypt)
