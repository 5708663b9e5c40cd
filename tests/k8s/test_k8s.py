import contextlib
import json
import random

import pytest

from k8s.objects import METHODS, SERVER_SIDE, config_map, deployment, secret, widget, widget_kind
from testbed.faults import Trial
from testbed.processes import wait_for

PASSWORD = "MARK&123456"
APPLIED = 'metadata.annotations["kubectl.kubernetes.io/last-applied-configuration"]'


def test_a_namespace_and_its_secret_are_two_additions(space, tmp_path):
    name = f"{space.name}-new"
    text = f"""# A comment\r\n---\r\nkind: Namespace\r\nmetadata: {{name: {name}}}\r\n---\r\nkind: Secret\r
metadata: {{name: web, namespace: {name}}}\r\nstringData: {{password: "{PASSWORD}"}}\r\n---\r\n"""
    (tmp_path / "two.yml").write_text(text, encoding="utf-16")
    planned = space.run(src="two.yml", namespace=None, check=True)
    assert list(space.change(src="two.yml", namespace=None)) == [f"add Namespace {name}", f"add Secret {name}/web"]
    again = space.run(src="two.yml", namespace=None)
    assert [(r["changed"], r["result"]["kind"]) for r in again["result"]["results"]] == [
        (False, "Namespace"),
        (False, "Secret"),
    ]
    assert "MARK" not in json.dumps([planned, again])
    assert "TUFSSy" not in json.dumps([planned, again])


def test_a_patch_sets_what_is_given_and_null_removes(space):
    assert space.run(config_map(a="1", b="2"))["method"] == "create"
    assert space.change(config_map(a="3")) == {"modify ConfigMap web": {"data.a": ("1", "3")}}
    assert space.change(config_map(b=None)) == {"modify ConfigMap web": {"data.b": ("2", None)}}
    assert space.get("configmaps")["data"] == {"a": "3"}


@pytest.mark.parametrize("method", ["apply", "server side"])
def test_an_apply_removes_what_it_set_and_nothing_else(space, method):
    space.change(deployment(env=[{"name": "A", "value": "1"}, {"name": "B", "value": "2"}]), **METHODS[method])
    space.edit("deployments", {"metadata": {"labels": {"by": "hand"}}})
    (fields,) = space.change(deployment("web:2", env=[{"name": "A", "value": "1"}]), **METHODS[method]).values()
    assert {path.rpartition("].")[2] for path in fields.keys() - {APPLIED}} == {"image", "name", "value"}
    live = space.get("deployments")
    assert live["metadata"]["labels"] == {"by": "hand"}
    assert live["spec"]["template"]["spec"]["containers"][0]["env"] == [{"name": "A", "value": "1"}]


def test_a_conflict_names_the_other_manager(space):
    space.run(config_map(a="1"), apply=True, server_side_apply={"field_manager": "other"})
    assert '"other"' in space.fail(config_map(a="2"), check=True, **SERVER_SIDE)["msg"]
    space.change(config_map(a="2"), apply=True, server_side_apply={"field_manager": "ci", "force_conflicts": True})


def test_force_shows_what_it_wipes(space):
    space.run(config_map(a="1"))
    space.assert_converged(config_map(a="1"), force=True)
    space.edit("configmaps", {"data": {"by": "hand"}})
    assert "REPLACE ConfigMap web" in space.fail(config_map(a="1"), force=True, deny=["replace"])["msg"]
    assert space.change(config_map(a="1"), force=True) == {"replace ConfigMap web": {"data.by": ("hand", None)}}


def test_to_wipe_only_the_last_applied_configuration_is_no_replacement(space):
    space.run(config_map(a="1"), apply=True)
    assert list(space.change(config_map(a="2"), force=True, deny=["replace"])) == ["modify ConfigMap web"]


@pytest.mark.parametrize("method", METHODS)
def test_what_the_server_respells_drops_or_fills_in_converges(space, method):
    group = f"{space.name}.example"
    objects = [
        deployment(resources={"limits": {"cpu": 0.5}}, imagePullPolicy=None, args=[]),
        secret(password=PASSWORD),
        widget_kind(group),
        widget(group, size=1, unknown="pruned"),
    ]
    options = METHODS[method] | {"validate": {"fail_on_error": False}}
    if method == "server side":  # It refuses a field that the schema lacks.
        del objects[-1]["spec"]["unknown"]
    assert space.run(objects, **options)["changed"]
    space.assert_converged(objects, **options)


