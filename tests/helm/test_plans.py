"""Nothing happens that the plan did not show, and what it showed comes true."""

import json
import random

import pytest

from helm.charts import chart, config_map, deployment, hook, job, manifest
from helm.release import changes, fields, settings
from testbed.proxy import Reply

CAREFUL = {"deny": ["replace", "remove"]}


@pytest.mark.parametrize("event", ["pre-install", "post-install"])
@pytest.mark.parametrize("theirs", [{}, {"annotations": hook("pre-install")}], ids=["plain", "another hook"])
def test_hook_that_would_delete_a_foreign_object(web, tmp_path, event, theirs):
    web.create("configmaps", {"metadata": {"name": "shared", **theirs}, "data": {"a": "theirs"}})
    web.chart = chart(tmp_path / "app", {"a.yaml": config_map("shared", hook(event), a='"ours"')})
    assert "REPLACE ConfigMap shared" in web.fail(**CAREFUL)["msg"]
    assert (web.data("shared"), web.writes()) == ({"a": "theirs"}, [])
    assert fields(web.run(), "ConfigMap")["data.a"] == ("theirs", "ours")


def test_hook_spares_what_appeared_after_the_plan(web, tmp_path):
    def appear(call, forward):
        web.create("configmaps", {"metadata": {"name": "shared"}, "data": {"a": "theirs"}})
        return forward(call)

    web.chart = chart(tmp_path / "app", {"a.yaml": config_map("shared", hook("pre-install"), a="1")})
    web.api.on(f"POST {web.path('secrets')}", appear)
    assert "made by someone else after the plan" in web.fail()["msg"]
    assert web.data("shared") == {"a": "theirs"}


def test_own_hook_passes_deny_and_shows_its_content(web, tmp_path):
    events = hook("pre-install,pre-upgrade,pre-delete")
    web.chart = chart(tmp_path / "app", {"a.yaml": config_map("task", events, command=".Values.command")})
    first = {"values": {"command": "migrate"}, **CAREFUL}
    web.cli("install", "web", web.chart, "--set=command=migrate")
    second = web.run(values={"command": "drop tables"}, **CAREFUL)
    assert fields(second, "ConfigMap") == {"data.command": ("migrate", "drop tables")}
    web.run(**first)
    assert changes(web.run(state="absent", **CAREFUL)) == [("add", "ConfigMap", "task")]
    assert fields(web.run(**first), "ConfigMap")["data.command"] == (None, "migrate")


def test_force_shows_what_it_wipes(web):
    web.run()
    assert changes(web.run(force=True, **CAREFUL)) == []
    web.patch("configmaps", "web", {"data": {"added": "by hand"}})
    web.patch("deployments", "web", {"spec": {"minReadySeconds": 9}})
    refused = web.fail(force=True, **CAREFUL)
    assert fields(refused, "ConfigMap") == {"data.added": ("by hand", None)}
    assert fields(refused, "Deployment") == {"spec.minReadySeconds": (9, None)}
    assert web.data()["added"] == "by hand"


def test_digest_follows_capabilities_and_lookups(web, tmp_path):
    guard = f'{{{{ if .Capabilities.APIVersions.Has "{web.widget_group}/v1" }}}}\n'
    found = '(lookup "v1" "ConfigMap" .Release.Namespace "site").data.stage'
    templates = {
        "a.yaml": guard + config_map("extra", a="1") + "{{ end }}",
        "b.yaml": config_map("web", stage=found, random="randAlpha 9", coin="randInt 0 2", order="keys .Values"),
        "c.yaml": config_map("task", hook("pre-install"), stage=found),
    }
    web.chart = chart(tmp_path / "app", templates, values={"a": 1, "b": 2})
    web.create("configmaps", {"metadata": {"name": "site"}, "data": {"stage": "staging"}})

    def reviewed():
        (digest,) = {web.run(check=True)["plan"]["digest"] for _ in range(4)}
        return digest

    digest = reviewed()
    web.patch("configmaps", "site", {"data": {"stage": "production"}})
    assert "production" in web.fail(expect_plan=digest)["msg"]
    digest = reviewed()
    web.define_widgets()
    assert "ConfigMap extra" in web.fail(expect_plan=digest)["msg"]
    assert web.writes() == []
    assert web.run(expect_plan=reviewed())["changed"]


def test_atomic_deletes_nothing_that_it_took_over(web):
    web.create("configmaps", {"metadata": {"name": "web"}, "data": {"a": "theirs"}})
    assert "was uninstalled" in web.fail(take_ownership=True, atomic=True, timeout=0, **CAREFUL)["msg"]
    assert (web.data()["a"], web.get("deployments")) == ("theirs", None)


