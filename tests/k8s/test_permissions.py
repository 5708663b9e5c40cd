"""Each module works for a user who has just the rights that docs/permissions.md gives for it."""

import itertools

import pytest

from helm.charts import WEB, chart, definition, manifest
from k8s.objects import config_map, deployment
from testbed.processes import wait_for

RBAC = "/apis/rbac.authorization.k8s.io/v1"
WRITE = "get create patch delete"
RECORDS = {"secrets": "get list create update delete"}
CHART = dict.fromkeys(("configmaps", "services", "deployments"), WRITE)

_users = itertools.count()


@pytest.fixture
def user(space):
    """Returns the kubeconfig of a new user, who has the verbs on each resource."""

    def make(rights, *, in_cluster=None):
        name = f"{space.name}-user-{next(_users)}"
        for folder, kind, given in [
            (f"{RBAC}/namespaces/{space.name}", "Role", rights),
            (RBAC, "ClusterRole", in_cluster),
        ]:
            rules = [
                {"apiGroups": ["*"], "resources": [r], "verbs": verbs.split()} for r, verbs in (given or {}).items()
            ]
            binding = {"roleRef": {"kind": kind, "name": name}, "subjects": [{"kind": "User", "name": name}]}
            space.cluster.request("POST", f"{folder}/{kind.lower()}s", {"metadata": {"name": name}, "rules": rules})
            space.cluster.request("POST", f"{folder}/{kind.lower()}bindings", {"metadata": {"name": name}, **binding})
        for resource, verbs in (rights | (in_cluster or {})).items():
            resource, _, subresource = resource.partition("/")
            asked = {
                "namespace": space.name,
                "resource": resource,
                "subresource": subresource,
                "verb": verbs.split()[0],
            }
            review = {"spec": {"user": name, "resourceAttributes": asked}}
            path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
            wait_for(lambda: space.cluster.request("POST", path, review)["status"]["allowed"], "the rights")  # noqa: B023
        config = space.cluster.config()
        config["users"][0]["user"]["as"] = name
        return config

    return make


def test_k8s(space, user, modules, pipeline):
    def args(rights, definition=None, **options):
        return space.args(definition, **options) | {"kubeconfig": user(rights)}

    maps, inventory = {"configmaps": WRITE}, {"configmaps": f"{WRITE} update"}
    space.run([config_map("old", {"a": "b"}), config_map(a="0")], prune="shop")
    planner = [
        ("k8s", args({"configmaps": "get", "deployments": "get"}, [config_map(a="1"), deployment()], prune="shop"))
    ]
    plan = pipeline.plan(planner)
    assert "could not be asked" in plan.results[0]["warnings"][0]
    deployer = [("k8s", args(inventory | {"deployments": WRITE}, [config_map(a="1"), deployment()], prune="shop"))]
    pipeline.apply(plan, deployer)
    assert pipeline.undo(plan, deployer).error is None
    first = [("k8s", args(inventory, config_map("first"), prune="new"))]
    pipeline.apply(plan := pipeline.plan(first), first)
    assert pipeline.undo(plan, first).error is None
    by_label = {"kind": "ConfigMap", "label_selectors": ["a=b"]}
    for given in [
        args({"configmaps": "get update"}, config_map(a="2"), force=True),
        args({"configmaps": "get list patch"}, {"data": {"a": "3"}}, state="patched", **by_label),
        args({"configmaps": "get list delete"}, state="absent", **by_label),
        args(maps, config_map("new"), apply=True, server_side_apply={"field_manager": "ci"}),
    ]:
        result = modules.run("k8s", given)
        assert (result["changed"], result.get("warnings")) == (True, None)
    for verb, name in [("get", "web"), ("list", None)]:
        search = {"kind": "ConfigMap", "name": name, "namespace": space.name, "kubeconfig": user({"configmaps": verb})}
        assert modules.run("k8s_info", search)["resources"]


