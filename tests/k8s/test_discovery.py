"""What the tasks of one run share of a cluster's kinds and identity, and when they must ask again."""

import json

import pytest

from testbed.gate import Gate
from testbed.processes import wait_for

CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
IDENTITY = "GET /api/v1/namespaces/kube-system"
FLOW_SCHEMA = "x-kubernetes-pf-flowschema-uid"


@pytest.fixture
def task(space, modules):
    """Runs k8s tasks of one run. The proxy has the calls of the last."""
    with Gate(modules.folder, modules.env) as gate:

        def run(definition, expect=modules.run, **options):
            space.api.calls.clear()
            args = space.args(definition, **options)
            return gate.run_task("write", "k8s", args, lambda given: expect("k8s", given), check=False)

        yield run


def config_map(name):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}}


def widget(space, name="a"):
    return {"apiVersion": f"{space.name}.example/v1", "kind": "Widget", "metadata": {"name": name}}


def define(space, plural="widgets", kind="Widget", scope="Namespaced", version="v1"):
    group, schema = f"{space.name}.example", {"openAPIV3Schema": {"type": "object"}}
    versions = [{"name": version, "served": True, "storage": True, "schema": schema}]
    spec = {"group": group, "scope": scope, "names": {"plural": plural, "kind": kind}, "versions": versions}
    space.cluster.request("POST", CRDS, {"metadata": {"name": f"{plural}.{group}"}, "spec": spec})
    wait_for(lambda: f'"{plural}"' in json.dumps(space.cluster.request("GET", f"/apis/{group}/{version}")), kind)


def undefine(space):
    space.cluster.request("DELETE", f"{CRDS}/widgets.{space.name}.example")
    wait_for(lambda: not space.cluster.request("GET", f"/apis/{space.name}.example/v1"), "the CRD to go")


def clusters(plan):
    return [entry["target"]["cluster_id"] for entry in plan.entries]


def test_a_run_asks_once_for_each_login_which_cluster_it_is(space, pipeline):
    uid = space.cluster.request("GET", "/api/v1/namespaces/kube-system")["metadata"]["uid"]
    other = {"impersonate_user": "other", "impersonate_groups": ["system:masters"]}
    tasks = [("k8s", space.args(config_map(name))) for name in "abc"]
    tasks += [("k8s", space.args(config_map(name), **other)) for name in "de"]
    assert clusters(pipeline.plan(tasks)) == [uid] * 5
    assert space.api.actions.count(IDENTITY) == 2


@pytest.mark.parametrize("names_flow_schema", [True, False])
def test_a_cluster_that_is_replaced_during_a_run_is_another(space, pipeline, names_flow_schema):
    def answer_as_cluster(call, forward):
        cluster = "new" if any(action.endswith("/configmaps/b") for action in space.api.actions) else "old"
        reply = forward(call)
        del reply.headers[FLOW_SCHEMA]
        if names_flow_schema:
            reply.headers[FLOW_SCHEMA] = f"schema of {cluster}"
        if call.action == IDENTITY:
            reply.body = json.dumps({"metadata": {"uid": cluster}}).encode()
        return reply

    space.api.use(answer_as_cluster)
    assert clusters(pipeline.plan([("k8s", space.args(config_map(name))) for name in "ab"])) == ["old", "new"]


def test_an_object_that_is_where_its_kind_was_needs_no_discovery(space, task):
    define(space)
    discovery = f"GET /apis/{space.name}.example/v1"
    task(widget(space))
    assert not task(widget(space))["changed"]
    assert space.api.actions == [f"{discovery}/namespaces/{space.name}/widgets/a"]
    assert task(widget(space, "b"))["changed"]
    reads = [action for action in space.api.actions if action.startswith("GET")]
    assert reads == [f"{discovery}/namespaces/{space.name}/widgets/b", discovery]


@pytest.mark.parametrize("change", ["scope", "plural", "plural of another kind"])
def test_a_kind_that_has_moved_is_found(space, task, change):
    define(space)
    task(widget(space))
    undefine(space)
    group = f"/apis/{space.name}.example/v1"
    if change == "scope":
        define(space, scope="Cluster")
        path = f"{group}/widgets"
    else:
        define(space, plural="things")
        path = f"{group}/namespaces/{space.name}/things"
    if change == "plural of another kind":
        define(space, kind="Gadget")
        space.cluster.request("POST", f"{group}/namespaces/{space.name}/widgets", widget(space) | {"kind": "Gadget"})
    space.cluster.request("POST", path, widget(space))
    assert task(widget(space), state="absent")["changed"]
    assert space.cluster.request("GET", f"{path}/a") is None


def test_a_kind_that_is_no_longer_served_is_refused(space, task, modules):
    define(space)
    task(widget(space))
    undefine(space)
    define(space, version="v2")
    assert "the cluster has no kind Widget" in task(widget(space), modules.fail)["msg"]


def test_each_kind_is_looked_for_where_the_server_has_it(space, modules):
    apis = modules.run("k8s_cluster_info", {"kubeconfig": space.api.kubeconfig})["apis"]
    undiscovered = set()
    for version, kinds in apis.items():
        group = "/api/v1" if version == "v1" else f"/apis/{version}"
        for kind, api in kinds.items():
            space.api.calls.clear()
            args = {"kubeconfig": space.api.kubeconfig, "namespace": space.name, "name": "a"}
            modules.finish(modules.start("k8s_info", args | {"api_version": version, "kind": kind}))
            place = f"/namespaces/{space.name}" if api["namespaced"] else ""
            assert f"GET {group}{place}/{api['name']}/a" in space.api.actions
            if f"GET {group}" not in space.api.actions:
                undiscovered.add(kind)
    assert {"Deployment", "Job", "RoleBinding", "ServiceAccount"} <= undiscovered