@pytest.mark.parametrize("method", METHODS)
def test_the_writes_are_those_of_the_plan(space, method):
    draw, names = random.Random(method), ("one", "two", "three")

    def live():
        return {name: (space.get("configmaps", name) or {}).get("data", {}) for name in names}

    for _ in range(6):
        objects = [
            config_map(n, **{k: draw.choice("12") for k in draw.sample("abc", 2)}) for n in draw.sample(names, 2)
        ]
        before, plan = live(), space.run(objects, check=True, **METHODS[method])["plan"]
        space.api.calls.clear()
        space.run(objects, expect_plan=plan["digest"], **METHODS[method])
        after = live()
        changed = {
            (n, f"data.{k}", after[n].get(k)) for n in names for k in "abc" if before[n].get(k) != after[n].get(k)
        }
        fields = [
            (c["name"], f["path"], f["after"]) for c in plan["changes"] for f in c["fields"] if f["path"] != APPLIED
        ]
        assert (set(fields), len(space.writes())) == (changed, len(plan["changes"]))


def test_removal_by_name_by_label_and_of_all(space):
    space.run([config_map(name, {"tier": tier}) for name, tier in zip("abcd", "xxyy", strict=True)])
    absent = {"kind": "ConfigMap", "state": "absent"}
    assert "name, label_selectors that are not empty, or delete_all" in space.fail(**absent)["msg"]
    assert "REMOVE ConfigMap a" in space.fail(**absent, name="a", deny=["remove"])["msg"]
    assert "UID" in space.fail(**absent, name="a", delete_options={"preconditions": {"uid": "another"}})["msg"]
    assert list(space.change(**absent, name="a", wait=True)) == ["remove ConfigMap a"]
    assert list(space.change(**absent, label_selectors=["tier=y"])) == ["remove ConfigMap c", "remove ConfigMap d"]
    assert list(space.change(**absent, delete_all=True)) == ["remove ConfigMap b"]


def test_a_removal_that_a_finalizer_holds_names_it(space):
    space.run(config_map() | {"metadata": {"name": "web", "finalizers": ["example.com/keep"]}})
    for changed in (True, False):
        result = space.fail(config_map(), state="absent", wait=True, wait_timeout=0)
        assert ("example.com/keep" in result["msg"], result["changed"]) == (True, changed)


def test_patched_and_selectors_skip_objects(space):
    assert "was not found" in space.run(config_map(a="1"), state="patched")["warnings"][0]
    both = [config_map("a", {"tier": "x"}), config_map("b", {"tier": "y"})]
    assert list(space.change(both, label_selectors=["tier in (y)"])) == ["add ConfigMap b"]


def test_a_wait_ends_with_the_condition_or_says_what_is_missing(space):
    group = f"{space.name}.example"
    space.run([widget_kind(group), widget(group, size=1)])
    path, ready = f"/apis/{group}/v1/namespaces/{space.name}/widgets/web", {"type": "Ready", "status": True}
    space.cluster.request(
        "PATCH", path, {"status": {"conditions": [ready | {"status": "False", "message": "no disk"}]}}
    )
    assert "no disk" in space.fail(widget(group), wait=True, wait_condition=ready, wait_timeout=0)["msg"]

    process = space.modules.start("k8s", space.args(widget(group), wait=True, wait_condition=ready), progress=True)
    wait_for((space.modules.folder / "progress").exists, "the wait to begin")
    space.cluster.request("PATCH", path, {"status": {"conditions": [ready | {"status": "True"}]}})
    assert space.modules.finish(process)["result"]["status"]["conditions"][0]["status"] == "True"

    late = space.fail(deployment(), wait=True, wait_timeout=0)
    assert ("Deployment web" in late["msg"], late["changed"]) == (True, True)


