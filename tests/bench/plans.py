"""What a playbook's plan costs: for each task as the plan grows, and against the same playbook without one."""

import resource
import statistics
import time
from pathlib import Path

from bench.report import ms, row, table, verdict

SIZES = (100, 1000)
TASKS = 40


def _tasks(plays, count, kind="ConfigMap"):
    """Each makes an object in a new namespace."""
    work, namespace = plays.work, plays.work.cluster.new_namespace()
    objects = ({"metadata": {"name": f"object{n}"}, "data": {"value": "dmFsdWU="}} for n in range(count))
    shared = {"kubeconfig": str(work.cluster.kubeconfig), "namespace": namespace, "kind": kind}
    return [{"gantry.deploy.k8s": shared | {"definition": definition}} for definition in objects]


def _cost(ansible, run):
    """Returns the processor time of Ansible with all that it starts, and the bytes that it sends to modules."""
    meter = ansible.folder / "sent"
    meter.write_text("")
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, sum(map(int, meter.read_text().split()))


def growth(plays):
    ansible = plays.ansible
    ansible.hosts, plugins = plays.inventories["local"], ansible.env["ANSIBLE_CALLBACK_PLUGINS"]
    ansible.env["ANSIBLE_CALLBACK_PLUGINS"] = f"{plugins}:{Path(__file__).parent / 'callbacks'}"
    costs = {}
    for size in SIZES:
        tasks = _tasks(plays, size)
        for name in ("plan", "apply", "undo"):
            seconds, sent = _cost(ansible, lambda name=name, tasks=tasks: getattr(ansible, name)(tasks))
            costs[f"{name}, processor time", size], costs[f"{name}, bytes", size] = seconds / size, sent / size
    ansible.env["ANSIBLE_CALLBACK_PLUGINS"] = plugins
    table("The cost of each task", "Run", *(f"Of {size} tasks" for size in SIZES), "Ratio", "Target")
    for label in dict.fromkeys(label for label, _ in costs):
        small, large = (costs[label, size] for size in SIZES)
        shown = [f"{cost:.0f}" if "bytes" in label else ms(cost) for cost in (small, large)]
        row(label, *shown, f"{large / small:.2f}", verdict(1.1, large / small <= 1.1))


def overhead(plays):
    ansible = plays.ansible
    ansible.hosts = plays.inventories["local"]

    def seconds(run, tasks, *flags):
        start = time.perf_counter()
        run(tasks, *flags)
        return time.perf_counter() - start

    def one_round():
        plain, gated = _tasks(plays, TASKS), _tasks(plays, TASKS)
        check = seconds(ansible.play, plain, "--check")
        run = seconds(ansible.play, plain)
        under_plan = [seconds(step, gated) for step in (ansible.plan, ansible.apply, ansible.undo)]
        return *under_plan, check, check + run

    rounds = zip(*(one_round() for _ in range(plays.rounds)), strict=True)
    plan, apply, undo, check, both = map(statistics.median, rounds)
    table(f"The gate's cost, for {TASKS} tasks that each change", "Run", "Gated", "Plain", "Ratio", "Target")
    row("A plan, against `--check`", ms(plan), ms(check), f"{plan / check:.2f}", verdict(1.3, plan / check <= 1.3))
    for name, cost in (("An apply with its preflight", apply), ("An undo with its replay", undo)):
        ratio = cost / both
        row(f"{name}, against a check and a run", ms(cost), ms(both), f"{ratio:.2f}", verdict(1.2, ratio <= 1.2))

    def secrets():
        tasks = [task["gantry.deploy.k8s"] for task in _tasks(plays, 100, "Secret")]
        return [{"gantry.deploy.k8s": tasks[0] | {"definition": [task["definition"] for task in tasks]}}]

    plan, check = seconds(ansible.plan, secrets()), seconds(ansible.play, secrets(), "--check")
    row("A plan of one task with 100 Secrets, against `--check`", ms(plan), ms(check), f"{plan / check:.2f}", "")
