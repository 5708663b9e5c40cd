"""helm_info, endpoints and helm_rollback."""

import json

import pytest

from helm.charts import chart, config_map, manifest
from helm.release import fields


def test_info(web, modules, tmp_path):
    assert modules.run("helm_info", web.target) == {"changed": False, "endpoints": []}
    templates = {"a.yaml": config_map("web", a="1"), "t.yaml": config_map("t", {"helm.sh/hook": "test"}, a="1")}
    web.chart = chart(tmp_path / "app", templates | {"NOTES.txt": "Enjoy"}, values={"default": 1})
    installed = web.run(values={"given": 2})["status"]
    status = modules.run("helm_info", web.target)["status"]
    assert installed.items() <= status.items()
    assert [each["metadata"]["name"] for each in status["manifest"] + status["hooks"]] == ["web", "t"]
    assert status["notes"] == web.cli("get", "notes", "web")
    everything = modules.run("helm_info", web.target | {"get_all_values": True})
    assert everything["status"]["values"] == {"default": 1, "given": 2}

    web.run(state="absent", purge=False)
    for states, found in [([], False), (["pending"], False), (["uninstalled"], True), (["all"], True)]:
        assert ("status" in modules.run("helm_info", web.target | {"release_state": states})) == found


@pytest.fixture
def nodes(cluster):
    for name, ready, address in [("a", "False", "192.0.2.1"), ("b", "True", "192.0.2.2")]:
        addresses = [{"type": "InternalIP", "address": "10.0.0.1"}, {"type": "ExternalIP", "address": address}]
        status = {"conditions": [{"type": "Ready", "status": ready}], "addresses": addresses}
        cluster.request("POST", "/api/v1/nodes", {"metadata": {"name": name}, "status": status})
    yield
    cluster.request("DELETE", "/api/v1/nodes")


@pytest.mark.usefixtures("nodes")
def test_endpoints(web, modules, tmp_path):
    ingress = {"defaultBackend": {"service": {"name": "web", "port": {"number": 80}}}}
    templates = {
        "a.yaml": manifest("v1", "Service", "web", "spec: {type: NodePort, ports: [port: 80]}"),
        "b.yaml": manifest("networking.k8s.io/v1", "Ingress", "web", "spec: " + json.dumps(ingress, indent=1)),
    }
    web.chart = chart(tmp_path / "app", templates)
    web.run()
    web.patch("ingresses", "web/status", {"status": {"loadBalancer": {"ingress": [{"ip": "192.0.2.7"}]}}})
    node_port = web.get("services")["spec"]["ports"][0]["nodePort"]

    endpoints = web.assert_converged()["endpoints"]
    assert endpoints == modules.run("helm_info", web.target)["endpoints"]
    assert [each["url"] for each in endpoints] == [f"http://192.0.2.2:{node_port}", "http://192.0.2.7"]

    web.api.on("GET /api/v1/nodes", web.api.denied)
    denied = web.assert_converged()
    assert (denied["endpoints"][0]["node_port"], denied["endpoints"][0]["address"]) == (node_port, None)
    assert "nodes cannot be listed" in denied["warnings"][0]


def test_rollback(web, modules):
    def roll(**options):
        return modules.run("helm_rollback", web.target | options)

    assert "there is no release web" in modules.fail("helm_rollback", web.target)["msg"]
    web.run(values={"greeting": "One"})
    assert "no good revision" in modules.fail("helm_rollback", web.target)["msg"]
    web.run(values={"greeting": "Two"})
    web.fail(values={"greeting": "Three"}, wait=True, timeout=0)
    web.fail(values={"greeting": "Four"}, wait=True, timeout=0)

    preview = modules.run("helm_rollback", web.target, check=True)
    assert fields(preview, "ConfigMap") == {'data["index.html"]': ("Four", "Two")}
    assert roll(expect_plan=preview["plan"]["digest"])["status"]["values"] == {"greeting": "Two"}
    assert web.history() == {1: "superseded", 2: "superseded", 3: "failed", 4: "failed", 5: "deployed"}
    assert not any(roll(**options)["changed"] for options in ({}, {"revision": 2}, {"revision": 5}))
    web.assert_converged(values={"greeting": "Two"})

    assert roll(revision=1)["changed"]
    assert web.data() == {"index.html": "One"}
    assert "has no revision 9" in modules.fail("helm_rollback", web.target | {"revision": 9})["msg"]


def test_rollback_judges_by_facts_and_not_by_descriptions(web, modules):
    for greeting, description in [("One", "fine"), ("Two", "retry failed jobs"), ("Three", "Rollback to 1")]:
        web.cli("upgrade", "-i", "web", web.chart, f"--set=greeting={greeting}", "--description", description)
    assert modules.run("helm_rollback", web.target)["status"]["values"] == {"greeting": "Two"}


def test_rollback_skips_a_failure_that_the_cli_superseded(web, modules, tmp_path):
    web.chart = chart(tmp_path / "app", {"a.yaml": config_map("web", a=".Values.a") + "immutable: {{ .Values.fixed }}"})
    web.run(values={"a": 1, "fixed": False})
    chart(web.chart, {"b.yaml": manifest("v1", "Service", "broken", "spec: {}")})
    web.cli("upgrade", "web", web.chart, "--set=a=2,fixed=true", ok=False)
    web.cli("rollback", "web", "1", ok=False)
    assert web.history() == {1: "deployed", 2: "superseded", 3: "failed"}
    web.delete("configmaps")
    assert modules.run("helm_rollback", web.target)["status"]["values"]["a"] == 1
