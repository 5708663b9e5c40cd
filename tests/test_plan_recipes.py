"""The workflows of docs/pipelines.md post a plan on a pull request, and find drift."""

import json
import re

import pytest
import yaml

from testbed import gh
from testbed.manual import Job, blocks
from testbed.processes import ROOT, tool, wait_for
from testbed.tasks import command

PLAN, DRIFT = map(yaml.safe_load, blocks("pipelines.md", "yaml"))
CONTEXT = {"github.token": "t", "github.repository": "example/shop", "github.event.pull_request.number": "7"}


def run_job(job, definition):
    """Runs a job's commands, and returns whether it passed."""
    passed = True
    for step in (step for step in definition["steps"] if "run" in step):
        if {None: passed, "failure()": not passed}[step.get("if")]:
            for name, value in step.get("env", {}).items():
                job.env[name] = re.sub(r"\$\{\{ (\S+) \}\}", lambda found: CONTEXT[found[1]], value)
            passed &= job.shell(step["run"]) == 0
    return passed


def write_site(ansible, tasks):
    return ansible.write_play(tasks).rename(ansible.folder / "site.yml")


def test_each_push_rewrites_one_comment_whatever_the_plan_says(ansible):
    job, store = Job(ansible), ansible.folder / "github.json"
    job.add_program("gh", f'#!/bin/sh\nexec {tool("python")} -I {gh.__file__} "$@"\n')
    mark = PLAN["jobs"]["comment"]["steps"][-1]["env"]["MARK"]
    others = [
        {"id": 1, "user": {"login": "somebody"}, "body": f"{mark}\nA copy"},
        {"id": 2, "user": {"login": "github-actions[bot]"}, "body": "Another workflow's comment"},
    ]
    store.write_text(json.dumps(others))
    text = """$(touch ran) "; touch ran; '; touch ran"""
    for task, passes in [(command(text), True), ({"name": text, "ansible.builtin.fail": {}}, False)]:
        write_site(ansible, [task])
        assert run_job(job, PLAN["jobs"]["plan"]) == passes
        assert run_job(job, PLAN["jobs"]["comment"])
        *rest, ours = json.loads(store.read_text())
        assert (rest, ours["body"]) == (others, f"{mark}\n{(job.folder / 'plan.md').read_text()}")
        assert text in ours["body"]
    assert not (job.folder / "ran").exists()


def test_no_command_has_an_expression_and_only_the_job_that_comments_may_write():
    jobs = PLAN["jobs"] | {"check": {"permissions": DRIFT["permissions"]} | DRIFT["jobs"]["check"]}
    assert not [step for job in jobs.values() for step in job["steps"] if "${{" in step.get("run", "")]
    assert [name for name, job in jobs.items() if "write" in job["permissions"].values()] == ["comment"]
    assert not [step for step in jobs["comment"]["steps"] if "checkout" in step.get("uses", "")]


@pytest.fixture
def read_only(cluster, tmp_path):
    """Returns a new namespace, and the kubeconfig of a user who may only read it."""
    name, config = cluster.new_namespace(), cluster.config()
    rbac, metadata = f"/apis/rbac.authorization.k8s.io/v1/namespaces/{name}", {"metadata": {"name": name}}
    rule = {"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list"]}
    binding = {"roleRef": {"kind": "Role", "name": name}, "subjects": [{"kind": "User", "name": name}]}
    cluster.request("POST", f"{rbac}/roles", metadata | {"rules": [rule]})
    cluster.request("POST", f"{rbac}/rolebindings", metadata | binding)
    review = {"spec": {"user": name, "resourceAttributes": {"namespace": name, "resource": "secrets", "verb": "list"}}}
    path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
    wait_for(lambda: cluster.request("POST", path, review)["status"]["allowed"], "the rights")
    config["users"][0]["user"]["as"] = name
    (tmp_path / "reader.json").write_text(json.dumps(config))
    return name, tmp_path / "reader.json"


def test_the_nightly_check_fails_only_while_production_differs(ansible, cluster, read_only):
    namespace, kubeconfig = read_only
    chart = {"name": "web", "namespace": namespace, "chart_ref": ROOT / "examples/charts/web", "drift": "report"}
    settings = {"kind": "ConfigMap", "metadata": {"name": "settings", "namespace": namespace}, "data": {"a": "b"}}
    tasks = [command("Migrate"), {"gantry.deploy.helm": chart}, {"gantry.deploy.k8s": {"definition": settings}}]
    ansible.env["KUBECONFIG"] = str(cluster.kubeconfig)
    ansible.run("ansible-playbook", write_site(ansible, tasks))
    ansible.env["KUBECONFIG"] = str(kubeconfig)
    job = Job(ansible)
    assert (run_job(job, DRIFT["jobs"]["check"]), job.take("summary")) == (True, [])

    for name, key, found in [("web", "index.html", "1 drifted"), ("settings", "a", "1 to modify")]:
        path = f"/api/v1/namespaces/{namespace}/configmaps/{name}"
        data = cluster.request("GET", path)["data"]
        cluster.request("PATCH", path, {"data": {key: "edited by hand"}})
        assert not run_job(job, DRIFT["jobs"]["check"])
        assert found in job.take("summary")[0]
        cluster.request("PATCH", path, {"data": data})
