"""Tasks written for Ansible 2.4's helm module."""

import shutil
import subprocess

import pytest

from helm.charts import WEB, chart, config_map


def from_source(kind, location, **more):
    return {"chart_ref": None, "chart": {"name": "web", "source": {"type": kind, "location": location, **more}}}


@pytest.fixture
def git(modules, tmp_path):
    folder = tmp_path / "source"
    shutil.copytree(WEB, folder / "charts/web")

    def run(*args):
        command = ["git", "-C", folder, "-c", "user.name=Test", "-c", "user.email=test@example.com", *args]
        return subprocess.run(command, env=modules.env, check=True, capture_output=True, text=True).stdout.strip()

    def commit():
        run("add", ".")
        run("commit", "-m", "Change")
        return run("rev-parse", "--short", "HEAD")

    run("init")
    run.folder, run.commit = folder, commit
    return run


def test_absent_keeps_history_and_purged_drops_it(web, repository):
    repository.publish(WEB)
    old = from_source("repo", repository.url, headers={"X-Token": "marker-token"})
    result = web.run(host="localhost", port=44134, values={"greeting": "Hi"}, **old)
    assert "no Tiller" in result["warnings"][0]
    assert {call.headers["x-token"] for call in repository.calls} == {"marker-token"}
    web.assert_converged(values={"greeting": "Hi"}, **from_source("directory", WEB.parent, subpath="web"))

    web.run(chart_ref=None, host="localhost", state="absent")
    assert web.history() == {1: "uninstalled"}
    web.run(chart_ref=None, state="purged")
    assert web.history() == {}


def test_namespace_defaults_and_disable_hooks(web, tmp_path):
    hook = config_map("tiller-hook", {"helm.sh/hook": "pre-delete"}, a="1")
    old = from_source("directory", chart(tmp_path / "app", {"a.yaml": hook}))
    web.namespace = "default"
    assert web.run(namespace=None, **old)["status"]["namespace"] == "default"
    assert web.run(namespace=None, state="purged", disable_hooks=True, **old)["changed"]
    assert web.get("configmaps", "tiller-hook") is None


def test_git_source_stays_in_its_folder(web, git, tmp_path):
    (tmp_path / "private").write_text("marker-private")
    folder = chart(git.folder / "app", {"a.yaml": config_map("web", a='.Files.Get "stolen"')})
    (folder / "stolen").symlink_to(tmp_path / "private")
    git.commit()
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    result = web.run(check=True, env={"TMPDIR": str(scratch)}, **from_source("git", git.folder, path="app"))
    assert "marker-private" not in str(result)
    assert "stolen was left out" in result["warnings"][0]
    assert list(scratch.iterdir()) == []
    assert "leads out of" in web.fail(**from_source("git", git.folder, subpath="../.."))["msg"]
    assert "is not a branch" in web.fail(**from_source("git", git.folder, reference="--upload-pack=x"))["msg"]
