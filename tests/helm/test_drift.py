"""Objects that were edited or deleted by hand."""

import json

import pytest

from helm.charts import chart, definition, job, manifest, secret
from helm.release import changes, fields


@pytest.fixture
def edited(web, tmp_path):
    """A release with a custom resource, all of whose objects were tampered with."""
    group = web.widget_group
    templates = {path.name: path.read_text() for path in (web.chart / "templates").iterdir()}
    templates["widget.yaml"] = manifest(f"{group}/v1", "Widget", "web", "spec: {size: 1, unknown: pruned}")
    templates["secret.yaml"] = secret("web", password='"original-password"')
    files = {"crds/widget.yaml": definition(group), "values.yaml": (web.chart / "values.yaml").read_text()}
    web.chart = chart(tmp_path / "app", templates, files=files, appVersion="1")
    web.run()
    assert web.assert_converged(drift="repair")["drift"] == []
    web.patch("deployments", "web", {"spec": {"replicas": 7, "paused": True}})
    web.patch("widgets", "web", {"spec": {"size": 2}})
    web.patch("secrets", "web", {"stringData": {"password": "edited-password"}})
    web.delete("services")
    return web


def test_ignore_report_and_repair(edited):
    assert edited.assert_converged()["drift"] == []

    report = edited.assert_converged(drift="report")
    assert {each["kind"]: (each["deleted"], each["fields"]) for each in report["drift"]} == {
        "Deployment": (False, [{"path": "spec.replicas", "live": 7, "declared": 1}]),
        "Widget": (False, [{"path": "spec.size", "live": 2, "declared": 1}]),
        "Secret": (False, [{"path": "data.password", "live": "********", "declared": "********"}]),
        "Service": (True, []),
    }
    assert "Release web has drifted: Secret web, Service web" in report["warnings"][-1]

    preview = edited.run(drift="repair", check=True)
    repaired = edited.run(drift="repair", expect_plan=preview["plan"]["digest"])
    assert repaired["changed"]
    assert [action for action, _, _ in changes(repaired)] == ["add", "modify", "modify", "modify"]
    assert (edited.get("deployments")["spec"]["replicas"], edited.get("deployments")["spec"]["paused"]) == (1, True)
    assert edited.get("widgets")["spec"]["size"] == 1
    assert edited.history() == {1: "deployed"}
    edited.assert_converged(drift="repair")
    edited.cli("upgrade", "web", edited.chart)


@pytest.mark.parametrize(("drift", "size"), [("ignore", 2), ("repair", 1)])
def test_upgrade_plans_the_drift_that_it_undoes(edited, drift, size):
    result = edited.run(values={"greeting": "Hi"}, drift=drift)
    assert fields(result, "Deployment") == {"spec.replicas": (7, 1)}
    assert ("add", "Service", "web") in changes(result)
    assert (("modify", "Widget", "web") in changes(result)) == (drift == "repair")
    assert edited.get("widgets")["spec"]["size"] == size


def test_defaults_and_spellings_are_no_drift(web, tmp_path):
    container = {
        "name": "main",
        "image": "db",
        "env": [{"name": "EMPTY", "value": ""}],
        "args": [],
        "resources": {"limits": {"cpu": 0.5, "memory": "1024Mi"}},
        "ports": [{"containerPort": 53, "protocol": "UDP"}, {"containerPort": 53, "protocol": "TCP"}],
    }
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    pod = {"hostNetwork": False, "nodeSelector": None, "securityContext": {}, "containers": [container]}
    spec = {
        "selector": {"matchLabels": {"app": "db"}},
        "template": {"metadata": {"labels": {"app": "db"}, "annotations": {}}, "spec": pod},
        "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim}],
    }
    templates = {
        "a.yaml": manifest("apps/v1", "StatefulSet", "web", "spec: " + json.dumps(spec, indent=1)),
        "b.yaml": manifest("v1", "Service", "web", "spec: {clusterIP: '', ports: [{port: 80, nodePort: null}]}"),
        "c.yaml": job("brief", ttlSecondsAfterFinished=0),
    }
    web.chart = chart(tmp_path / "app", templates)
    web.run()
    web.delete("jobs", "brief")
    assert web.assert_converged(drift="repair")["drift"] == []
    assert not any(call.method == "PATCH" for call in web.api.calls)
    assert changes(web.run(check=True, values={"other": 1})) == [("add", "Job", "brief")]
