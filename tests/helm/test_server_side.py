"""Server-side apply, beside Helm 4."""

import pytest

from helm.charts import chart, config_map, secret
from helm.release import fields, settings

APPLIED = {("helm", "Apply")}


def test_release_of_helm_4_stays_server_side(web):
    web.cli("install", "web", web.chart, version="oldest")
    web.assert_converged()
    web.run(values={"replicaCount": 2})
    web.assert_converged(values={"replicaCount": 2}, drift="repair")
    assert (web.managers("deployments"), web.record(2)["apply_method"]) == (APPLIED, "ssa")
    web.cli("upgrade", "web", web.chart, "--set=replicaCount=3", version="oldest")
    assert (web.managers("deployments"), web.record(3)["apply_method"]) == (APPLIED, "ssa")


@pytest.mark.parametrize(("option", "method"), [(None, None), (False, None), ("auto", "ssa"), (True, "ssa")])
def test_method_of_an_install(web, option, method):
    web.run(server_side=option)
    assert (web.record(1).get("apply_method"), web.managers("services") == APPLIED) == (method, method == "ssa")
    web.assert_converged(server_side="auto")


def test_change_of_method_leaves_no_field_behind(web, tmp_path):
    def write(*keys):
        entries = dict.fromkeys(keys, "1")
        web.chart = chart(
            tmp_path / "app", {"a.yaml": config_map("web", **entries), "b.yaml": secret("web", **entries)}
        )

    write("a", "b", "c")
    web.run()
    assert settings(web.run(server_side=True))["apply_method"] == ("client-side", "server-side")
    assert web.managers("configmaps") == APPLIED
    for keys, option in [("ab", None), ("a", False)]:
        write(*keys)
        assert "warnings" not in web.run(server_side=option)
        assert web.data().keys() == web.get("secrets")["data"].keys() == set(keys)


def test_conflict_names_the_other_manager(web):
    web.run(server_side=True)
    web.cluster.request("PATCH", web.path("deployments", "web") + "?fieldManager=scaler", {"spec": {"replicas": 5}})
    web.api.calls.clear()
    for check in (True, False):
        message = web.fail(values={"greeting": "Hi"}, check=check)["msg"]
        assert all(words in message for words in ('conflict with "scaler"', ".spec.replicas", "force_conflicts"))
    assert web.writes() == []
    forced = {"values": {"greeting": "Hi"}, "force_conflicts": True}
    assert fields(web.run(**forced), "Deployment") == {"spec.replicas": (5, 1)}
    assert web.managers("deployments") == APPLIED
    web.assert_converged(**forced, drift="repair")
