"""An approval holds for one state of each object."""

import pytest

from k8s.objects import METHODS, config_map, deployment, secret
from testbed.kube import next_second


def changed(results):
    return [result["changed"] for result in results]


@pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
def test_a_change_that_was_applied_and_undone_is_spent(space, pipeline, method):
    space.run(deployment("web:1"), **method)
    plan = pipeline.plan(tasks := [("k8s", space.args(deployment("web:2"), **method))])
    next_second()
    pipeline.apply(plan, tasks)
    space.run(deployment("web:1"), **method)
    assert "Deployment web has been written since the plan was made" in pipeline.refusal(plan, tasks)


def test_what_others_move_is_not_pinned(space, pipeline):
    space.run(deployment("web:1"))
    space.edit("deployments", {"spec": {"replicas": 2}}, "web/scale?fieldManager=autoscaler")
    plan = pipeline.plan(tasks := [("k8s", space.args(deployment("web:2"), hidden_fields=["status", "a"]))])
    removal = pipeline.plan(remove := [("k8s", space.args(deployment(), state="absent"))])
    next_second()
    space.edit("deployments", {"spec": {"replicas": 5}}, "web/scale?fieldManager=autoscaler")
    space.edit("deployments", {"status": {"replicas": 5}}, "web/status")
    assert changed(pipeline.attempt(removal, remove, check=True)) == [True]
    space.edit("deployments", {"metadata": {"labels": {"by": "another"}}})
    tasks[0][1].update(hidden_fields=["a", "status"], wait_timeout=1)
    assert changed(pipeline.apply(plan, tasks)) == [True]


def test_a_password_that_was_rotated_is_not_written_back(space, pipeline):
    space.run(secret(password="first"))
    plan = pipeline.plan(tasks := [("k8s", space.args(secret(password="second")))])
    pipeline.apply(plan, tasks)
    space.run(secret(password="third"))
    assert "a masked value has changed" in pipeline.refusal(plan, tasks)


def test_a_removal_is_for_one_object_and_one_policy(space, pipeline):
    def remove(policy):
        return [("k8s", space.args(config_map(), state="absent", delete_options={"propagationPolicy": policy}))]

    space.run(config_map(size="1Gi"))
    plan = pipeline.plan(remove("Orphan"))
    assert '"Foreground", and "Orphan" was approved' in pipeline.refusal(plan, remove("Foreground"))
    space.edit("configmaps", {"data": {"size": "500Gi"}}, "web?fieldManager=on-call")
    assert "by on-call" in pipeline.refusal(plan, remove("Orphan"))
    space.run(config_map(), state="absent")
    space.run(config_map(size="1Gi"))
    assert "deleted and created again" in pipeline.refusal(plan, remove("Orphan"))


@pytest.mark.parametrize("exists", [False, True])
def test_two_tasks_write_one_object(space, pipeline, exists):
    if exists:
        space.run([deployment("web:1"), secret(a="old", b="old")])
    first = [deployment("web:2", resources={"limits": {"cpu": 0.5}}), secret(a="one", b="one")]
    second = [deployment("web:3", resources={"limits": {"cpu": "1"}}), secret(a="one", b="two")]
    second[0]["spec"]["replicas"] = 3
    plan = pipeline.plan(tasks := [("k8s", space.args(objects)) for objects in (first, second)])
    next_second()
    assert changed(pipeline.apply(plan, tasks, until=1)) == [True]
    assert changed(pipeline.apply(plan, tasks)) == [False, True]
    assert changed(pipeline.apply(plan, tasks)) == [False, False]
    space.edit("deployments", {"spec": {"replicas": 1}}, "web?fieldManager=on-call")
    assert "by on-call" in pipeline.refusal(plan, tasks)


def test_tasks_that_undo_each_other(space, pipeline):
    space.run(config_map(stage="up"))
    plan = pipeline.plan(tasks := [("k8s", space.args(config_map(stage=stage))) for stage in ("down", "up")])
    next_second()
    assert [changed(pipeline.apply(plan, tasks)) for _ in range(2)] == [[True, True], [False, False]]
    plan.lose_receipt()
    assert changed(pipeline.apply(plan, tasks)) == [True, True]


def test_an_object_that_is_removed_and_made_again(space, pipeline):
    space.run(config_map(a="1"))
    tasks = [("k8s", space.args(config_map(), state="absent")), ("k8s", space.args(config_map(a="2")))]
    plan = pipeline.plan(tasks)
    assert [changed(pipeline.apply(plan, tasks)) for _ in range(2)] == [[True, True], [False, False]]


@pytest.mark.parametrize("make", [config_map, secret])
def test_one_that_somebody_else_has_made_again_is_refused(space, pipeline, make):
    def remake(*definition, **options):
        space.run(make(), state="absent")
        space.run(*definition, **options)

    space.run(make(a="old"))
    tasks = [("k8s", space.args(make(), state="absent")), ("k8s", space.args(make(a="new")))]
    plan = pipeline.plan(tasks)
    remake(make(a="new"), apply=True, server_side_apply={"field_manager": "on-call"})
    assert "deleted and created again" in pipeline.refusal(plan, tasks)
    remake(make(a="new", b="a hotfix"))
    assert "deleted and created again" in pipeline.refusal(plan, tasks)

    plan = pipeline.plan(tasks)
    assert [changed(pipeline.apply(plan, tasks)) for _ in range(2)] == [[True, True], [False, False]]


def test_one_that_somebody_makes_between_the_two_tasks_is_refused(space, pipeline):
    def make_it(earlier):
        if is_real and earlier:
            space.run(config_map(a="new", b="theirs"))
        return "k8s", space.args(config_map(a="new"))

    is_real = []
    space.run(config_map(a="old"))
    plan = pipeline.plan(tasks := [("k8s", space.args(config_map(), state="absent")), make_it])
    results = pipeline.attempt(plan, tasks, after_preflight=lambda: is_real.append(True))
    assert "ConfigMap web is there again" in results[-1]["msg"]


@pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
@pytest.mark.parametrize("data", [{}, {"a": "new"}])
def test_one_that_is_made_again_owes_nothing_to_the_old_one(space, pipeline, method, data):
    space.run(config_map(a="old") | {"immutable": True}, apply=True, server_side_apply={"field_manager": "other"})
    tasks = [("k8s", space.args(config_map(), state="absent")), ("k8s", space.args(config_map(**data), **method))]
    plan = pipeline.plan(tasks)
    assert [changed(pipeline.apply(plan, tasks)) for _ in range(2)] == [[True, True], [False, False]]


@pytest.mark.parametrize("build", [config_map, secret])
def test_a_second_apply_in_one_plan_sees_the_first_ones_definition(space, pipeline, build):
    tasks = [("k8s", space.args(build(**data), apply=True)) for data in ({"a": "1", "b": "2"},) * 2 + ({"a": "1"},)]
    plan = pipeline.plan(tasks)
    assert changed(plan.results) == [True, False, True]
    pipeline.apply(plan, tasks)
    assert list(space.get(build()["kind"].lower() + "s")["data"]) == ["a"]


@pytest.mark.parametrize("exists", [False, True])
def test_a_task_removes_what_an_earlier_one_has_added_together_with_its_defaults(space, pipeline, exists):
    if exists:
        space.run(deployment(), apply=True)
    probed = deployment(livenessProbe={"httpGet": {"port": 80}})
    tasks = [("k8s", space.args(definition, apply=True)) for definition in (probed, deployment())]
    pipeline.apply(pipeline.plan(tasks), tasks)
    assert "livenessProbe" not in space.get("deployments")["spec"]["template"]["spec"]["containers"][0]
