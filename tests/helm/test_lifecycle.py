"""Install, no change, upgrade and removal, each with its plan."""

from helm.charts import chart, config_map, definition, job, manifest
from helm.release import changes, fields, settings

ALL = [("ConfigMap", "web"), ("Deployment", "web"), ("Service", "web")]


def test_install_upgrade_and_remove(web):
    installed = web.run(values={"replicaCount": 2})
    assert installed["changed"]
    assert changes(installed) == [("add", *each) for each in ALL]
    assert fields(installed, "ConfigMap") == {'data["index.html"]': (None, "Hello")}
    assert installed["status"] | {"updated": ""} == {
        "name": "web",
        "namespace": web.namespace,
        "revision": "1",
        "updated": "",
        "status": "deployed",
        "chart": "web-1.0.0",
        "app_version": "1.29",
        "release_values": {"replicaCount": 2},
        "values": {"replicaCount": 2},
    }
    again = web.assert_converged(values={"replicaCount": 2})
    assert again.keys() == installed.keys()
    assert again["status"] == installed["status"]

    upgraded = web.run(values={"replicaCount": 3, "service": {"enabled": False}}, diff=True)
    assert changes(upgraded) == [("modify", "Deployment", "web"), ("remove", "Service", "web")]
    assert "spec.replicas: 2 -> 3" in upgraded["diff"]["prepared"]
    assert web.get("deployments")["spec"]["replicas"] == 3
    assert web.get("services") is None
    assert web.history() == {1: "superseded", 2: "deployed"}

    removed = web.run(state="absent")
    assert changes(removed) == [("remove", "ConfigMap", "web"), ("remove", "Deployment", "web")]
    assert removed["status"] is None
    assert (web.history(), web.get("deployments")) == ({}, None)
    web.assert_converged(state="absent")


def test_check_mode_plans_what_the_run_does_and_writes_nothing(web):
    for options in ({}, {"values": {"greeting": "Hi"}}, {"state": "absent"}):
        web.api.calls.clear()
        preview = web.run(check=True, **options)
        assert preview["changed"]
        assert web.writes() == []
        assert web.run(**options)["plan"] == preview["plan"]


def test_check_mode_returns_both_sets_of_values(web):
    web.run(values={"greeting": "Hi"})
    both = {"current": {"greeting": "Hi"}, "declared": {"greeting": "Ho"}}
    assert web.run(check=True, values={"greeting": "Ho"})["status"] == {"values": both, "release_values": both}


def test_absent_purges_kept_history(web):
    web.run()
    assert web.run(state="absent", purge=False)["status"]["status"] == "uninstalled"
    web.assert_converged(state="absent", purge=False)
    assert changes(web.run()) == [("add", *each) for each in ALL]
    assert web.history() == {1: "superseded", 2: "deployed"}
    web.run(state="absent", purge=False)
    assert web.run(state="absent")["changed"]
    assert web.history() == {}


def test_history_is_pruned_and_ordered_by_number(web):
    for count in range(1, 12):
        web.run(values={"replicaCount": count}, history_max=3)
    assert web.history() == {9: "superseded", 10: "superseded", 11: "deployed"}
    web.assert_converged(values={"replicaCount": 11})


def test_first_install_brings_its_crds_and_namespace(web, tmp_path):
    web.namespace += "-new"
    group = web.widget_group
    widget = manifest(f"{group}/v1", "Widget", "web", "spec: {size: 1}")
    guarded = f'{{{{ if .Capabilities.APIVersions.Has "{group}/v1/Widget" }}}}\n{widget}{{{{ end }}}}'
    web.chart = chart(tmp_path / "app", {"widget.yaml": guarded}, files={"crds/widget.yaml": definition(group)})

    assert changes(web.run(check=True, skip_crds=True)) == []
    preview = web.run(check=True, create_namespace=True)
    assert changes(preview) == [
        ("add", "CustomResourceDefinition", f"widgets.{group}"),
        ("add", "Namespace", web.namespace),
        ("add", "Widget", "web"),
    ]
    assert web.writes() == []
    web.run(create_namespace=True, expect_plan=preview["plan"]["digest"])
    assert web.get("widgets")["spec"]["size"] == 1
    web.assert_converged(create_namespace=True)


def test_chart_may_hold_the_release_namespace(web, tmp_path):
    web.namespace += "-own"
    web.chart = chart(tmp_path / "app", {"ns.yaml": manifest("v1", "Namespace", web.namespace)})
    assert changes(web.run(create_namespace=True)) == [("add", "Namespace", web.namespace)]
    assert web.history() == {1: "deployed"}


def test_missing_namespace_is_named(web):
    web.namespace += "-missing"
    result = web.fail()
    assert "set create_namespace" in result["msg"]
    assert not result["changed"]


