"""prune removes what has left a task, and nothing else."""

import subprocess
from pathlib import Path

import pytest
import yaml

from k8s.objects import config_map, deployment, widget, widget_kind
from testbed.pipeline import Pipeline
from testbed.processes import tool

INVENTORY = "gantry.inventory.shop"
METHODS = [{}, {"apply": True}, {"apply": True, "server_side_apply": {"field_manager": "ci"}}, {"force": True}]


def maps(*names):
    return [config_map(name, a="1") for name in names]


def present(space):
    return {item["metadata"]["name"] for item in space.get("configmaps", "")["items"]} - {INVENTORY}


def removals(result):
    return [f"{c['kind']} {c['name']}" for c in result["plan"]["changes"] if c["action"] == "remove"]


@pytest.mark.parametrize("method", METHODS)
def test_what_has_left_is_planned_guarded_and_removed(space, method):
    space.run(maps("by-hand"))
    space.change([*maps("web", "old"), deployment()], prune="shop", **method)
    refused = space.fail(maps("web"), prune="shop", deny=["remove"], **method)
    assert (removals(refused), space.writes()) == (["Deployment web", "ConfigMap old"], [])
    assert list(space.change(maps("web"), prune="shop", wait=True, **method)) == [
        "remove Deployment web",
        "remove ConfigMap old",
    ]
    assert (present(space), space.get("deployments")) == ({"by-hand", "web"}, None)
    space.change(prune="shop", state="absent", **method)
    assert (present(space), space.get("configmaps", INVENTORY)) == ({"by-hand"}, None)


def test_an_inventory_of_version_1_is_read_and_is_what_is_written(space):
    text = (Path(__file__).parent / "inventory-1.yml").read_text().replace("NAMESPACE", space.name)
    stored = list(yaml.safe_load_all(text))
    space.run(stored)
    space.assert_converged([config_map("web"), config_map("old")], prune="shop")
    assert removals(space.run(config_map("web"), prune="shop")) == ["ConfigMap old"]
    space.run([config_map("web"), config_map("old")], prune="shop")
    assert space.get("configmaps", INVENTORY)["data"] == stored[0]["data"]


def recreate(space):
    copy = config_map("old")
    copy["metadata"]["annotations"] = space.get("configmaps", "old")["metadata"]["annotations"]
    space.cluster.request("DELETE", space.path("configmaps", "old"))
    space.cluster.request("POST", space.path("configmaps", ""), copy)


def edited(**metadata):
    return lambda space: space.edit("configmaps", {"metadata": metadata}, "old")


def applied_by(manager, *flags):
    def apply(space):
        command = [tool("kubectl"), "apply", "-n", space.name, "-f", "-", f"--field-manager={manager}", *flags]
        environment = space.modules.env | {"KUBECONFIG": str(space.cluster.kubeconfig)}
        definition = yaml.safe_dump({"apiVersion": "v1", **config_map("old", a="1")})
        subprocess.run(command, input=definition, env=environment, text=True, capture_output=True, check=True)

    return apply


TAKEN = {
    "argocd-controller has applied": applied_by("argocd-controller"),
    "Terraform has applied": applied_by("Terraform", "--server-side"),
    "has not written it": recreate,
    "the inventory test-": lambda space: space.run(maps("old"), prune="other"),
    "no longer has the annotation": edited(annotations=None),
    "Helm release web": edited(annotations={"meta.helm.sh/release-name": "web"}),
    "to Widget w": edited(
        ownerReferences=[{"apiVersion": "a/v1", "kind": "Widget", "name": "w", "uid": "1", "controller": True}]
    ),
    "flux has applied": lambda space: space.run(
        config_map("old", b="2"), apply=True, server_side_apply={"field_manager": "flux"}
    ),
}


@pytest.mark.parametrize("reason", TAKEN)
def test_what_is_anothers_stays(space, reason):
    space.run(maps("web", "old"), prune="shop")
    TAKEN[reason](space)
    result = space.run(maps("web"), prune="shop")
    assert (removals(result), "old" in present(space)) == ([], True)
    assert reason in result["warnings"][0].partition("since")[2]
    space.assert_converged(maps("web"), prune="shop")


