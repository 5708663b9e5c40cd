"""What a definition says is what the server stores, or else the task fails before it writes."""

import json

import pytest

from k8s.objects import METHODS, SERVER_SIDE, config_map, deployment, secret, widget, widget_kind
from testbed.pipeline import Pipeline
from testbed.processes import wait_for

FREE = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}


@pytest.fixture(scope="module")
def group(cluster):
    """That of a kind Widget whose spec has a size, and any values. It is shared, since a new kind takes seconds."""
    kind = widget_kind(name := f"{cluster.new_namespace()}.example")
    kind["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]["values"] = FREE
    cluster.request("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", kind)
    wait_for(lambda: cluster.request("GET", f"/apis/{name}/v1"), "the kind Widget")
    return name


def spec_of(space, group):
    return space.cluster.request("GET", f"/apis/{group}/v1/namespaces/{space.name}/widgets/web")["spec"]


def applying_as(manager):
    return {"apply": True, "server_side_apply": {"field_manager": manager}}


@pytest.mark.parametrize("method", METHODS)
def test_null_in_string_data_removes_the_key(space, method):
    space.run(secret(old="password", kept="password", never=None), **METHODS[method])
    assert list(space.get("secrets")["data"]) == ["kept", "old"]
    space.change(secret(old=None, kept="password"), **METHODS[method])
    assert list(space.get("secrets")["data"]) == ["kept"]


@pytest.mark.parametrize("method", METHODS)
def test_null_in_a_custom_resource_is_data(space, group, method):
    values = {"limits": {"cpu": None}, "list": [{"a": None}]}
    for size in (1, 2):
        space.change(widget(group, size=size, values=values), **METHODS[method])
        assert spec_of(space, group) == {"size": size, "values": values}


def test_a_removal_heeds_its_selectors(space):
    both = [config_map("a", {"tier": "x"}), config_map("b", {"tier": "y"})]
    space.run(both)
    space.assert_converged(kind="ConfigMap", name="b", state="absent", label_selectors=["tier=x"])
    assert list(space.change(both * 2, state="absent", label_selectors=["tier=x"])) == ["remove ConfigMap a"]
    assert list(space.change(config_map("b"), state="absent", label_selectors=["tier=y"])) == ["remove ConfigMap b"]


def test_a_merge_replaces_lists(space):
    space.run(deployment(env=[{"name": "A", "value": "1"}], args=["a"]))
    (fields,) = space.change(deployment(args=["a"]), merge_type="merge").values()
    assert {path.rpartition(".")[2]: after for path, (_, after) in fields.items()} == {"name": None, "value": None}
    assert "env" not in space.get("deployments")["spec"]["template"]["spec"]["containers"][0]


@pytest.mark.parametrize("deleted", [False, True])
def test_a_merge_clears_finalizers(space, deleted):
    def held_by(finalizers):
        return {"kind": "ConfigMap", "metadata": {"name": "web", "finalizers": finalizers}}

    space.run(held_by(["example.com/keep"]))
    if deleted:
        space.run(config_map(), state="absent")
    assert space.run(held_by([]), merge_type="merge", state="patched")["changed"]
    assert not space.get("configmaps") if deleted else "finalizers" not in space.get("configmaps")["metadata"]


def test_a_field_that_two_managers_apply_stays_until_both_drop_it(space):
    space.change(config_map(k="1", x="1"), **applying_as("a"))
    for manager, data in [("b", {"k": "1"}), ("a", {"x": "1"})]:
        (fields,) = space.change(config_map(**data), **applying_as(manager)).values()
        assert (list(fields), space.get("configmaps")["data"]) == (["metadata.managedFields"], {"k": "1", "x": "1"})
    space.change(config_map(y="1"), **applying_as("b"))
    assert space.get("configmaps")["data"] == {"x": "1", "y": "1"}


def test_kubectl_takes_over_its_client_side_apply(space):
    made = config_map(kept="1", dropped="1") | {"apiVersion": "v1"}
    made["metadata"]["annotations"] = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(made)}
    space.cluster.request("POST", space.path("configmaps", "?fieldManager=kubectl-client-side-apply"), made)
    (fields,) = space.change(config_map(kept="1"), **applying_as("kubectl")).values()
    assert (fields["data.dropped"], space.get("configmaps")["data"]) == (("1", None), {"kept": "1"})


@pytest.mark.parametrize("exists", [False, True])
@pytest.mark.parametrize("method", METHODS)
def test_a_misspelt_field_fails_before_any_write(space, group, method, exists):
    if exists:
        space.run([widget(group, size=1), deployment()], **METHODS[method])
    for misspelt in (widget(group, size=1, szie=2), deployment(szie=2)):
        for check in (True, False):
            assert "szie" in space.fail([config_map(), misspelt], check=check, **METHODS[method])["msg"]
            assert space.writes() == []
    if METHODS[method] != SERVER_SIDE:  # The server has no lenient way to apply.
        result = space.run(widget(group, size=3, szie=2), validate={"fail_on_error": False}, **METHODS[method])
        assert "szie" in result["warnings"][0]


def test_a_misspelt_field_where_the_namespace_or_the_kind_is_new(space, modules):
    group, new = f"{space.name}.example", f"{space.name}-new"
    namespace = {"kind": "Namespace", "metadata": {"name": new}}
    for objects in ([namespace, deployment(szie=2)], [namespace, widget_kind(group), widget(group, szie=2)]):
        assert ("szie" in space.fail(objects, namespace=new)["msg"], space.writes()) == (True, [])
    with pytest.raises(AssertionError, match="szie"):
        Pipeline(modules).plan([("k8s", space.args(o)) for o in (widget_kind(group), widget(group, szie=2))])


