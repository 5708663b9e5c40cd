"""k8s_drain, on a cluster without controllers: the tests make the pods, and move them."""

import contextlib
import itertools

import pytest
import yaml

from k8s.objects import deployment
from testbed.faults import Trial
from testbed.kube import next_second
from testbed.processes import ROOT

SCRATCH = {"volumes": [{"name": "scratch", "emptyDir": {}}]}
ANY_POD = {"force": True, "ignore_daemonsets": True, "delete_emptydir_data": True}


class Nodes:
    """Two nodes, 1 and 2, whose pods are in one namespace."""

    def __init__(self, space):
        self.space, self.request, self._numbers = space, space.cluster.request, itertools.count()

    def name(self, node):
        return f"{self.space.name}-{node}"

    def path(self, node):
        return f"/api/v1/nodes/{self.name(node)}"

    def task(self, node, state="drain", **delete_options):
        options = {"name": self.name(node), "state": state, "delete_options": delete_options}
        return "k8s_drain", {"kubeconfig": self.space.api.kubeconfig, **options}

    def cordoned(self):
        return [node for node in (1, 2) if self.request("GET", self.path(node))["spec"].get("unschedulable")]

    def add(self, node, app, kind="ReplicaSet", **spec):
        """Makes a running pod, which goes at once when it is deleted. Without a kind, it has no controller."""
        metadata = {"name": app, "labels": {"app": app, "pod-template-hash": f"h{next(self._numbers)}"}}
        if kind:
            metadata["name"] += f"-{metadata['labels']['pod-template-hash']}"
            owner = {"apiVersion": "apps/v1", "kind": kind, "name": metadata["name"], "uid": "1", "controller": True}
            metadata["ownerReferences"] = [owner]
        spec = {"nodeName": self.name(node), "terminationGracePeriodSeconds": 0, **spec}
        spec["containers"] = [{"name": "main", "image": "web:1"}]
        self.request("POST", self.space.path("pods", ""), {"metadata": metadata, "spec": spec})
        status = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
        self.space.edit("pods", {"status": status}, f"{metadata['name']}/status")
        return metadata["name"]

    def apps(self):
        return sorted(pod["metadata"]["labels"]["app"] for pod in self.space.get("pods", "")["items"])

    def budget(self, app, allowed):
        folder = f"/apis/policy/v1/namespaces/{self.space.name}/poddisruptionbudgets"
        if not self.request("GET", f"{folder}/{app}"):
            spec = {"minAvailable": 1, "selector": {"matchLabels": {"app": app}}}
            self.request("POST", folder, {"metadata": {"name": app}, "spec": spec})
        status = {"observedGeneration": 1, "disruptionsAllowed": allowed, "currentHealthy": 1, "desiredHealthy": 1}
        self.request("PATCH", f"{folder}/{app}/status", {"status": status | {"expectedPods": 1}})

    @contextlib.contextmanager
    def rescheduling(self):
        """Makes each evicted pod again under another name, on the other node."""

        def move(call, forward):
            if not call.path.endswith("/eviction"):
                return forward(call)
            pod = self.request("GET", call.path.removesuffix("/eviction"))
            reply = forward(call)
            other = 2 if pod["spec"]["nodeName"] == self.name(1) else 1
            self.add(other, pod["metadata"]["labels"]["app"], volumes=pod["spec"].get("volumes"))
            return reply

        remove = self.space.api.use(move)
        yield
        remove()


@pytest.fixture
def nodes(space):
    nodes = Nodes(space)
    for node in (1, 2):
        nodes.request("POST", "/api/v1/nodes", {"metadata": {"name": nodes.name(node), "labels": {"pool": "a"}}})
    yield nodes
    for node in (1, 2):
        nodes.request("DELETE", nodes.path(node))


def rolling(nodes):
    return [nodes.task(node, state, **ANY_POD) for node in (1, 2) for state in ("drain", "uncordon")]


def test_a_drain_is_planned_guarded_applied_and_undone(nodes, modules, pipeline):
    web = nodes.add(1, "web")
    for app, kind, spec in [("cache", "ReplicaSet", SCRATCH), ("agent", "DaemonSet", SCRATCH), ("lone", None, {})]:
        nodes.add(1, app, kind, **spec)
    nodes.add(2, "far")
    blocked = modules.fail(*nodes.task(1))["msg"]
    assert [line.rpartition("/")[2][:4] for line in blocked.splitlines()[1:]] == ["lone", "cach", "agen"]
    module, args = task = nodes.task(1, **ANY_POD, wait_timeout=9)
    assert "deny forbids" in modules.fail(module, args | {"deny": ["remove"]})["msg"]
    assert nodes.space.writes() == []

    plan = pipeline.plan([task])
    review = plan.path.with_suffix(".md").read_text()
    assert all(text in review for text in (web, "emptyDir volumes is lost", "Nothing will make it", "no disruption"))
    assert pipeline.apply(plan, [task])[0]["result"].endswith("marked unschedulable. 3 Pod(s) deleted from node.")
    assert (nodes.cordoned(), nodes.apps(), modules.run(*task)["changed"]) == ([1], ["agent", "far"], False)
    assert (pipeline.undo(plan, [task]).error, nodes.cordoned()) == (None, [])
    assert len(plan.receipt["entries"][0]["undo"]["kept"]) == 3