@pytest.mark.parametrize("method", METHODS)
def test_hidden_fields_leave_the_result_and_the_plan(space, method):
    hidden = ["metadata.managedFields", "spec.template.spec.containers[0].env[0].value"]
    for value in ("MARK-1", "MARK-2"):
        result = space.run(deployment(env=[{"name": "A", "value": value}]), hidden_fields=hidden, **METHODS[method])
        assert (result["changed"], "MARK" in json.dumps(result)) == (True, False)
        assert "managedFields" not in result["result"]["metadata"]


def test_kinds_may_be_spelled_as_for_kubectl(space):
    loose = [secret(password=PASSWORD) | {"kind": "secret"}, deployment() | {"apiVersion": "v1"}]
    added = space.change(loose)
    assert (list(added), "MARK" in json.dumps(added)) == (["add Secret web", "add Deployment web"], False)
    for kind in ("Deployment", "deployments", "deploy"):
        assert [found["kind"] for found in space.info(kind=kind)["resources"]] == ["Deployment"]
    assert list(space.change(kind="deployment", name="web", state="absent")) == ["remove Deployment web"]


@pytest.mark.parametrize("value", ["same", "other"])
def test_an_object_that_another_run_has_just_made(space, value):
    def make_first(call, forward):
        space.run(config_map(a=value))
        return forward(call)

    space.api.on(f"POST {space.path('configmaps', '').rstrip('/')}", make_first, times=1)
    if value == "same":
        assert not space.run(config_map(a="same"))["changed"]
    else:
        assert "already exists" in space.fail(config_map(a="same"))["msg"]


def test_an_empty_manifest_is_warned_of(space):
    assert "holds no object" in space.run("# Nothing was exported.")["warnings"][0]


@pytest.mark.parametrize("check", [True, False])
def test_what_the_server_would_refuse_fails_before_any_write(space, check):
    space.run(deployment())
    result = space.fail([config_map("first"), deployment(app="other")], check=check)
    assert ("field is immutable" in result["msg"], space.writes()) == (True, [])


def test_the_connection_is_not_helms(space):
    args = space.args(config_map())
    assert space.modules.run("k8s", args, env={"HELM_KUBECONTEXT": "elsewhere", "HELM_KUBEASUSER": "nobody"})["changed"]
    as_nobody = args | {"kubeconfig": space.cluster.kubeconfig, "impersonate_user": "nobody"}
    assert 'User "nobody" cannot get' in space.modules.fail("k8s", as_nobody)["msg"]


def test_info(space):
    space.run([config_map("a", {"tier": "x"}), config_map("b", {"tier": "y"}), secret(password="readable")])

    def names(**options):
        return [o["metadata"]["name"] for o in space.info(kind="ConfigMap", **options)["resources"]]

    assert (names(), names(name="b"), names(name="c")) == (["a", "b"], ["b"], [])
    assert names(label_selectors=["tier=x"]) == names(field_selectors=["metadata.name!=b"]) == ["a"]
    assert space.info(kind="Secret", name="web")["resources"][0]["data"] == {"password": "cmVhZGFibGU="}
    assert space.info(kind="Namespace", name=space.name)["resources"][0]["kind"] == "Namespace"
    assert space.info(kind="Nothing").items() >= {"api_found": False, "resources": []}.items()
    assert "appeared" in space.info(kind="ConfigMap", name="c", wait=True, wait_timeout=0)["warnings"][0]
    space.api.use(space.api.denied)
    assert "forbidden" in space.modules.fail("k8s_info", {"kubeconfig": space.api.kubeconfig, "kind": "Secret"})["msg"]


@pytest.mark.faults
@pytest.mark.parametrize("state", ["present", "absent"])
def test_faults(space, sweep, state):
    @contextlib.contextmanager
    def arrange():
        space.name = space.cluster.new_namespace()
        space.run(config_map("old", a="1"))

        def snapshot():
            return [(space.get("configmaps", name) or {}).get("data") for name in ("old", "new")]

        def verify():
            assert snapshot() == [{"a": "2"} if state == "present" else None] * 2

        args = space.args([config_map("old", a="2"), config_map("new", a="2")], state=state, request_timeout="1s")
        yield Trial(space.api, "k8s", args, verify, snapshot)

    sweep(arrange)
