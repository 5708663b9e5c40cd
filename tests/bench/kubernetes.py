"""Each Kubernetes module and lookup against kubernetes.core, on a cluster with controllers and a node."""

import statistics
import time
from pathlib import Path

import yaml

from bench.report import ms, row, table
from k8s.objects import config_map, deployment
from testbed.kube import api_server
from testbed.kubelet import NODE
from testbed.modules import Modules
from testbed.processes import tool

MANY = 500


def _module(name, args_of):
    """args_of takes the task's number, so that each of a play's tasks may have something to change."""
    return lambda collection, number: {f"{collection}.{name}": args_of(number)}


def _lookup(name, keywords):
    return lambda collection, _: {
        "ansible.builtin.set_fact": {"n": f"{{{{ query('{collection}.{name}', {keywords}) | length }}}}"}
    }


def _tasks(folder):
    here = {"namespace": "default"}
    pod, web = here | {"pod": "box"}, here | {"api_version": "apps/v1", "kind": "Deployment", "name": "web"}
    service = here | {"name": "web", "ports": [{"port": 80, "protocol": "TCP"}]}
    taint = {"name": NODE, "taints": [{"key": "bench", "effect": "PreferNoSchedule"}]}

    def patch(number):
        return [{"op": "add", "path": "/data/n", "value": str(number)}]

    return {
        "`k8s`, no change": _module("k8s", lambda _: here | {"definition": config_map(a="1")}),
        "`k8s_info` of one object": _module("k8s_info", lambda _: web),
        f"`k8s_info` of {MANY}": _module("k8s_info", lambda _: {"kind": "ConfigMap", "namespace": "many"}),
        "The lookup `k8s` of one object": _lookup("k8s", "kind='ConfigMap', namespace='default', resource_name='web'"),
        f"The lookup `k8s` of {MANY}": _lookup("k8s", "kind='ConfigMap', namespace='many'"),
        "The lookup `kustomize` of one object": _lookup("kustomize", f"dir='{folder}/1'"),
        f"The lookup `kustomize` of {MANY}": _lookup("kustomize", f"dir='{folder}/{MANY}'"),
        "`k8s_cluster_info`": _module("k8s_cluster_info", lambda _: {}),
        "`k8s_exec`": _module("k8s_exec", lambda _: pod | {"command": "true"}),
        "`k8s_cp` of a line": _module("k8s_cp", lambda n: pod | {"remote_path": "/tmp/line", "content": str(n)}),
        "`k8s_cp` of 20 MB": _module(
            "k8s_cp", lambda n: pod | {"remote_path": f"/tmp/{n}", "local_path": f"{folder}/big"}
        ),
        "`k8s_log`": _module("k8s_log", lambda _: here | {"name": "box"}),
        "`k8s_json_patch`": _module(
            "k8s_json_patch", lambda n: here | {"kind": "ConfigMap", "name": "web", "patch": patch(n)}
        ),
        "`k8s_scale`, no wait": _module("k8s_scale", lambda n: web | {"replicas": 1 + n % 2, "wait": False}),
        "`k8s_rollback`": _module("k8s_rollback", lambda _: web),
        "`k8s_service`, no change": _module("k8s_service", lambda _: service),
        "`k8s_taint`": _module("k8s_taint", lambda n: taint | {"state": ("present", "absent")[n % 2]}),
        "`k8s_drain`, to cordon": _module(
            "k8s_drain", lambda n: {"name": NODE, "state": ("cordon", "uncordon")[n % 2]}
        ),
    }


def _arrange(folder, cluster):
    many = [config_map(f"web-{number}", a="1") for number in range(MANY)]
    for count in (1, MANY):
        (folder / str(count)).mkdir()
        (folder / f"{count}/maps.yml").write_text(yaml.safe_dump_all([{"apiVersion": "v1"} | o for o in many[:count]]))
        (folder / f"{count}/kustomization.yaml").write_text("namePrefix: a-\nresources: [maps.yml]\n")
    (folder / "big").write_bytes(bytes(range(256)) * 80_000)
    container = {"name": "box", "image": "box", "command": ["echo", "started"]}
    box = {"kind": "Pod", "metadata": {"name": "box"}, "spec": {"containers": [container]}}
    namespace = {"kind": "Namespace", "metadata": {"name": "many"}}
    for name, objects in (
        ("many", [namespace, *many]),
        ("default", [box, deployment()]),
        ("default", deployment("web:2")),
    ):
        args = {"kubeconfig": cluster.kubeconfig, "namespace": name, "definition": objects, "wait": True}
        Modules(folder).run("k8s", args)


def race(plays):
    table("Kubernetes, local", "Task", "Gantry", "Peer", "Times faster")
    ansible, folder = plays.ansible, plays.work.folder / "kubernetes"
    ansible.hosts, numbers = plays.inventories["local"], iter(range(10**6))

    def seconds(task, collection, count):
        play = ansible.write_play([task(collection, next(numbers)) for _ in range(count)])
        start = time.perf_counter()
        ansible.run("ansible-playbook", play)
        return time.perf_counter() - start

    def one_task(task, collection, more):
        return (seconds(task, collection, 1 + more) - seconds(task, collection, 1)) / more

    with api_server(folder, controllers=True) as cluster:
        _arrange(folder, cluster)
        path = f"{ansible.env['PATH']}:{Path(tool('kubectl')).parent}"
        before, ansible.env = ansible.env, ansible.env | {"KUBECONFIG": str(cluster.kubeconfig), "PATH": path}
        for label, task in _tasks(folder).items():
            seconds(task, "gantry.deploy", 1)  # Fills the cache.
            turns = [
                (one_task(task, "gantry.deploy", 16), one_task(task, "kubernetes.core", 4)) for _ in range(plays.rounds)
            ]
            ours, theirs = map(statistics.median, zip(*turns, strict=True))
            row(label, ms(ours), ms(theirs), f"{theirs / ours:.1f}")
        ansible.env = before