def test_bookkeeping_is_in_the_plan(web):
    for count in (1, 2):
        web.run(values={"replicaCount": count})
    assert settings(web.run(history_max=2))["pruned_revisions"] == (None, [1])
    assert web.history().keys() == {2, 3}


@pytest.mark.parametrize("server_side", [False, True])
def test_port_that_shares_its_number(web, tmp_path, server_side):
    web.chart = chart(tmp_path / "app", {"a.yaml": manifest("v1", "Service", "web", "spec: {{ toJson .Values }}")})
    tcp, udp = ({"name": protocol.lower(), "port": 53, "protocol": protocol} for protocol in ("TCP", "UDP"))
    for ports in ([tcp], [tcp, udp], [udp], [tcp, udp], [tcp]):
        options = {"values": {"ports": ports}, "server_side": server_side}
        assert "warnings" not in web.run(**options)
        assert web.get("services")["spec"]["ports"] == [port | {"targetPort": 53} for port in ports]
        web.assert_converged(drift="repair", **options)


def test_write_that_does_not_come_true_is_reported(web):
    def ignore(call, forward):
        call.body = call.body.replace(b'"replicas":3', b'"replicas":1')
        return forward(call)

    web.run()
    web.api.on(f"PATCH {web.path('deployments', 'web')}", ignore)
    (warning,) = web.run(values={"replicaCount": 3})["warnings"]
    assert "Deployment web did not turn out as planned at spec.replicas" in warning
    web.assert_converged(values={"replicaCount": 3})


def test_write_that_comes_true_at_the_second_attempt(web):
    web.run()
    unchanged = Reply(200, json.dumps(web.get("deployments")).encode())
    web.api.on(f"PATCH {web.path('deployments', 'web')}", unchanged, times=1)
    assert "warnings" not in web.run(values={"replicaCount": 3})
    assert web.get("deployments")["spec"]["replicas"] == 3


@pytest.mark.parametrize("check", [True, False])
@pytest.mark.parametrize(
    ("template", "words"),
    [
        (deployment("web", label="other"), "field is immutable"),
        (config_map("new", {"flag": True}, a="1"), "annotations"),
        (deployment("new", env=[{"name": "A", "value": 1}]), "env.value"),
        (manifest("v1", "Service", "new", "spec: {ports: [port: 70000]}"), "must be between 1 and 65535"),
        (job("late", hook("post-upgrade"), backoffLimit=-1), "backoffLimit"),
    ],
    ids=["immutable", "annotation", "type", "range", "hook"],
)
def test_what_the_server_would_refuse_fails_before_any_write(web, tmp_path, check, template, words):
    web.chart = chart(tmp_path / "app", {"a.yaml": config_map("first", a=".Values.a"), "b.yaml": deployment("web")})
    web.run()
    chart(web.chart, {"b.yaml": template})
    web.api.calls.clear()
    result = web.fail(values={"a": 2}, check=check)
    assert words in result["msg"]
    assert result["stderr"] == f"Error: UPGRADE FAILED: {result['msg']}\n"
    assert (result["changed"], web.writes()) == (False, [])


def test_admission_refusal_fails_a_check_run(web):
    web.create("resourcequotas", {"metadata": {"name": "few"}, "spec": {"hard": {"services": 0}}})
    web.patch("resourcequotas", "few/status", {"status": {"hard": {"services": 0}, "used": {"services": 0}}})
    assert "exceeded quota: few" in web.fail(check=True)["msg"]


def test_refusal_that_a_hook_may_lift_is_a_possible_replacement(web, modules, tmp_path):
    templates = {"a.yaml": deployment("web", label="{{ .Values.label }}"), "b.yaml": job("drop", hook("pre-upgrade"))}
    web.chart = chart(tmp_path / "app", templates)
    web.run(values={"label": "old"})
    preview = web.run(values={"label": "new"}, check=True)
    assert "field is immutable" in preview["warnings"][0]
    assert ("replace", True) in [(change["action"], change["conditional"]) for change in preview["plan"]["changes"]]
    assert "REPLACE" in web.fail(values={"label": "new"}, **CAREFUL)["msg"]

    process = web.start(values={"label": "new"}, expect_plan=preview["plan"]["digest"])
    web.await_object("jobs", "drop")
    web.delete("deployments")
    web.end_job("drop", succeeded=True)
    assert modules.finish(process)["status"]["status"] == "deployed"
    assert web.get("deployments")["spec"]["selector"]["matchLabels"] == {"app": "new"}


