# SPDX-License-Identifier: GPL-3.0-or-later
"""Reports the conditions and loops that a check cannot simply follow, and takes the way that the gate says."""

import json
from collections.abc import Callable
from typing import Any

from . import task_events, unknowns
from .core.every_task import AnyTask
from .core.expressions import key_of
from .gate import gate
from .marks import placeholders_in
from .reading import frame, is_check, reading
from .texts import as_data


def around_condition(condition: object, evaluate: Callable[[], bool]) -> bool:
    task = task_events.current
    if not is_check() or task is None:
        return evaluate()
    if task.has_acted or condition not in task.keyword("when"):
        holds, needs = _evaluate(evaluate, as_real=False)
        # An unknown result is taken to have changed something, not to have failed, and to be what was waited for.
        return condition not in task.ending_conditions() if needs else holds
    if task.bearings.get("sought"):
        return True
    had_read, reading.has_read_check_mode, reading.has_guessed = reading.has_read_check_mode, False, False
    holds, needs = _evaluate(evaluate, as_real=True)
    holds_in_check = _evaluate(evaluate, as_real=False)[0] if reading.has_read_check_mode else holds
    is_guess, is_twofold, reading.has_read_check_mode = reading.has_guessed, reading.has_read_check_mode, had_read
    if not needs and not is_twofold and not is_guess:
        return holds
    found = {"needs": needs, "holds": holds, "holds_in_check": holds_in_check, "guess": is_guess}
    reading.take(answer := gate.ask("condition", text=str(condition), **found))
    return bool(answer["runs"])


def _evaluate(evaluate: Callable[[], bool], *, as_real: bool) -> tuple[bool, list[str]]:
    """Returns the condition's value, or else the placeholders that it came out as."""
    before, reading.as_real = reading.as_real, as_real
    with frame() as own:
        try:
            holds = evaluate()
        except Exception:  # A placeholder is no boolean.
            if not own.emitted:
                raise
            holds = True
        finally:
            reading.as_real = before
    return holds or bool(own.emitted), own.emitted


def around_loop(task: AnyTask, get_items: Callable[[], list[Any]]) -> list[Any]:
    key = key_of(json.dumps([task.keyword("loop_with"), as_data(task.keyword("loop"))]))
    with frame() as own:
        try:
            items = get_items()
        except Exception:  # A placeholder is no list.
            if not own.emitted + own.needs:
                raise
            items, own.needs = [], own.emitted + own.needs
    for item in items:
        unknowns.report(key, item)
    if not is_check() or not (own.needs or placeholders_in(items)):
        return items
    items, loop = [] if own.needs else list(items), {"key": key, "lookup": bool(task.keyword("loop_with"))}
    texts = [item if isinstance(item, str) else None for item in items]
    if not (answer := gate.ask("loop", **loop, items=texts, needs=own.needs)):
        return items
    reading.take(answer)
    reading.counters = dict.fromkeys(task.counters(), answer["placeholder"])
    if task_events.current:
        task_events.current.bearings |= answer
    first, *others = answer["positions"] or [0]
    items[first : first + 1] = [answer["placeholder"]]
    return [item for at, item in enumerate(items) if at not in others]


def notifications() -> list[tuple[str, str]]:
    return (gate.ask("results") if is_check() else None) or []


def before_item() -> None:
    if is_check() and task_events.current:
        task_events.current.has_acted = False
        reading.take({name: task_events.current.bearings.get(name) or [] for name in ("scopes", "unsure")})
        gate.tell("item")
