# SPDX-License-Identifier: GPL-3.0-or-later
"""Sees what decides which tasks run: conditions, loops, the module meta, and rescues."""

import functools
from collections.abc import Callable, Iterable
from typing import Any

from . import versions
from .every_task import EXECUTOR, AnyTask, rescuers
from .private import need, need_methods, wrap

META = "ansible.plugins.strategy:StrategyBase._execute_meta"
FILTER = "ansible.playbook.block:Block.filter_tagged_tasks"
need(META, "task", "target_host")
need(FILTER)
RESULTS = "ansible.plugins.strategy:StrategyBase._process_pending_results"
need(RESULTS)
need("ansible.executor.play_iterator:PlayIterator.add_notification")
need_methods(EXECUTOR, "_get_loop_items", "_execute")
Block = need("ansible.playbook.block:Block")
# moduleutil/internal/run/course.go knows the copy of a rescue by this.
RESCUE = "rescue "


def around_conditions(around: Callable[[object, Callable[[], bool]], bool]) -> None:
    """around takes one condition as it is written, and a function that evaluates it."""

    def evaluate(proceed: Callable[..., bool], holder: object, conditional: object, *args: object) -> bool:
        return around(conditional, functools.partial(proceed, holder, conditional, *args))

    wrap(versions.CONDITION, evaluate)


def around_loops(around: Callable[[AnyTask, Callable[[], Any]], object], before_item: Callable[[], None]) -> None:
    """around takes a task with a loop, and a function that returns its items. A task without one has one item."""

    def get_items(proceed: Callable[[object], object], executor: Any) -> object:  # noqa: ANN401
        if executor._task.loop is None:
            return proceed(executor)
        return around(AnyTask(executor._task, executor._host.name), functools.partial(proceed, executor))

    def execute(proceed: Callable[..., object], *args: object, **kwargs: object) -> object:
        before_item()
        return proceed(*args, **kwargs)

    wrap(f"{EXECUTOR}._get_loop_items", get_items)
    wrap(f"{EXECUTOR}._execute", execute)


def around_meta(around: Callable[[AnyTask, Callable[[], None]], None]) -> None:
    """around takes each task of the module meta that a playbook has written out, in Ansible's main process."""

    def execute(proceed: Callable[..., object], strategy: object, task: Any, *args: Any, **kwargs: Any) -> object:  # noqa: ANN401
        if task.implicit:
            return proceed(strategy, task, *args, **kwargs)
        results, own = [], task.copy()  # Other hosts have the same task, and it may be made to skip.
        host = kwargs.get("target_host") or args[2]
        around(AnyTask(own, host.name), lambda: results.append(proceed(strategy, own, *args, **kwargs)))
        return results[0]

    wrap(META, execute)


def after_results(notifications: Callable[[], Iterable[tuple[str, str]]]) -> None:
    """notifications returns the hosts and the names of further handlers to notify."""

    def process(proceed: Callable[..., list[object]], *args: Any, **kwargs: object) -> object:  # noqa: ANN401
        results, iterator = proceed(*args, **kwargs), args[1]
        for host, name in notifications() if results else ():
            iterator.add_notification(host, name)
        return results

    wrap(RESULTS, process)


def visit_rescues(is_wanted: Callable[[], bool]) -> None:
    """Notes which tasks stand in a rescue. Where it is wanted, each block ends with a copy of its rescue."""

    def extend(block: Any) -> None:  # noqa: ANN401
        rescuers.update(part._uuid for part in block.rescue)
        for part in (*block.block, *block.rescue, *block.always):
            if isinstance(part, Block):
                extend(part)
        if is_wanted() and block.rescue and not any(part._uuid == RESCUE + block._uuid for part in block.block):
            copy = block.copy()
            copy.block, copy.rescue, copy.always, copy._uuid = copy.rescue, [], [], RESCUE + block._uuid
            block.block = [*block.block, copy]

    def filter_tasks(proceed: Callable[..., object], *args: object) -> object:
        block = proceed(*args)
        extend(block)
        return block

    wrap(FILTER, filter_tasks)