NAMES, KEYS = "abcd", "xyz"
FROM_VALUES = """{{ range $name, $object := .Values }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ $name }}, annotations: {{ toJson $object.annotations }} }
data: {{ toJson $object.data }}
{{ end }}"""


@pytest.mark.parametrize("seed", range(4))
def test_writes_are_exactly_those_of_the_plan(web, modules, tmp_path, seed):
    """For random values, options and edits by hand."""
    dice = random.Random(seed)
    web.chart = chart(tmp_path / "app", {"all.yaml": FROM_VALUES})

    def some(items):
        return [item for item in items if dice.random() < 0.7]

    def data():
        return {key: dice.choice("12") for key in some(KEYS)}

    def live():
        return {item["metadata"]["name"]: item for item in web.get("configmaps", "")["items"]}

    def step():
        kept = {"helm.sh/resource-policy": "keep"}
        values = {name: {"data": data(), "annotations": dice.choice([{}, {}, kept])} for name in some(NAMES)}
        values["hook"] = {
            "data": data(),
            "annotations": hook(dice.choice(["pre-upgrade", "post-install", "pre-delete"])),
        }
        methods = [{}, {}, {"force": True}, {"drift": "repair"}, {"server_side": True, "force_conflicts": True}]
        if len(web.history()) > 1 and dice.random() < 0.2:
            return "helm_rollback", web.target | {"revision": min(web.history()), "force_conflicts": True}
        if dice.random() < 0.15:
            return "helm", web.args(state="absent")
        method = dice.choice(methods)
        conflicts = {} if "force" in method else {"force_conflicts": True}
        return "helm", web.args(values=values, take_ownership=True, **method | conflicts)

    for _ in range(8):
        for name in NAMES:
            if (roll := dice.random()) < 0.1:
                web.delete("configmaps", name)
            elif roll < 0.3:
                web.patch("configmaps", name, {"data": {dice.choice(KEYS + "w"): dice.choice(["edited", None])}})
        (module, args), before = step(), live()
        web.api.calls.clear()
        preview = modules.finish(modules.start(module, args, check=True))
        assert (live(), web.writes()) == (before, [])
        if preview.get("failed"):
            assert "exists and belongs to" in preview["msg"]
            continue
        assert modules.run(module, args | {"expect_plan": preview["plan"]["digest"]})["plan"] == preview["plan"]

        after, planned = live(), {change["name"]: change for change in preview["plan"]["changes"]}
        for name in [*NAMES, "hook"]:
            old, new = (state.get(name, {}) for state in (before, after))
            shown = planned.get(name, {"fields": []})["fields"]
            listed = {field["path"]: field["after"] for field in shown if is_content(field["path"])}
            if name not in planned:
                assert content(old) == content(new), name
            elif name == "hook":
                assert new["metadata"]["uid"] != old.get("metadata", {}).get("uid")
                assert {path: content(new).get(path) for path in listed} == listed
            elif planned[name]["action"] == "remove":
                assert not new
            else:
                assert (planned[name]["action"] == "add") == (not old)
                was, now = content(old), content(new)
                done = {path: now.get(path) for path in was.keys() | now.keys() if was.get(path) != now.get(path)}
                assert done == listed, name


def is_content(path):
    return path.startswith(("data.", 'metadata.annotations["helm.sh/'))


def content(config_map):
    """Returns its fields by the paths of a plan, without the marks of its owner."""
    annotations = config_map.get("metadata", {}).get("annotations", {})
    found = {f"data.{key}": value for key, value in config_map.get("data", {}).items()}
    found |= {f'metadata.annotations["{key}"]': value for key, value in annotations.items()}
    return {path: value for path, value in found.items() if is_content(path)}


def test_a_number_that_lost_digits_fails_before_any_write(web, tmp_path):
    web.chart = chart(tmp_path / "app", {"a.yaml": deployment("web", "web:{{ .Values.tag }}")})
    (file := tmp_path / "values.yml").write_text("tag: 1.10\n")
    result = web.fail(values_files=[file])
    assert (f"{file}, line 1: " in result["msg"], web.writes()) == (True, [])
    assert "drops the last zero" in result["warnings"][0]


@pytest.mark.parametrize("check", [True, False])
def test_an_object_in_a_namespace_that_is_missing(web, tmp_path, check):
    templates = {"a.yaml": config_map("web", a="1"), "b.yaml": config_map("lost\n  namespace: lost", a="1")}
    web.chart = chart(tmp_path / "app", templates)
    assert ('namespaces "lost" not found' in web.fail(check=check)["msg"], web.writes()) == (True, [])
