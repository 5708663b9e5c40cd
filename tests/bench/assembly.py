"""The gate's peak memory in a run that writes a very large plan."""

import contextlib
import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.report import row, table, verdict

TASKS, OBJECTS = 30, 10
# Each makes the data of one ConfigMap, so that the plan comes to some 60 MB.
SHAPES = {
    "Many short fields": lambda name: {f"setting-{n}": f"the value {n} of {name}" for n in range(1640)},
    "Long texts": lambda name: {"settings": "".join(f"setting {n} of {name} is unset\n" for n in range(5350))},
}


def _tasks(plays, data_of):
    cluster, tasks = plays.work.cluster, []
    shared = {"kubeconfig": str(cluster.kubeconfig), "namespace": cluster.new_namespace(), "kind": "ConfigMap"}
    for task in range(TASKS):
        names = [f"object-{task}-{n}" for n in range(OBJECTS)]
        path = plays.ansible.folder / f"objects{task}.json"
        path.write_text("\n---\n".join(json.dumps({"metadata": {"name": n}, "data": data_of(n)}) for n in names))
        tasks.append({"gantry.deploy.k8s": shared | {"src": str(path)}})
    return tasks


def _gates_peak(pid):
    """Returns the highest kilobytes so far of the gate that a process has started, or 0 if there is none."""
    with contextlib.suppress(OSError):  # Any of them may have ended.
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            if found := re.search(r"^Name:\sgate.*VmHWM:\s+(\d+)", Path(f"/proc/{child}/status").read_text(), re.S):
                return int(found[1])
    return 0


def peak_memory(plays):
    ansible = plays.ansible
    ansible.hosts = plays.inventories["local"]
    table("The gate's peak memory for a large plan", "Content", "plan.json", "Peak memory", "Target")
    for label, data_of in SHAPES.items():
        process = ansible.start("ansible-playbook", "gantry.deploy.plan", ansible.write_play(_tasks(plays, data_of)))
        peak = 0
        with ThreadPoolExecutor() as pool:
            run = pool.submit(ansible.finish, process)
            while not run.done():
                peak = max(peak, _gates_peak(process.pid) * 1024 / 1e6)
                time.sleep(0.05)
            run.result()
        assert peak, "the gate was not found"
        size = (ansible.folder / "plan.json").stat().st_size / 1e6
        row(label, f"{size:.0f} MB", f"{peak:.0f} MB", verdict("400 MB", peak <= 400))
