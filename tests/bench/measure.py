"""Arranges the state that an operation needs, and measures a call's time or a binary's own time and memory."""

import json
import statistics
import subprocess
import sys
import time

from testbed.modules import BINARIES
from testbed.processes import ROOT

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


def wall_seconds(run, *args, **keywords):
    start = time.perf_counter()
    run(*args, **keywords)
    return time.perf_counter() - start


def binary_cost(work, module, all_args, operation):
    """Returns the median seconds and the highest megabytes of the binary alone."""
    costs = []
    for args in all_args:
        done = subprocess.run(
            [sys.executable, "-I", "-S", "-c", METER, ROOT / "bin" / BINARIES[module.split("_")[0]], "-"],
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
