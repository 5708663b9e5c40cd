"""Whole processes against a server that is 50 ms away, where round trips decide."""

import contextlib
import json
import statistics
import subprocess
import time
from urllib.parse import urlsplit

from bench.measure import arrange, binary_cost
from bench.relay import relay
from bench.report import ms, row, table, verdict
from testbed.processes import tool

ROUND_TRIP = 0.05
# What a process takes longer at this distance is its sequential round trips times the difference.
LONGER_ROUND_TRIP = 0.25
RUNS = 7
# Each operation, its name in the tables, and how many times faster than the helm program it is to be.
OPERATIONS = {
    "create": ("Install", 2.5),
    "converged": ("No change", 7),
    "plan": ("Plan", 2.5),
    "update": ("Upgrade", 2.5),
}


def against_helm(work):
    headings = ("Gantry", "Round trips", "helm", "Round trips", "Times faster", "Target")
    table("Against the helm program, 50 ms away", "Operation", *headings)
    rivals = (lambda *task: _binary_seconds(work, "helm", *task), lambda *task: _helm_seconds(work, *task))
    for operation, (label, goal) in OPERATIONS.items():
        (ours, our_trips), (theirs, their_trips) = _race(work, "helm", operation, rivals)
        ratio = theirs / ours
        row(label, ms(ours), our_trips, ms(theirs), their_trips, f"{ratio:.1f}", verdict(goal, ratio >= goal))


def aws(work):
    table("The AWS modules, 50 ms away: time and round trips", "Module", "Create", "No change", "Plan", "Update")
    for module in ("ecs_service", "cfn_stack"):
        rivals = [lambda *task, module=module: _binary_seconds(work, module, *task)]
        costs = [_race(work, module, operation, rivals)[0] for operation in OPERATIONS]
        row(f"`{module}`", *(f"{ms(seconds)}, {trips}" for seconds, trips in costs))


def _race(work, module, operation, rivals):
    """Returns each rival's median seconds and its sequential round trips. They take turns."""

    def medians(round_trip, runs):
        tasks = [arrange(work, module, getattr(work, module), operation, runs) for _ in rivals]
        with _at_a_distance(work, module, round_trip) as far:
            turns = [
                [run(own[n] | far, operation) for run, own in zip(rivals, tasks, strict=True)] for n in range(runs)
            ]
        return map(statistics.median, zip(*turns, strict=True))

    both = zip(medians(ROUND_TRIP, RUNS), medians(LONGER_ROUND_TRIP, 1), strict=True)
    return [(near, round((far - near) / (LONGER_ROUND_TRIP - ROUND_TRIP))) for near, far in both]


@contextlib.contextmanager
def _at_a_distance(work, module, round_trip):
    """Yields the options that send a task through the relay."""
    with relay(work.cluster.port if module == "helm" else urlsplit(work.aws.url).port, round_trip) as port:
        if module != "helm":
            yield {"endpoint_url": f"http://127.0.0.1:{port}"}
            return
        kubeconfig = work.folder / "far-kubeconfig"
        kubeconfig.write_text(json.dumps(work.cluster.config(f"https://127.0.0.1:{port}")))
        kubeconfig.chmod(0o600)
        yield {"kubeconfig": str(kubeconfig), "disable_hook": True}


def _binary_seconds(work, module, args, operation):
    return binary_cost(work, module, [args], operation)[0]


def _helm_seconds(work, args, operation):
    command = [tool("helm"), "upgrade", "--install", args["name"], args["chart_ref"], "--no-hooks"]
    command += [f"--namespace={args['namespace']}", f"--kubeconfig={args['kubeconfig']}"]
    command += [f"--set={key}={value}" for key, value in args["values"].items()]
    command += ["--dry-run=server"] * (operation == "plan")
    start = time.perf_counter()
    subprocess.run(command, env=work.modules.env, check=True, capture_output=True)
    return time.perf_counter() - start
