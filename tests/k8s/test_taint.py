import pytest

OURS = {"key": "dedicated", "value": "gpu", "effect": "NoExecute"}
OLD = {"key": "old", "effect": "NoSchedule"}
THEIRS = {"key": "ToBeDeletedByClusterAutoscaler", "effect": "NoSchedule"}
PRESSURE = {"key": "node.kubernetes.io/disk-pressure", "effect": "NoSchedule"}


class Node:
    def __init__(self, space):
        self.space, self.path = space, f"/api/v1/nodes/{space.name}"
        space.cluster.request("POST", "/api/v1/nodes", {"metadata": {"name": space.name}})
        space.cluster.request("PATCH", self.path, {"spec": {"taints": [OLD]}})

    def task(self, *taints, **options):
        return "k8s_taint", {
            "kubeconfig": self.space.api.kubeconfig,
            "name": self.space.name,
            "taints": taints,
        } | options

    def taints(self):
        return self.space.cluster.request("GET", self.path)["spec"].get("taints", [])

    def gets(self, taint, manager):
        patch = {"spec": {"taints": [taint, *self.taints()]}}
        self.space.cluster.request("PATCH", f"{self.path}?fieldManager={manager}", patch)


@pytest.fixture
def node(space):
    yield (node := Node(space))
    space.cluster.request("DELETE", node.path)


def test_others_taints_come_between_the_plan_the_write_and_the_undo(space, node, pipeline):
    by_hand = {"key": "by-hand", "effect": "PreferNoSchedule"}
    plan = pipeline.plan(tasks := [node.task(OURS), node.task({"key": "old"}, state="absent")])
    assert "are evicted" in plan.path.with_suffix(".md").read_text()
    node.gets(THEIRS, "cluster-autoscaler")
    space.before_next_patch(lambda: node.gets(PRESSURE, "kube-controller-manager"))
    pipeline.apply(plan, tasks)
    assert node.taints() == [PRESSURE, THEIRS, OURS]
    node.gets(by_hand, "kubectl-taint")
    assert pipeline.undo(plan, tasks).error is None
    assert sorted(map(str, node.taints())) == sorted(map(str, [OLD, by_hand, PRESSURE, THEIRS]))


def test_replace_removes_only_what_was_reviewed(node, pipeline):
    plan = pipeline.plan(tasks := [node.task(OURS, replace=True)])
    node.gets(THEIRS, "cluster-autoscaler")
    assert "ToBeDeletedByClusterAutoscaler:NoSchedule" in pipeline.refusal(plan, tasks)
    plan = pipeline.plan(tasks)
    node.gets(PRESSURE, "kube-controller-manager")
    pipeline.apply(plan, tasks)
    assert node.taints() == [PRESSURE, OURS]


def test_an_undo_leaves_a_taint_whose_value_has_changed(node, modules, go_back):
    _, undone = go_back(node.task(OURS), between=lambda: modules.run(*node.task(OURS | {"value": "tpu"})))
    assert ("changed since" in undone.error, node.taints()) == (True, [OLD, OURS | {"value": "tpu"}])
