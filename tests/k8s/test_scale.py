import contextlib

import pytest

from k8s.objects import SERVER_SIDE, deployment, widget, widget_kind
from testbed.faults import Trial, UndoTrial


def scale(space, replicas, **options):
    return space.task("k8s_scale", replicas=replicas, **{"wait": False} | options)


def named(name, **labels):
    return deployment(app=name) | {"metadata": {"name": name, "labels": labels}}


def replicas(space, name="web"):
    return space.get("deployments", name)["spec"]["replicas"]


def test_it_needs_only_the_right_to_scale(space, modules):
    rules = [
        {"apiGroups": ["apps"], "resources": ["deployments"], "verbs": ["get"]},
        {"apiGroups": ["apps"], "resources": ["deployments/scale"], "verbs": ["patch"]},
    ]
    rbac = {"apiVersion": "rbac.authorization.k8s.io/v1", "metadata": {"name": "scaler"}}
    binding = {"roleRef": {"kind": "Role", "name": "scaler"}, "subjects": [{"kind": "User", "name": "ann"}]}
    space.run([rbac | {"kind": "Role", "rules": rules}, rbac | {"kind": "RoleBinding"} | binding, deployment()])
    result = modules.run(*scale(space, 3, impersonate_user="ann"))
    assert (result["changed"], result.get("warnings"), result["result"]) == (True, None, space.get("deployments"))
    assert replicas(space) == 3


def test_preconditions_hold_up_to_the_write(space, modules):
    version = space.run(deployment())["result"]["metadata"]["resourceVersion"]
    space.before_next_patch(lambda: space.edit("deployments", {"spec": {"replicas": 2}}))
    for options in ({"current_replicas": 1}, {"resource_version": version}):
        result = modules.run(*scale(space, 5, **options))
        assert (result["changed"], replicas(space)) == (False, 2)
        assert "is left alone" in result["warnings"][0]
    assert modules.run(*scale(space, 5, current_replicas=2))["changed"]


def test_selectors_choose_several(space, modules):
    space.run([named("a", tier="web"), named("b", tier="web"), named("c")])
    for options in ({"name": ""}, {"name": None, "label_selectors": [" "]}):
        assert "would match every object" in modules.fail(*scale(space, 0, **options))["msg"]
    with space.api.denying_write(0):
        result = modules.run(*scale(space, 2, name=None, label_selectors=["tier=web"], continue_on_error=True))
    assert (result["changed"], len(result["results"]), len(result["errors"])) == (True, 1, 1)
    result = modules.run(*scale(space, 2, name=None, label_selectors=["tier=web"]))
    assert sorted(each["changed"] for each in result["results"]) == [False, True]
    assert [replicas(space, name) for name in "abc"] == [2, 2, 1]


def test_a_job_and_a_custom_resource_that_the_plan_creates(space, pipeline):
    group = f"{space.name}.example.com"
    kind = widget_kind(group)
    paths = {"specReplicasPath": ".spec.size", "statusReplicasPath": ".status.size"}
    kind["spec"]["versions"][0]["subresources"] = {"scale": paths}
    pod = {"spec": {"restartPolicy": "Never", "containers": [{"name": "job", "image": "job:1"}]}}
    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "web"}, "spec": {"template": pod}}
    tasks = [
        ("k8s", space.args([kind, widget(group, size=1), job])),
        scale(space, 3, kind="Widget", api_version=f"{group}/v1", wait=True),
        scale(space, 0, kind="job", current_replicas=1, wait=True),
    ]
    plan = pipeline.plan(tasks)
    assert "It is scaled to 0" in plan.path.with_suffix(".md").read_text()
    results = pipeline.apply(plan, tasks)
    assert (results[1]["result"]["spec"], space.get("jobs")["spec"]["parallelism"]) == ({"size": 3}, 0)


def test_it_waits_for_what_it_has_scaled(full_space, modules):
    full_space.run([deployment(), deployment("web:missing", app="bad") | {"metadata": {"name": "bad"}}])
    assert modules.run(*scale(full_space, 3, wait=True))["result"]["status"]["readyReplicas"] == 3
    assert not modules.run(*scale(full_space, 1, name="bad", wait=True))["changed"]
    failure = modules.fail(*scale(full_space, 2, name="bad", wait=True, wait_timeout=1))
    assert failure["changed"]
    assert "0 of 2 replicas are ready" in failure["msg"]


def test_an_approval_is_for_the_number_that_it_found(space, pipeline):
    space.run(deployment())
    plan = pipeline.plan(tasks := [scale(space, 0)])
    space.edit("deployments", {"spec": {"replicas": 2}})
    assert "is now 2" in pipeline.refusal(plan, tasks)


def test_an_undo_gives_the_replicas_back_to_their_owner(space, go_back):
    declared = deployment()
    declared["spec"]["replicas"] = 2
    space.run(declared, **SERVER_SIDE)
    _, undone = go_back(scale(space, 0), scale(space, 5))
    assert (undone.error, replicas(space)) == (None, 2)
    declared["spec"]["replicas"] = 3
    assert space.run(declared, **SERVER_SIDE)["changed"]


def test_an_undo_names_a_later_scaling(space, modules, go_back):
    space.run(deployment())
    _, undone = go_back(scale(space, 2), between=lambda: modules.run(*scale(space, 4)))
    assert ("changed since" in undone.error, replicas(space)) == (True, 4)


@pytest.mark.faults
def test_faults(space, sweep, undo_sweep):
    @contextlib.contextmanager
    def arrange(is_undo):
        space.name = space.cluster.new_namespace()
        space.run(deployment())
        task = scale(space, 2, current_replicas=1, request_timeout="1s")

        def verify():
            assert replicas(space) == (1 if is_undo else 2)

        yield (
            UndoTrial(space.api, [task], verify)
            if is_undo
            else Trial(space.api, *task, verify, lambda: replicas(space))
        )

    sweep(lambda: arrange(is_undo=False))
    undo_sweep(lambda: arrange(is_undo=True))
