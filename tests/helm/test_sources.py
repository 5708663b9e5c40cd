"""Charts from URLs, repositories and registries, and helm_repository."""

import json
from pathlib import Path

import pytest
import yaml

from helm.charts import WEB, chart, config_map
from helm.repository import Repository
from testbed.proxy import Reply

LOGIN = {"repo_username": "deploy", "repo_password": "marker-repository-password"}


def versioned(folder, version, content=None):
    return chart(folder, {"a.yaml": config_map("web", version=json.dumps(content or version))}, version=version)


@pytest.fixture
def render(modules):
    """Returns the data of the first object that a chart renders."""

    def run(**args):
        return next(yaml.safe_load_all(modules.run("helm_template", args)["stdout"]))["data"]

    return run


def stored_repositories(modules):
    return Path(modules.env["HELM_CONFIG_HOME"], "repositories.yaml")


def test_parallel_tasks_share_the_list_and_the_cache(web, modules, repository):
    repository.publish(WEB)
    modules.run("helm_repository", {"name": "ours", "url": repository.url})
    names = [f"r{number}" for number in range(5)]
    processes = [modules.start("helm_repository", {"name": name, "url": repository.url}) for name in names]
    processes += [modules.start("helm_template", {"chart_ref": "ours/web", "update_repo_cache": True}) for _ in names]
    assert not any(modules.finish(process).get("failed") for process in processes)
    assert sorted(each["name"] for each in json.loads(web.cli("repo", "list", "-o", "json"))) == ["ours", *names]
    assert "name: web" in web.cli("show", "chart", "ours/web")


def test_repository_module(web, modules, repository, render):
    repository.publish(WEB)
    repository.login = ("deploy", "marker-first")
    args = {"name": "ours", "url": repository.url + "/"}
    assert "401 Unauthorized" in modules.fail("helm_repository", args)["msg"]
    first = args | {"username": "deploy", "password": "marker-first"}
    assert modules.run("helm_repository", first, check=True)["changed"]
    assert not stored_repositories(modules).exists()
    added = modules.run("helm_repository", first, diff=True)
    assert added["changed"]
    assert "marker" not in json.dumps(added)
    assert stored_repositories(modules).stat().st_mode & 0o777 == 0o600
    assert not any(modules.run("helm_repository", same)["changed"] for same in (first, args, first | {"force": True}))

    repository.login = ("deploy", "marker-second")
    changed = modules.run("helm_repository", first | {"password": "marker-second"}, diff=True)
    assert changed["changed"]
    assert "marker" not in json.dumps(changed)
    assert render(chart_ref="ours/web") == render(chart_ref=f"{repository.url}/web-1.0.0.tgz")
    web.cli("repo", "update")

    with Repository() as other:
        moved = args | {"url": other.url}
        assert "set force_update" in modules.fail("helm_repository", moved)["msg"]
        other.files["/index.yaml"], index = Reply(200, b"<html>Log in</html>"), other.files["/index.yaml"]
        assert "not the index" in modules.fail("helm_repository", moved | {"force": True})["msg"]
        other.files["/index.yaml"] = index
        assert modules.run("helm_repository", moved | {"force": True})["changed"]
        assert not any("authorization" in call.headers for call in other.calls)
    absent = {"name": "ours", "state": "absent"}
    assert [modules.run("helm_repository", absent)["changed"] for _ in range(2)] == [True, False]


def test_registry(web, modules, registry, render, tmp_path):
    _, digest = registry.push(versioned(tmp_path / "app", "1.0.0"))
    reference, _ = registry.push(versioned(tmp_path / "app", "1.1.0"))
    registry.login = tuple(LOGIN.values())
    source = {"chart_ref": reference, "plain_http": True}
    assert "credential" in modules.fail("helm_template", source)["msg"]
    assert "HTTP response to HTTPS client" in modules.fail("helm_template", {"chart_ref": reference, **LOGIN})["msg"]
    assert render(**source, **LOGIN) == {"version": "1.1.0"}
    assert "1.1: not found" in modules.fail("helm_template", source | LOGIN | {"chart_version": "1.1"})["msg"]
    for pinned in (
        {"chart_version": "~1.0"},
        {"chart_ref": f"{reference}:1.0.0"},
        {"chart_ref": f"{reference}@{digest}"},
    ):
        assert render(**source | pinned, **LOGIN) == {"version": "1.0.0"}

    web.cli("registry", "login", registry.host, "--plain-http", "-u", registry.login[0], "-p", registry.login[1])
    registry.on("GET /v2/charts/app/tags/list", Reply(500), times=1)
    assert web.run(**source)["status"]["chart"] == "app-1.1.0"
    web.assert_converged(**source)


def test_dependencies(web, modules, repository, registry, tmp_path):
    def part(name, version="1.0.0"):
        return chart(tmp_path / name, {"a.yaml": config_map(name, version=".Chart.Version")}, version=version)

    repository.publish(part("remote"))
    repository.publish(part("named"))
    registry.push(part("pushed"))
    part("local")
    modules.run("helm_repository", {"name": "ours", "url": repository.url})
    places = {"remote": repository.url, "named": "@ours", "local": "file://../local"}
    places["pushed"] = f"oci://{registry.host}/charts"
    dependencies = [{"name": name, "version": "^1", "repository": place} for name, place in places.items()]
    web.chart = chart(tmp_path / "app", {}, dependencies=dependencies)
    update = {"dependency_update": True, "plain_http": True}

    assert "set dependency_update" in web.fail()["msg"]
    digest = web.run(check=True, **update)["plan"]["digest"]
    assert "dependency_update" in web.fail(expect_plan="stale", **update)["msg"]
    assert not (web.chart / "charts").exists()
    processes = [web.start(expect_plan=digest, **update) for _ in range(3)]
    assert sorted(modules.finish(process)["plan"]["summary"]["add"] for process in processes) == [0, 0, 4]
    web.assert_converged(**update)
    web.assert_converged()

    repository.publish(part("remote", "1.1.0"))
    assert web.run(**update)["changed"]
    assert web.data("remote") == {"version": "1.1.0"}
    assert [path.name for path in web.chart.glob("charts/remote*")] == ["remote-1.1.0.tgz"]
    web.cli("dependency", "build", web.chart, "--plain-http")
    web.assert_converged()