def test_a_budget_is_named_and_waited_for(nodes, modules):
    path = nodes.space.path("pods", nodes.add(1, "web"))
    nodes.budget("web", allowed=0)
    assert "allows no eviction now" in modules.run(*nodes.task(1), check=True)["warnings"][0]
    failed = modules.fail(*nodes.task(1, wait_timeout=1))
    assert ("The disruption budget web needs" in failed["msg"], failed["changed"], nodes.apps()) == (
        True,
        True,
        ["web"],
    )

    def relent(call, forward):
        refused = forward(call)
        nodes.budget("web", allowed=1)
        return refused

    nodes.space.api.on(f"POST {path}/eviction", relent)
    assert (modules.run(*nodes.task(1))["changed"], nodes.apps()) == (True, [])


def test_a_pod_that_does_not_stop_fails_each_attempt(nodes, modules):
    nodes.add(1, "web", terminationGracePeriodSeconds=30)
    for is_first in (True, False):
        failed = modules.fail(*nodes.task(1, wait_timeout=1, disable_eviction=True))
        assert ("still terminating" in failed["msg"], failed["changed"]) == (True, is_first)


def test_a_newer_pod_of_the_same_name_is_not_evicted(nodes, modules):
    def replace(call, forward):
        nodes.request("DELETE", nodes.space.path("pods", "lone"))
        nodes.add(2, "lone", None)
        return forward(call)

    nodes.space.api.on(f"POST {nodes.space.path('pods', nodes.add(1, 'lone', None))}/eviction", replace)
    modules.run(*nodes.task(1, force=True))
    assert nodes.apps() == ["lone"]


@pytest.mark.slow
def test_nodes_are_drained_in_turn_under_one_plan(nodes, pipeline):
    nodes.add(1, "web")
    nodes.add(1, "cache", **SCRATCH)
    fresh = deployment()
    fresh["spec"]["template"]["spec"] |= SCRATCH
    fresh["metadata"]["name"] = "fresh"
    tasks = [("k8s", nodes.space.args(fresh)), *rolling(nodes)]
    plan = pipeline.plan(tasks)
    nodes.add(2, "scaled-up")
    with nodes.rescheduling():
        pipeline.attempt(plan, tasks, until=3, after_preflight=lambda: nodes.add(1, "fresh", **SCRATCH))
        results = pipeline.apply(plan, tasks)
    assert [result["changed"] for result in results[3:]] == [True, True]
    assert {pod["spec"]["nodeName"] for pod in nodes.space.get("pods", "")["items"]} == {nodes.name(1)}
    assert not any(result["changed"] for result in pipeline.apply(plan, tasks))
    assert (pipeline.undo(plan, tasks).error, nodes.cordoned(), len(nodes.apps())) == (None, [], 4)


@pytest.mark.parametrize(("kind", "spec"), [(None, {}), ("StatefulSet", SCRATCH)])
def test_a_pod_with_something_to_lose_is_not_evicted_unreviewed(nodes, pipeline, kind, spec):
    def arrive(call, forward):
        if "dryRun" not in call.path:
            nodes.add(1, "late", kind, **spec)
        return forward(call)

    nodes.add(1, "cache", **SCRATCH)
    plan = pipeline.plan(tasks := rolling(nodes))
    nodes.space.api.on(f"PATCH {nodes.path(1)}", arrive)
    assert "go beyond the approved plan" in pipeline.attempt(plan, tasks)[-1]["msg"]
    assert ("was not planned" in pipeline.refusal(plan, tasks), nodes.apps()) == (True, ["cache", "late"])


def test_an_undo_leaves_the_cordon_of_another(nodes, go_back):
    def cordon_anew():
        next_second()
        for value in (None, True):
            nodes.request("PATCH", nodes.path(1), {"spec": {"unschedulable": value}})

    _, undone = go_back(nodes.task(1, "cordon"), between=cordon_anew)
    assert ("has been changed since" in undone.error, nodes.cordoned()) == (True, [1])


def test_the_examples(nodes, ansible):
    nodes.add(1, "web")
    ansible.env["KUBECONFIG"] = str(nodes.space.cluster.kubeconfig)
    examples = {"ansible.builtin.import_tasks": str(ROOT / "modules/k8s/examples/k8s_drain.yml")}
    run = ansible.play([examples | {"vars": {"node_name": nodes.name(1)}}])
    assert ([result["changed"] for result in run.results], nodes.apps(), nodes.cordoned()) == ([True, True], [], [])


@pytest.mark.slow
def test_the_guide(nodes, ansible):
    nodes.add(1, "cache", **SCRATCH)
    (play,) = yaml.safe_load((ROOT / "docs/drain.md").read_text().split("```yaml")[1].split("```")[0])
    play["tasks"][1]["ansible.builtin.command"] = "true"
    playbook = ansible.folder / "upgrade.yml"
    playbook.write_text(yaml.safe_dump([play | {"hosts": f"{nodes.space.name}-*", "gather_facts": False}]))
    ansible.hosts |= {nodes.name(node): ansible.hosts["localhost"] for node in (1, 2)}
    ansible.env["K8S_AUTH_HOST"] = nodes.space.api.url
    ansible.plan(playbook)
    with nodes.rescheduling():
        run = ansible.apply(playbook)
    assert ["1 Pod(s) deleted" in result["result"] for result in run.results[::3]] == [True, True]
    assert (nodes.cordoned(), ansible.receipt()["state"]) == ([], "applied")


@pytest.mark.faults
def test_faults(nodes, sweep):
    @contextlib.contextmanager
    def arrange():
        nodes.request("PATCH", nodes.path(1), {"spec": {"unschedulable": None}})
        nodes.add(1, "web")

        def snapshot():
            return nodes.cordoned(), nodes.apps()

        def verify():
            assert snapshot() == ([1], [])

        module, args = nodes.task(1, wait_timeout=5)
        yield Trial(nodes.space.api, module, args | {"request_timeout": "1s"}, verify, snapshot)

    sweep(arrange)
