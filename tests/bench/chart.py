"""A first install of a real chart, with its hooks and waits, on a new cluster with controllers."""

import statistics
import subprocess
import time

from bench.report import ms, row, table, verdict
from testbed.kube import api_server
from testbed.processes import tool

RUNS = 3


def against_helm(work, chart):
    def ours(kubeconfig):
        target = {"name": "app", "namespace": "app", "create_namespace": True, "kubeconfig": kubeconfig}
        assert work.modules.run("helm", target | {"chart_ref": chart, "wait": True})["changed"]

    def theirs(kubeconfig):
        command = [tool("helm"), "upgrade", "--install", "app", chart, "--wait", f"--kubeconfig={kubeconfig}"]
        command += ["--namespace=app", "--create-namespace"]
        subprocess.run(command, env=work.modules.env, check=True, capture_output=True)

    def seconds(install):
        with api_server(work.folder / work.new_name(), controllers=True) as cluster:
            start = time.perf_counter()
            install(cluster.kubeconfig)
            return time.perf_counter() - start

    turns = [(seconds(ours), seconds(theirs)) for _ in range(RUNS)]
    our_time, their_time = map(statistics.median, zip(*turns, strict=True))
    ratio = their_time / our_time
    table("A first install with hooks and waits, on loopback", "Chart", "Gantry", "helm", "Times faster", "Target")
    row(chart.name, ms(our_time), ms(their_time), f"{ratio:.1f}", verdict(1, ratio > 1))