def test_unknown_kind_fails_before_any_write(web, tmp_path):
    web.chart = chart(tmp_path / "app", {"a.yaml": manifest("nowhere.example/v1", "Gadget", "one")})
    assert "no kind Gadget in nowhere.example/v1" in web.fail()["msg"]
    assert "Unless an earlier task adds the kind" in web.run(check=True)["warnings"][0]
    assert web.writes() == []


def test_objects_elsewhere_are_named_with_their_namespace(web, cluster, tmp_path):
    other = cluster.new_namespace()
    web.chart = chart(tmp_path / "app", {"a.yaml": manifest("v1", "ConfigMap", "far", f"  namespace: {other}")})
    assert changes(web.run()) == [("add", "ConfigMap", f"{other}/far")]


def test_foreign_object_is_taken_only_on_request(web):
    web.create("configmaps", {"metadata": {"name": "web"}, "data": {"index.html": "theirs"}})
    assert "ConfigMap web exists and belongs to no release" in web.fail()["msg"]
    assert web.writes() == []
    taken = web.run(take_ownership=True)
    assert ("import", "ConfigMap", "web") in changes(taken)
    assert fields(taken, "ConfigMap")['data["index.html"]'] == ("theirs", "Hello")
    assert web.data() == {"index.html": "Hello"}


def test_kept_and_given_away_objects_are_not_removed(web, tmp_path):
    kept = config_map("kept", {"helm.sh/resource-policy": "keep"}, a="1")
    web.chart = chart(tmp_path / "app", {"a.yaml": kept, "b.yaml": config_map("given", a="1")})
    web.run()
    web.patch("configmaps", "given", {"metadata": {"annotations": {"meta.helm.sh/release-name": "other"}}})
    removed = web.run(state="absent")
    assert changes(removed) == []
    assert settings(removed)["kept"] == (None, ["ConfigMap/kept", "ConfigMap/given"])
    assert web.data("kept") == web.data("given") == {"a": "1"}


def test_upgrade_after_a_failure_clears_what_that_left(web, tmp_path):
    extra = "{{ if .Values.bad }}\n" + config_map("extra", a="1") + "{{ end }}"
    broken = "{{ if .Values.bad }}\n" + manifest("v1", "Service", "broken", "spec: {ports: [port: 80]}") + "{{ end }}"
    main = config_map("web", a="1") + "{{ if .Values.bad }}  b: '2'{{ end }}"
    web.chart = chart(tmp_path / "app", {"a.yaml": main, "b.yaml": extra, "c.yaml": broken})
    web.run()
    web.api.on(f"POST {web.path('services')}", web.api.denied)
    failed = web.fail(values={"bad": True})
    assert "cannot create Service broken" in failed["msg"]
    assert (failed["changed"], failed["status"]["status"]) == (True, "failed")

    assert settings(web.run())["reason"][1] == "revision 2 is failed"
    assert (web.data(), web.get("configmaps", "extra")) == ({"a": "1"}, None)
    assert web.history() == {1: "superseded", 2: "failed", 3: "deployed"}

    web.fail(values={"bad": True}, cleanup_on_fail=True)
    assert web.get("configmaps", "extra") is None
    web.run(replace=True)
    assert web.record(5)["info"]["description"] == "Install complete"


def test_object_that_a_failed_revision_never_got_to_is_not_removed(web, tmp_path):
    web.create("configmaps", {"metadata": {"name": "theirs"}, "data": {"a": "theirs"}})
    web.chart = chart(tmp_path / "app", {})
    web.run()
    stuck = job("migrate", {"helm.sh/hook": "pre-upgrade"})
    chart(web.chart, {"a.yaml": config_map("theirs", a="1"), "hook.yaml": stuck})
    assert "rolled back" in web.fail(take_ownership=True, atomic=True, timeout="0.1s")["msg"]
    assert web.data("theirs") == {"a": "theirs"}


def test_force_replaces_objects_on_every_run(web):
    web.run()
    web.patch("configmaps", "web", {"data": {"added": "by hand"}})
    assert web.run(force=True)["status"]["revision"] == "2"
    assert web.data() == {"index.html": "Hello"}


def test_releases_in_config_maps(web):
    driver = {"HELM_DRIVER": "configmap"}
    web.run(env=driver)
    web.cli("upgrade", "web", web.chart, env=driver)
    assert web.assert_converged(env=driver)["status"]["revision"] == "2"
    assert web.history() == {}


def test_values_are_held_to_the_schema_unless_it_is_skipped(web, tmp_path):
    schema = {"values.schema.json": '{"properties": {"count": {"type": "integer"}}}'}
    web.chart = chart(tmp_path / "app", {"a.yaml": config_map("web", a=".Values.count")}, files=schema)
    assert "count" in web.fail(values={"count": "many"})["msg"]
    assert web.writes() == []
    web.run(values={"count": "many"}, skip_schema_validation=True, binary_path="/no/helm")
    assert web.data() == {"a": "many"}
