"""What a playbook's plan costs: for each task as the plan grows, and against the same playbook without one."""

import resource
import statistics

from bench.measure import wall_seconds
from bench.report import ms, row, table, verdict
from bench.turns import callback

SMALL, LARGE = 30, 300
TASKS = 40
ITEMS = 200
RACED_TASKS = 20


def _tasks(plays, count, kind="ConfigMap", module="gantry.deploy.k8s"):
    """Each makes an object with a value of its own in a new namespace."""
    work, namespace = plays.work, plays.work.cluster.new_namespace()
    key = "stringData" if kind == "Secret" else "data"
    objects = ({"metadata": {"name": f"object{n}"}, key: {"value": f"{n}-Xk29fLq7"}} for n in range(count))
    shared = {"kubeconfig": str(work.cluster.kubeconfig), "namespace": namespace}
    return [{module: shared | {"definition": {"apiVersion": "v1", "kind": kind} | rest}} for rest in objects]


def _cost(ansible, run, tasks):
    """Returns the processor time of Ansible with all that it starts, and the bytes that it sends to modules."""
    meter = ansible.folder / "sent"
    meter.write_text("")
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run(tasks)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, sum(map(int, meter.read_text().split()))


def growth(plays):
    """A task's cost is what a play costs more than one of a single task, since Ansible's start would hide a growth."""
    ansible = plays.ansible
    ansible.hosts = plays.inventories["local"]

    def costs(size):
        tasks, found = _tasks(plays, size, "Secret"), {}
        for name in ("plan", "apply", "undo"):
            found[f"{name}, processor time"], found[f"{name}, bytes"] = _cost(ansible, getattr(ansible, name), tasks)
        found["plan and apply, processor time"] = found["plan, processor time"] + found["apply, processor time"]
        return found

    ansible.plan(_tasks(plays, 1))  # Fills the cache.
    with callback(ansible, "meter"):
        single, before, whole, after = map(costs, (1, SMALL, LARGE, SMALL))
    table("The cost of each task that writes a Secret", "Run", f"Of {SMALL}", f"Of {LARGE}", "Ratio", "Target")
    for label, start in single.items():
        small = (statistics.mean([before[label], after[label]]) - start) / (SMALL - 1)
        large = (whole[label] - start) / (LARGE - 1)
        if "bytes" in label:  # They grow by design, since a task on the controller is sent all the run's secrets.
            row(label, f"{small:.0f}", f"{large:.0f}", f"{large / small:.2f}", "")
        else:
            row(label, ms(small), ms(large), f"{large / small:.2f}", verdict(1.1, large / small <= 1.1))


def hidden_loops(plays):
    ansible = plays.ansible
    ansible.hosts = plays.inventories["local"]
    (secret,) = _tasks(plays, 1, "Secret")
    secret["gantry.deploy.k8s"]["definition"] |= {
        "metadata": {"name": "{{ item.name }}"},
        "stringData": {"value": "{{ item.value }}"},
    }
    actions = [
        secret,
        {"set_fact": {"last": "{{ item.value }}"}},
        {"copy": {"dest": "{{ item.name }}", "content": "{{ item.value }}"}},
        {"command": "echo {{ item.value }}"},
        # Check mode skips this without starting a module, so its plan is little but a slow hash for each item.
        {"uri": {"url": "http://127.0.0.1:9/", "method": "POST", "body": "{{ item.value }}"}},
    ]
    items = [{"name": f"object{n}", "value": f"{n}-Xk29fLq7"} for n in range(ITEMS)]
    table(f"A loop of {ITEMS} items under `no_log`", "Module", "Plan", "`--check`", "Ratio", "Target")
    for action in actions:
        tasks = [action | {"loop": items, "no_log": True}]
        before = wall_seconds(ansible.play, tasks, "--check")
        plan = wall_seconds(ansible.plan, tasks)
        check = statistics.mean([before, wall_seconds(ansible.play, tasks, "--check")])
        row(f"`{next(iter(action))}`", ms(plan), ms(check), f"{plan / check:.2f}", verdict(1.5, plan / check <= 1.5))


def against_peer(plays):
    ansible = plays.ansible
    ansible.hosts = plays.inventories["local"]

    def gated():
        tasks = _tasks(plays, RACED_TASKS)
        return wall_seconds(ansible.plan, tasks) + wall_seconds(ansible.apply, tasks)

    ansible.plan(_tasks(plays, 1))  # Fills the cache.
    before = gated()
    theirs = wall_seconds(ansible.play, _tasks(plays, RACED_TASKS, module="kubernetes.core.k8s"))
    ours = statistics.mean([before, gated()])
    table(f"{RACED_TASKS} `k8s` tasks that each change", "Run", "Gantry", "Peer", "Times faster", "Target")
    label = "A plan and its apply, against the peer's one run"
    row(label, ms(ours), ms(theirs), f"{theirs / ours:.1f}", verdict(3, theirs / ours >= 3))


def overhead(plays):
    ansible = plays.ansible
    ansible.hosts = plays.inventories["local"]

    def one_round():
        plain, gated = _tasks(plays, TASKS), _tasks(plays, TASKS)
        check = wall_seconds(ansible.play, plain, "--check")
        run = wall_seconds(ansible.play, plain)
        under_plan = [wall_seconds(step, gated) for step in (ansible.plan, ansible.apply, ansible.undo)]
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

    plan, check = wall_seconds(ansible.plan, secrets()), wall_seconds(ansible.play, secrets(), "--check")
    row("A plan of one task with 100 Secrets, against `--check`", ms(plan), ms(check), f"{plan / check:.2f}", "")