def test_a_namespace_and_a_kind_stay_when_their_objects_go(space):
    group, name = f"{space.name}.example", f"{space.name}-new"
    namespace = {"kind": "Namespace", "metadata": {"name": name}}
    options = {"prune": "shop", "namespace": name}
    space.change([namespace, widget_kind(group), widget(group, size=1), *maps("web")], **options)
    result = space.run(maps("web"), **options)
    assert (removals(result), len(result["warnings"])) == (["Widget web"], 2)


def set_ready(space):
    generation = space.get("deployments")["metadata"]["generation"]
    counts = dict.fromkeys(("replicas", "updatedReplicas", "readyReplicas", "availableReplicas"), 1)
    status = {"observedGeneration": generation, "conditions": [{"type": "Available", "status": "True"}], **counts}
    status["conditions"].append({"type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable"})
    space.edit("deployments", {"status": status}, "web/status")


def test_with_wait_nothing_goes_before_the_rollout_is_ready(space, pipeline):
    space.run([*maps("old"), deployment()], prune="shop")
    tasks = [("k8s", space.args([*maps("new"), deployment("web:2")], prune="shop", wait=True, wait_timeout=0))]
    plan = pipeline.plan(tasks)
    assert "nothing was pruned" in pipeline.attempt(plan, tasks)[0]["msg"]
    assert present(space) == {"old", "new"}
    set_ready(space)
    pipeline.apply(plan, tasks)
    assert (present(space), plan.receipt["state"]) == ({"new"}, "applied")

    assert "ConfigMap new stays" in pipeline.undo(plan, tasks).results[0]["msg"]
    assert present(space) == {"old", "new"}
    set_ready(space)
    assert (pipeline.undo(plan, tasks).error, present(space)) == (None, {"old"})
    space.assert_converged([*maps("old"), deployment()], prune="shop")


def test_what_is_taken_over_during_the_wait_stays(space):
    def take_over(call, forward):
        written = forward(call)
        applied_by("argocd-controller")(space)
        set_ready(space)
        return written

    space.run([*maps("old"), deployment()], prune="shop")
    space.api.on(f"PATCH {space.path('deployments', 'web')}", take_over)
    result = space.run(deployment("web:2"), prune="shop", wait=True)
    assert ("argocd-controller has applied" in result["warnings"][0], present(space)) == (True, {"old"})


@pytest.mark.parametrize("write", range(4))
def test_a_run_that_was_cut_short_loses_track_of_nothing(space, modules, write):
    pipeline = Pipeline(modules)
    space.run(maps("old"), prune="shop")
    plan = pipeline.plan(tasks := [("k8s", space.args(maps("new"), prune="shop"))])
    with space.api.denying_write(write):
        assert pipeline.attempt(plan, tasks)[0]["failed"]
    assert all(f'"{name}"' in space.get("configmaps", INVENTORY)["data"]["objects"] for name in present(space))
    pipeline.apply(plan, tasks)
    assert present(space) == {"new"}
    space.assert_converged(maps("new"), prune="shop")


def test_an_object_that_was_listed_after_the_plan_is_not_removed(space, modules):
    pipeline = Pipeline(modules)
    space.run(maps("web", "old"), prune="shop")
    plan = pipeline.plan(tasks := [("k8s", space.args(maps("web"), prune="shop"))])
    space.run(maps("web", "old", "newer"), prune="shop")
    assert "ConfigMap newer was not planned" in pipeline.refusal(plan, tasks)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"definition": "# The export failed.\n"}, "would remove them all"),
        ({"label_selectors": ["a=b"]}, "cannot be combined"),
        ({"state": "patched"}, "cannot be combined"),
        ({"continue_on_error": True}, "cannot be combined"),
        ({"prune": True}, "no such name"),
        ({"namespace": None}, "needs the option namespace"),
        ({"definition": {"kind": "ConfigMap", "metadata": {"generateName": "a-"}}}, "needs a name"),
    ],
)
def test_a_task_that_would_prune_too_much_is_refused(space, options, cause):
    space.run(maps("web"), prune="shop")
    assert cause in space.fail(**{"definition": maps("new"), "prune": "shop", **options})["msg"]
    assert space.writes() == []


@pytest.mark.parametrize(("data", "cause"), [({"version": "2"}, "upgrade Gantry"), ({"objects": "{}"}, "line 1")])
def test_an_inventory_that_cannot_be_read_is_left_alone(space, data, cause):
    space.run(maps("web"), prune="shop")
    space.edit("configmaps", {"data": data}, INVENTORY)
    assert (cause in space.fail(maps("new"), prune="shop")["msg"], space.writes()) == (True, [])
