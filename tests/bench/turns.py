"""Times tasks by turns within one play, so that the machine's drift is the same for all."""

import contextlib
import json
import statistics
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple


class Rival(NamedTuple):
    # Returns that many tasks.
    tasks: Callable[[int], list]
    # How many make a turn.
    count: int
    # What each must report as `changed`, or None where that is not checked.
    changed: bool | None = None


DEBUG = Rival(lambda count: [{"ansible.builtin.debug": {"msg": "nothing"}}] * count, 15, changed=False)


@contextlib.contextmanager
def callback(ansible, name):
    """Adds one of the folders under callbacks/."""
    plugins = ansible.env["ANSIBLE_CALLBACK_PLUGINS"]
    ansible.env["ANSIBLE_CALLBACK_PLUGINS"] = f"{plugins}:{Path(__file__).parent / 'callbacks' / name}"
    try:
        yield
    finally:
        ansible.env["ANSIBLE_CALLBACK_PLUGINS"] = plugins


def task_seconds(ansible, rivals, rounds, *flags):
    """Returns each rival's time for a task: the mean within a turn, and the median of the turns.

    Each first has one task that does not count, which fills the caches and makes what the later ones find. Each round
    begins with a command, so that each turn of Gantry's has to start its process anew.
    """
    distinct = list(dict.fromkeys(rivals))
    # Ansible loads Gantry as it reads a task of ours. A play with nothing but lookups would load it in each fork.
    turns = [(None, [{"gantry.deploy.k8s_info": {}, "when": False}]), *((None, rival.tasks(1)) for rival in distinct)]
    for _ in range(rounds):
        turns += [(None, [{"ansible.builtin.raw": "true"}]), *((rival, rival.tasks(rival.count)) for rival in rivals)]
    tasks = [task | {"name": str(turn)} for turn, (_, own) in enumerate(turns) for task in own]
    with callback(ansible, "clock"):
        run = ansible.play(tasks, *flags)

    times, seconds, start = json.loads((ansible.folder / "clock").read_text()), {}, 0
    for turn, (rival, own) in enumerate(turns):
        seconds.setdefault(rival, []).append((times[start + len(own)] - times[start]) / len(own))
        start += len(own)
        if rival and rival.changed is not None:
            outcomes = [result["changed"] for result in run.results if result["_task"] == str(turn)]
            assert outcomes == [rival.changed] * len(own) * len(ansible.hosts), f"{own[0]} is wrong: {outcomes}"
    return {rival: statistics.median(seconds[rival]) for rival in distinct}