def test_a_field_that_the_same_task_defines(space):
    space.run([kind := widget_kind(group := f"{space.name}.example"), widget(group, size=1)])
    kind["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]["values"] = FREE
    assert space.run([kind, widget(group, size=1, values={"a": 1})])["changed"]
    assert spec_of(space, group) == {"size": 1, "values": {"a": 1}}


@pytest.mark.parametrize("check", [True, False])
@pytest.mark.parametrize("last", [config_map("lost"), {"kind": "Namespace", "metadata": {"name": "lost"}}])
def test_a_namespace_that_is_missing_when_its_turn_comes(space, check, last):
    misplaced = config_map() | {"metadata": {"name": "web", "namespace": "lost"}}
    assert 'namespaces "lost" not found' in space.fail([misplaced, last], check=check)["msg"]
    assert space.writes() == []


def test_a_write_that_is_forbidden_stops_the_others(space):
    rule = {"apiGroups": [""], "resources": ["configmaps", "secrets"], "verbs": ["get"]}
    rules = [rule, rule | {"resources": ["configmaps"], "verbs": ["create"]}]
    rbac = {"apiVersion": "rbac.authorization.k8s.io/v1", "metadata": {"name": "web"}}
    binding = {"roleRef": {"kind": "Role", "name": "web"}, "subjects": [{"kind": "User", "name": "limited"}]}
    space.run([rbac | {"kind": "Role", "rules": rules}, rbac | {"kind": "RoleBinding"} | binding])
    result = space.fail([config_map(), secret()], kubeconfig=space.cluster.kubeconfig, impersonate_user="limited")
    assert (result["reason"], result["changed"], space.get("configmaps")) == ("Forbidden", False, None)


def test_a_check_result_lacks_what_the_task_removes(space):
    def service(*ports):
        listed = [{"name": f"p{port}", "port": port} for port in ports]
        return {"kind": "Service", "metadata": {"name": "web"}, "spec": {"ports": listed}}

    space.run(service(80, 81), apply=True)
    assert [port["port"] for port in space.run(service(80), apply=True, check=True)["result"]["spec"]["ports"]] == [80]


@pytest.mark.parametrize("metadata", [{}, {"metadata": {"name": "asked"}}])
def test_a_review_is_answered_and_not_stored(space, metadata):
    review = {"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview"}
    spec = {"user": "nobody", "resourceAttributes": {"verb": "get", "resource": "pods"}}
    if metadata:
        review, spec = {"apiVersion": "authentication.k8s.io/v1", "kind": "TokenReview"}, {"token": "none"}
    result = space.run(review | metadata | {"spec": spec}, namespace=None)
    assert (result["changed"], "status" in result["result"]) == (True, True)
    (planned,) = Pipeline(space.modules).plan([("k8s", space.args(review | metadata | {"spec": spec}))]).results
    assert planned["result"]["status"] == result["result"]["status"]


def test_a_wait_outlasts_a_pod_that_is_replaced(space):
    def pod(name):
        return {"kind": "Pod", "metadata": {"name": name}, "spec": {"containers": [{"name": "web", "image": "web"}]}}

    space.run(pod("old"))
    search = space.args(kind="Pod", wait=True, wait_condition={"type": "Ready"})
    del search["definition"]
    process = space.modules.start("k8s_info", search, progress=True)
    wait_for((space.modules.folder / "progress").exists, "the wait to begin")
    space.run([pod("new")])
    space.edit("pods", {"status": {"conditions": [{"type": "Ready", "status": "True"}]}}, "new/status")
    space.run(pod("old"), state="absent")
    assert [found["metadata"]["name"] for found in space.modules.finish(process)["resources"]] == ["new"]


def test_a_claim_grows_together_with_the_class_that_allows_it(space):
    def objects(size, expands):
        storage = {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": space.name}}
        spec = {"accessModes": ["ReadWriteOnce"], "storageClassName": space.name}
        claim = {"kind": "PersistentVolumeClaim", "metadata": {"name": "web"}}
        return [
            storage | {"provisioner": "example.com/disk", "allowVolumeExpansion": expands},
            claim | {"spec": spec | {"resources": {"requests": {"storage": size}}}},
        ]

    space.run(objects("1Gi", False))
    space.edit("persistentvolumeclaims", {"status": {"phase": "Bound"}}, "web/status")
    space.run(objects("2Gi", True))
    assert space.get("persistentvolumeclaims")["spec"]["resources"]["requests"] == {"storage": "2Gi"}


def test_a_new_kind_keeps_the_fields_that_the_server_would(space):
    group = f"{space.name}.example"
    kind = widget_kind(group)
    parts = {"type": "array", "x-kubernetes-preserve-unknown-fields": True, "items": {"type": "object"}}
    kind["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]["parts"] = parts
    assert space.run([kind, widget(group, parts=[{"a": 1}])])["result"]["results"][1]["result"]["spec"] == {
        "parts": [{"a": 1}]
    }


def test_each_of_two_patched_objects_has_a_result(space):
    space.run(config_map("a"))
    results = space.run([config_map(name, k="1") for name in "ab"], state="patched")["result"]["results"]
    assert [(each["changed"], each["result"].get("data")) for each in results] == [(True, {"k": "1"}), (False, None)]


def test_an_object_that_meets_its_condition_and_vanishes(space, group):
    path = f"/apis/{group}/v1/namespaces/{space.name}/widgets"

    def finish(call, forward):
        made = forward(call)
        space.cluster.request("PATCH", f"{path}/web", {"status": {"conditions": [{"type": "Done", "status": "True"}]}})
        space.cluster.request("DELETE", f"{path}/web")
        return made

    space.api.on(f"POST {path}", finish)
    assert space.run(widget(group), wait=True, wait_condition={"type": "Done"})["changed"]