def test_a_cluster_is_known_by_kube_system_if_that_may_be_read(space, user, pipeline):
    def target(**rights):
        task = space.args(config_map()) | {"kubeconfig": user({"configmaps": WRITE}, **rights)}
        return pipeline.plan([("k8s", task)]).entries[0]["target"]

    uid = space.cluster.request("GET", "/api/v1/namespaces/kube-system")["metadata"]["uid"]
    assert (uid in target().values(), uid in target(in_cluster={"namespaces": "get"}).values()) == (False, True)


def test_helm(space, user, modules, go_back, tmp_path):
    def release(rights, in_cluster=None, **options):
        return {"name": "web", "namespace": space.name, "kubeconfig": user(rights, in_cluster=in_cluster), **options}

    records = {"secrets": "get list"}
    assert modules.run("helm", release(records | dict.fromkeys(CHART, "get"), chart_ref=WEB), check=True)["changed"]
    modules.run("helm", release(RECORDS | CHART, chart_ref=WEB))
    assert not modules.run("helm", release(records, chart_ref=WEB))["changed"]
    space.edit("configmaps", {"data": dict.fromkeys(space.get("configmaps")["data"], "edited")})
    reader = release(records | dict.fromkeys(CHART, "get"), chart_ref=WEB, drift="report")
    assert modules.run("helm", reader)["drift"]
    assert modules.run("helm_info", release(records))["status"]["revision"] == "1"
    assert go_back(("helm", release(RECORDS | CHART, chart_ref=WEB, values={"greeting": "Hi"})))[1].error is None
    assert modules.run("helm_rollback", release(RECORDS | CHART, revision=2))["changed"]
    forced = release(RECORDS | dict.fromkeys(CHART, f"{WRITE} update"), chart_ref=WEB, force=True)
    assert modules.run("helm", forced)["changed"]

    waiting = release(RECORDS | CHART | {"replicasets": "list"}, chart_ref=WEB, values={"a": 1}, wait=True, timeout=0)
    space.edit(
        "deployments",
        {"status": {"observedGeneration": space.get("deployments")["metadata"]["generation"]}},
        "web/status",
    )
    assert "pods ready" in modules.fail("helm", waiting)["msg"]
    assert modules.run("helm", release(RECORDS | CHART, state="absent"))["changed"]

    kind = definition(f"{space.name}.example")
    hooked = {
        "hook.yaml": manifest("v1", "Service", "hook", "spec: {clusterIP: None}", {"helm.sh/hook": "pre-install"})
    }
    options = {"chart_ref": chart(tmp_path / "app", hooked, files={"crds/kind.yaml": kind}), "create_namespace": True}
    options["namespace"] = f"{space.name}-new"
    rights = RECORDS | {"services": WRITE, "namespaces": "get create", "customresourcedefinitions": "get create"}
    assert modules.run("helm", release({}, rights, **options))["changed"]
    chart(
        tmp_path / "app", hooked, files={"crds/kind.yaml": kind.replace("metadata:", "metadata:\n  labels: {a: b}", 1)}
    )
    rights["customresourcedefinitions"] += " patch"
    assert modules.run("helm", release({}, rights, crds="upgrade", **options))["changed"]


def test_k8s_drain(space, user, modules):
    node = f"/api/v1/nodes/{space.name}"
    space.cluster.request("POST", "/api/v1/nodes", {"metadata": {"name": space.name}})
    spec = {"nodeName": space.name, "terminationGracePeriodSeconds": 0, "containers": [{"name": "a", "image": "a"}]}
    space.cluster.request("POST", space.path("pods", ""), {"metadata": {"name": "web"}, "spec": spec})
    args, rights = {"name": space.name, "delete_options": {"force": True}}, {"nodes": "get patch", "pods": "get list"}
    assert "may not create" in modules.fail("k8s_drain", args | {"kubeconfig": user({}, in_cluster=rights)})["msg"]
    assert "unschedulable" not in space.cluster.request("GET", node)["spec"]
    modules.run("k8s_drain", args | {"kubeconfig": user({"pods/eviction": "create"}, in_cluster=rights)})
    assert space.get("pods") is None
    space.cluster.request("DELETE", node)
