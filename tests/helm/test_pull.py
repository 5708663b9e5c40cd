"""helm_pull and helm_registry_auth, and the logins that a plan run passes on."""

import json
import subprocess
from pathlib import Path

from helm.charts import chart, config_map
from testbed.processes import ROOT, tool

PASSWORD = "marker-registry-password"


def web(tmp_path, version, name="a.yaml"):
    return chart(tmp_path / version / "web", {name: config_map("web", version=json.dumps(version))}, version=version)


def test_a_folder_is_replaced_only_by_force(modules, registry, tmp_path):
    reference, _ = registry.push(web(tmp_path, "1.0.0"))
    args = {"chart_ref": reference, "plain_http": True, "untar_chart": True, "destination": "out"}
    assert modules.run("helm_pull", args)["changed"]
    (tmp_path / "out/web/notes.txt").write_text("mine")
    assert not modules.run("helm_pull", args)["changed"]

    registry.push(web(tmp_path, "2.0.0", "b.yaml"))
    assert "set force" in modules.fail("helm_pull", args)["msg"]
    assert "REMOVE File web/notes.txt" in modules.fail("helm_pull", args | {"force": True, "deny": ["remove"]})["msg"]
    assert [modules.run("helm_pull", args | {"force": True})["changed"] for _ in range(2)] == [True, False]
    assert [path.name for path in (tmp_path / "out/web/templates").iterdir()] == ["b.yaml"]

    (tmp_path / "out/web/Chart.yaml").unlink()
    assert "is no chart" in modules.fail("helm_pull", args | {"force": True})["msg"]


def test_a_login_is_tried_stored_for_helm_and_removed(modules, registry, tmp_path):
    reference, _ = registry.push(web(tmp_path, "1.0.0"))
    registry.login = ("deploy", PASSWORD)
    login = {"host": f"oci://{registry.host}", "username": "deploy", "password": PASSWORD, "insecure": True}
    stored = Path(modules.env["HELM_CONFIG_HOME"], "registry/config.json")

    assert "401" in modules.fail("helm_registry_auth", login | {"password": "wrong"}, check=True)["msg"]
    assert (modules.run("helm_registry_auth", login, check=True)["changed"], stored.exists()) == (True, False)
    results = [modules.run("helm_registry_auth", login, diff=True) for _ in range(2)]
    assert ([result["changed"] for result in results], PASSWORD in json.dumps(results)) == ([True, False], False)
    assert stored.stat().st_mode & 0o077 == 0
    subprocess.run([tool("helm"), "show", "chart", reference, "--plain-http"], env=modules.env, check=True)

    logout = {"host": registry.host, "state": "absent"}
    assert [modules.run("helm_registry_auth", logout)["changed"] for _ in range(2)] == [True, False]
    assert "credential" in modules.fail("helm_template", {"chart_ref": reference, "plain_http": True})["msg"]


def test_a_plan_run_reaches_private_charts_and_tokens_may_change(ansible, cluster, registry, repository, tmp_path):
    reference, _ = registry.push(web(tmp_path, "1.0.0"))
    repository.publish(web(tmp_path, "1.0.0"))
    registry.login = repository.login = ("deploy", PASSWORD)
    release = {"name": "web", "kubeconfig": cluster.kubeconfig, "plain_http": True}
    stored = {"name": "private", "url": repository.url, "username": "deploy", "password": PASSWORD}
    examples = ROOT / "modules/helm/examples"
    tasks = [
        {"ansible.builtin.import_tasks": str(examples / "helm_registry_auth.yml")},
        {"gantry.deploy.helm": release | {"namespace": cluster.new_namespace(), "chart_ref": reference}},
        {"gantry.deploy.helm_repository": stored},
        {"gantry.deploy.helm": release | {"namespace": cluster.new_namespace(), "chart_ref": "private/web"}},
        {"ansible.builtin.import_tasks": str(examples / "helm_pull.yml")},
    ]
    variables = {"registry_host": registry.url, "registry_password": PASSWORD, "repository_url": repository.url}
    run = ansible.plan(tasks, "-vvvv", vars=variables)
    assert PASSWORD not in run.output + (ansible.folder / "plan.json").read_text()
    assert not Path(ansible.env["HELM_CONFIG_HOME"]).exists()

    registry.login = ("deploy", "the next token")
    run = ansible.apply(tasks, vars=variables | {"registry_password": "the next token"})
    assert [result["changed"] for result in run.results] == [True] * 5
