import json
import subprocess

import pytest

from k8s.objects import config_map, deployment
from testbed.processes import tool

PROBE = {"readinessProbe": {"httpGet": {"port": 80}}}


@pytest.fixture
def space(full_space):
    return full_space


def workload(image, kind="Deployment", name="web", **container):
    metadata = {"name": name, "labels": {"tier": "web"}, "annotations": {"kubernetes.io/change-cause": image}}
    return deployment(image, app=name, **container) | {"kind": kind, "metadata": metadata}


def state(space, plural="deployments", name="web"):
    live = space.get(plural, name)
    return live["metadata"]["annotations"]["kubernetes.io/change-cause"], json.dumps(live["spec"]["template"])


def image(space, name="web"):
    return space.get("deployments", name)["spec"]["template"]["spec"]["containers"][0]["image"]


@pytest.mark.parametrize("kind", ["Deployment", "DaemonSet", "StatefulSet"])
def test_it_goes_where_kubectl_does(space, modules, kind):
    plural = f"{kind.lower()}s"
    space.run(workload("web:1", kind), wait=True)
    assert "No rollout history" in modules.run(*space.task("k8s_rollback", kind=kind))["warnings"][0]
    space.run(workload("web:2", kind), wait=True)
    previous = state(space, plural)
    space.run(workload("web:3", kind, **PROBE), wait=True)
    latest = state(space, plural)
    result = modules.run(*space.task("k8s_rollback", kind=kind))
    fields = {field["path"]: field["after"] for field in result["plan"]["changes"][0]["fields"]}
    assert (fields["spec.template.spec.containers[web].image"], result.get("warnings")) == ("web:2", None)
    assert state(space, plural) == previous
    space.info(kind=kind, name="web", wait=True)
    kubectl = [tool("kubectl"), f"--kubeconfig={space.cluster.kubeconfig}", f"--namespace={space.name}"]
    subprocess.run([*kubectl, "rollout", "undo", f"{plural}/web"], env=modules.env, check=True)
    assert state(space, plural)[1] == latest[1], "the history is not as kubectl would have left it"


def test_a_rerun_goes_on_with_the_workloads_that_are_left(space, pipeline):
    for tag in ("web:1", "web:2"):
        space.run([workload(tag, name=name) for name in "ab"], wait=True)
    plan = pipeline.plan(tasks := [space.task("k8s_rollback", name=None, label_selectors=["tier=web"])])
    with space.api.denying_write(1):
        assert pipeline.attempt(plan, tasks)[-1]["failed"]
    assert sorted(image(space, name) for name in "ab") == ["web:1", "web:2"]
    assert [pipeline.apply(plan, tasks)[0]["changed"] for _ in range(2)] == [True, False]
    assert [image(space, name) for name in "ab"] == ["web:1", "web:1"]
    assert (pipeline.undo(plan, tasks).error, [image(space, name) for name in "ab"]) == (None, ["web:2", "web:2"])


def test_it_follows_the_changes_of_its_own_plan(space, pipeline):
    def release(tag, password, **container):
        env = [{"name": "PASSWORD", "value": f"MARK-{password}-of-web"}]
        return "k8s", space.args(workload(tag, env=env, **container), wait=True, apply=True)

    tasks = [release("web:1", "old"), release("web:2", "old"), release("web:3", "new", **PROBE)]
    plan = pipeline.plan(tasks := [*tasks, space.task("k8s_rollback")])
    assert "MARK" not in plan.path.read_text()
    pipeline.apply(plan, tasks)
    assert image(space) == "web:2"


@pytest.mark.parametrize("change", ["template", "label", "nothing"])
def test_a_rescue_takes_back_only_a_template_that_the_plan_has_changed(space, pipeline, change):
    for tag in ("web:1", "web:2"):
        space.run(workload(tag), wait=True)
    labelled = workload("web:2") | {"metadata": {"name": "web", "labels": {"new": "yes"}}}
    objects = {"template": [workload("web:3")], "label": [labelled], "nothing": []}[change]
    plan = pipeline.plan(tasks := [("k8s", space.args([config_map(), *objects]))])
    rescued = pipeline.apply(plan, tasks, rescue=[space.task("k8s_rollback")])[-1]
    assert (rescued["changed"], image(space)) == (change == "template", "web:2")
