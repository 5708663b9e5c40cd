"""Each Kubernetes module and lookup against kubernetes.core, on a cluster with controllers and a node."""

import itertools
from pathlib import Path

import yaml

from bench import converged
from bench.report import ms, row, table
from bench.turns import Rival, task_seconds
from k8s.objects import config_map, deployment
from testbed.kube import api_server
from testbed.kubelet import NODE
from testbed.modules import Modules
from testbed.processes import tool

MANY = 500
HERE = {"namespace": "default"}
POD, WEB = HERE | {"pod": "box"}, HERE | {"api_version": "apps/v1", "kind": "Deployment", "name": "web"}
TAINT = {"name": NODE, "taints": [{"key": "bench", "effect": "PreferNoSchedule"}]}


def _patch(number):
    patch = [{"op": "add", "path": "/data/n", "value": str(number)}]
    return HERE | {"kind": "ConfigMap", "name": "web", "patch": patch}


def _module(name, args):
    return converged.module(name, args, f"kubernetes.core.{name}")


def _lookup(name, keywords):
    return converged.lookup(name, keywords, f"kubernetes.core.{name}")


def _unchanged(folder):
    return [
        _module("k8s", HERE | {"definition": config_map(a="1")}),
        _module("k8s_info", WEB),
        _module("k8s_cluster_info", {}),
        _module("k8s_service", HERE | {"name": "web", "ports": [{"port": 80, "protocol": "TCP"}]}),
        _module("k8s_json_patch", _patch("same")),
        _module("k8s_scale", WEB | {"replicas": 1, "wait": False}),
        _module("k8s_taint", TAINT | {"state": "absent"}),
        _module("k8s_drain", {"name": NODE, "state": "uncordon"}),
        _module("k8s_log", HERE | {"name": "box"}),
        _module("k8s_cp", POD | {"remote_path": "/tmp/line", "content": "same"}),
        _lookup("k8s", "kind='ConfigMap', namespace='default', resource_name='web'"),
        _lookup("kustomize", f"dir='{folder}/1'"),
    ]


def _others(folder):
    """Each function takes the task's number, so that each of a play's tasks may have something to change."""
    return {
        f"`k8s_info` of {MANY}": lambda _: _module("k8s_info", {"kind": "ConfigMap", "namespace": "many"}),
        f"The lookup `k8s` of {MANY}": lambda _: _lookup("k8s", "kind='ConfigMap', namespace='many'"),
        f"The lookup `kustomize` of {MANY}": lambda _: _lookup("kustomize", f"dir='{folder}/{MANY}'"),
        "`k8s_exec`": lambda _: _module("k8s_exec", POD | {"command": "true"}),
        "`k8s_cp` of a line": lambda n: _module("k8s_cp", POD | {"remote_path": "/tmp/line", "content": str(n)}),
        "`k8s_cp` of 20 MB": lambda n: _module(
            "k8s_cp", POD | {"remote_path": f"/tmp/{n}", "local_path": f"{folder}/big"}
        ),
        "`k8s_json_patch`": lambda n: _module("k8s_json_patch", _patch(n)),
        "`k8s_scale`, no wait": lambda n: _module("k8s_scale", WEB | {"replicas": 1 + n % 2, "wait": False}),
        "`k8s_rollback`": lambda _: _module("k8s_rollback", WEB),
        "`k8s_taint`": lambda n: _module("k8s_taint", TAINT | {"state": ("present", "absent")[n % 2]}),
        "`k8s_drain`, to cordon": lambda n: _module(
            "k8s_drain", {"name": NODE, "state": ("cordon", "uncordon")[n % 2]}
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


def _race_others(plays, folder):
    table("Changes and large reads, on Kubernetes", "Task", "Gantry", "Peer", "Times faster")
    numbers = itertools.count()
    for label, row_of in _others(folder).items():

        def tasks(count, side, row_of=row_of):
            return [row_of(next(numbers))[side] for _ in range(count)]

        ours, theirs = Rival(lambda count: tasks(count, 1), 4), Rival(lambda count: tasks(count, 2), 2)
        ours, theirs = task_seconds(plays.ansible, [ours, theirs, ours], rounds=1).values()
        row(label, ms(ours), ms(theirs), f"{theirs / ours:.1f}")


def race(plays):
    ansible, folder = plays.ansible, plays.work.folder / "kubernetes"
    with api_server(folder, controllers=True) as cluster:
        _arrange(folder, cluster)
        path = f"{ansible.env['PATH']}:{Path(tool('kubectl')).parent}"
        before, ansible.env = ansible.env, ansible.env | {"KUBECONFIG": str(cluster.kubeconfig), "PATH": path}
        table("Nothing to change, on Kubernetes", *converged.HEADINGS)
        converged.race(plays, _unchanged(folder))
        _race_others(plays, folder)
        ansible.env = before
