"""Charts from URLs, repositories and registries, and helm_repository."""

import io
import json
import tarfile
from pathlib import Path

import pytest
import yaml

from helm.charts import WEB, chart, config_map
from helm.repository import Repository, basic, use_tls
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


def test_versions_in_a_repository(modules, repository, render, tmp_path):
    for version in ("1.2.0", "1.10.0", "2.0.0-rc.1", "1.9.0"):
        repository.publish(versioned(tmp_path / "app", version))
    source = {"chart_ref": "app", "chart_repo_url": repository.url + "/"}
    for asked, got in [(None, "1.10.0"), ("1.2.0", "1.2.0"), ("~1.9", "1.9.0"), ("2.0.0-rc.1", "2.0.0-rc.1")]:
        assert render(**source, chart_version=asked) == {"version": got}
    assert render(chart_ref=f"{repository.url}/app-1.9.0.tgz") == {"version": "1.9.0"}
    assert "no version of app that matches 3" in modules.fail("helm_template", source | {"chart_version": "3"})["msg"]
    assert "no chart other" in modules.fail("helm_template", source | {"chart_ref": "other"})["msg"]


def test_version_that_is_published_anew_is_a_change(web, repository, tmp_path):
    source = {"chart_ref": "app", "chart_repo_url": repository.url, "chart_version": "1.0.0"}
    for content in ("first", "second"):
        repository.publish(versioned(tmp_path / "app", "1.0.0", content))
        assert web.run(**source)["changed"]
        web.assert_converged(**source)


def test_only_the_repository_in_use_is_refreshed(modules, repository, render, tmp_path):
    repository.publish(versioned(tmp_path / "app", "1.0.0"))
    with Repository() as other:
        for name, server in [("ours", repository), ("other", other)]:
            modules.run("helm_repository", {"name": name, "url": server.url})
        other.calls.clear()
        repository.publish(versioned(tmp_path / "app", "1.1.0"))
        assert render(chart_ref="ours/app") == {"version": "1.0.0"}
        assert render(chart_ref="ours/app", update_repo_cache=True) == {"version": "1.1.0"}
        repository.publish(versioned(tmp_path / "app", "1.2.0"))
        assert render(chart_ref="ours/app", chart_version="1.2.0") == {"version": "1.2.0"}
        assert other.calls == []
    assert "add it with helm_repository" in modules.fail("helm_template", {"chart_ref": "none/app"})["msg"]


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


def test_tls_is_verified(modules, repository, render, tmp_path):
    certificate = use_tls(repository, tmp_path)
    repository.publish(WEB)
    source = {"chart_ref": "web", "chart_repo_url": repository.url}
    assert "certificate" in modules.fail("helm_template", source)["msg"]
    assert render(**source, repo_ca_cert=certificate) == render(**source, insecure_registry=True)
    modules.run("helm_repository", {"name": "ours", "url": repository.url, "repo_ca_cert": certificate})
    assert render(chart_ref="ours/web") == {"index.html": "Hello"}


@pytest.mark.parametrize("pass_credentials", [False, True])
def test_credentials_stay_with_their_host(repository, render, tmp_path, pass_credentials):
    repository.login = tuple(LOGIN.values())
    source = {"chart_repo_url": repository.url, "pass_credentials": pass_credentials, **LOGIN}
    with Repository() as other:
        repository.files[repository.publish(WEB)] = Reply(302, headers={"location": other.url + other.publish(WEB)})
        render(chart_ref="web", **source)
        listed = versioned(tmp_path / "app", "1.0.0")
        repository.publish(listed, url=other.url + other.publish(listed))
        render(chart_ref="app", **source)
        sent = [call.headers.get("authorization") for call in other.calls]
    assert sent == [None, basic(*repository.login) if pass_credentials else None]


def test_download_is_retried(repository, render):
    repository.on(f"GET {repository.publish(WEB)}", Reply(503), times=2)
    repository.on("GET /index.yaml", Reply(429), times=1)
    assert render(chart_ref="web", chart_repo_url=repository.url) == {"index.html": "Hello"}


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


def test_registry_login_does_not_follow_a_redirect(registry, repository, render):
    reference, _ = registry.push(WEB)
    registry.login = tuple(LOGIN.values())
    for path in [path for path in registry.files if "/blobs/" in path]:
        repository.files[path] = registry.files[path]
        registry.files[path] = Reply(307, headers={"location": repository.url + path})
    assert render(chart_ref=reference, plain_http=True, **LOGIN) == {"index.html": "Hello"}
    assert [call.headers.get("authorization") for call in repository.calls] == [None]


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


def test_downloader_plugin(modules, repository, render, tmp_path):
    repository.publish(WEB)
    plugin = Path(modules.env["HELM_DATA_HOME"], "plugins/bucket")
    plugin.mkdir(parents=True)
    for path, reply in repository.files.items():
        (plugin / path[1:]).write_bytes(reply.body)
    (plugin / "plugin.yaml").write_text("name: bucket\ndownloaders: [{command: get, protocols: [bucket]}]")
    (plugin / "get").write_text('#!/bin/sh\ncat "$HELM_PLUGIN_DIR/${4##*/}"')
    (plugin / "get").chmod(0o755)
    assert render(chart_ref="web", chart_repo_url="bucket://charts") == {"index.html": "Hello"}
    assert "no Helm plugin" in modules.fail("helm_template", {"chart_ref": "other://charts/web.tgz"})["msg"]


def test_archive_cannot_write_outside_its_folder(modules, tmp_path):
    with tarfile.open(tmp_path / "app.tgz", "w:gz") as tar:
        tar.add(WEB / "Chart.yaml", "web/Chart.yaml")
        entry = tarfile.TarInfo("web/templates/../../../escaped.yaml")
        entry.size = 7
        tar.addfile(entry, io.BytesIO(b"kind: X"))
    result = modules.fail("helm_template", {"chart_ref": tmp_path / "app.tgz", "output_dir": tmp_path / "a/b"})
    assert "parent directory" in result["msg"]
    assert list(tmp_path.rglob("escaped.yaml")) == []
