"""The ways of measuring: time for each task of a play, and a binary's own time and memory."""

import json
import statistics
import subprocess
import sys
import time

from bench.work import PEERS
from testbed.modules import BINARIES
from testbed.processes import ROOT, tool

# A process inherits its parent's peak memory, so the binary is started from one that is smaller than it.
METER = """
import os, sys, time
start = time.perf_counter()
_, _, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - start, usage.ru_maxrss, file=sys.stderr)
"""


def arrange(work, module, args_of, operation, count):
    """Returns the arguments of count tasks, each of which will perform the operation."""
    if operation == "create":
        return [args_of(work.new_name(), 1) for _ in range(count)]
    name = work.new_name()
    work.modules.run(module, args_of(name, 1))
    versions = {"converged": [1], "plan": [2], "update": [2, 1]}[operation]
    return [args_of(name, versions[number % len(versions)]) for number in range(count)]


def play_seconds(ansible, action, all_args, operation, *flags):
    peer_needs = {"binary_path": tool("helm")} if action == PEERS["helm"] else {}
    tasks = [{action: args | peer_needs, "check_mode": operation == "plan"} for args in all_args]
    play = ansible.write_play(tasks)
    start = time.perf_counter()
    run = ansible.run("ansible-playbook", play, *flags)
    seconds = time.perf_counter() - start
    outcomes = [result["changed"] for result in run.results]
    assert outcomes == [operation != "converged"] * len(tasks) * len(ansible.hosts), f"{action} is wrong: {outcomes}"
    return seconds


def task_seconds(ansible, work, module, args_of, operation, *, rounds=1, extra=(16, 4), flags=()):
    """Returns the median time of a task for Gantry and for the peer, which take turns.

    That is what a play takes longer with extra tasks. Gantry gets more, to outweigh how Ansible's start varies.
    """

    def play(action, count):
        return play_seconds(ansible, action, arrange(work, module, args_of, operation, count), operation, *flags)

    def one_task(action, more):
        return (play(action, 1 + more) - play(action, 1)) / more

    actions = (f"gantry.deploy.{module}", PEERS[module])
    play(actions[0], 1)  # Opens the connections and fills the cache.
    turns = [list(map(one_task, actions, extra)) for _ in range(rounds)]
    return map(statistics.median, zip(*turns, strict=True))


def binary_cost(work, module, all_args, operation, root=ROOT):
    """Returns the median seconds and the highest megabytes of the binary alone."""
    costs = []
    for args in all_args:
        done = subprocess.run(
            [sys.executable, "-I", "-S", "-c", METER, root / "bin" / BINARIES[module.split("_")[0]], "-"],
            input=json.dumps(args | {"_ansible_module_name": module, "_ansible_check_mode": operation == "plan"}),
            env=work.modules.env,
            capture_output=True,
            text=True,
        )
        result = json.loads(done.stdout)
        assert not result.get("failed"), result["msg"]
        assert result["changed"] == (operation != "converged")
        costs.append(tuple(map(float, done.stderr.split())))
    return statistics.median(seconds for seconds, _ in costs), max(kilobytes for _, kilobytes in costs) * 1024 / 1e6
