"""The examples of the modules that edit live objects, as one release."""

import pytest

from k8s.objects import deployment
from testbed.processes import ROOT

EXAMPLES = ("k8s_json_patch", "k8s_scale", "k8s_service", "k8s_taint", "k8s_rollback")


@pytest.mark.slow
def test_plan_apply_and_undo(ansible, full_space):
    def state():
        web, worker = (shop.get("deployments", name)["spec"] for name in ("web", "worker"))
        container = web["template"]["spec"]["containers"][0]
        taints = shop.cluster.request("GET", node)["spec"].get("taints", [])
        keys = [taint["key"] for taint in taints if not taint["key"].startswith("node.")]
        return (
            container["image"],
            container["args"],
            web["replicas"],
            worker["replicas"],
            keys,
            bool(shop.get("services")),
        )

    shop, node = full_space, "/api/v1/nodes/gpu-1"
    shop.name = "shop"
    worker = deployment(app="worker") | {"metadata": {"name": "worker", "labels": {"tier": "worker"}}}
    gpu = {
        "kind": "Node",
        "metadata": {"name": "gpu-1"},
        "spec": {"taints": [{"key": "maintenance", "effect": "NoSchedule"}]},
    }
    shop.run([{"kind": "Namespace", "metadata": {"name": "shop"}}, deployment(args=["serve"]), worker, gpu], wait=True)
    before = state()
    ansible.env["KUBECONFIG"] = str(shop.cluster.kubeconfig)
    tasks = [{"ansible.builtin.import_tasks": str(ROOT / f"modules/k8s/examples/{name}.yml")} for name in EXAMPLES]
    play = {"vars": {"web_image": "web:missing", "rollout_timeout": 1}}
    try:
        ansible.plan(tasks, **play)
        assert state() == before
        ansible.apply(tasks, **play)
        assert state() == ("web:1", ["serve", "--verbose"], 3, 0, ["dedicated"], True)
        ansible.undo(tasks, **play)
        assert state() == before
    finally:
        shop.cluster.request("DELETE", node)
