"""A JSON patch is applied once, and only to what was reviewed."""

import contextlib
import json

import pytest

from k8s.objects import config_map, deployment, secret
from testbed.faults import Trial
from testbed.kube import next_second
from testbed.proxy import Drop

WEB = "/spec/template/spec/containers/0"
PORTS = [{"containerPort": 80}, {"containerPort": 81}, {"containerPort": 82}]
APPEND = {"op": "add", "path": f"{WEB}/args/-", "value": "c"}
ONCE = {
    "append": (APPEND, "args", ["a", "b", "c"]),
    "remove an item": ({"op": "remove", "path": f"{WEB}/args/0"}, "args", ["b"]),
    "remove a field": ({"op": "remove", "path": f"{WEB}/args"}, "args", None),
    "move": ({"op": "move", "from": f"{WEB}/args/0", "path": f"{WEB}/args/1"}, "args", ["b", "a"]),
}


def patch(space, *operations, **options):
    return space.task("k8s_json_patch", patch=operations, **options)


def container(space):
    return space.get("deployments")["spec"]["template"]["spec"]["containers"][0]


def set_container(space, **fields):
    space.edit("deployments", {"spec": {"template": {"spec": {"containers": [container(space) | fields]}}}})


def test_the_plan_shows_only_what_changes(space, modules):
    space.run(deployment(args=["a"]))
    space.edit("deployments", {"metadata": {"labels": {"empty": ""}}})
    operations = [
        {"op": "replace", "path": WEB, "value": {"name": "web", "image": "web:2"}},
        {"op": "remove", "path": "/metadata/labels/empty"},
    ]
    planned = modules.run(*patch(space, *operations), check=True)
    assert {field["path"]: field["after"] for field in planned["plan"]["changes"][0]["fields"]} == {
        "metadata.labels.empty": None,
        "spec.template.spec.containers[web].args": None,
        "spec.template.spec.containers[web].image": "web:2",
    }
    applied = modules.run(*patch(space, *operations, expect_plan=planned["plan"]["digest"]))
    assert (applied["changed"], applied.get("warnings"), applied["result"]) == (True, None, space.get("deployments"))
    assert not modules.run(*patch(space, operations[0]))["changed"]


def test_a_patch_that_cannot_be_applied_writes_nothing(space, modules):
    space.run(deployment(args=["a"]))
    for operation, options, cause in [
        ({"op": "test", "path": f"{WEB}/name", "value": "db"}, {}, "operation 2 of patch, test"),
        ({"op": "add", "path": "/spec/szie", "value": 1}, {}, "spec.szie"),
        ({"op": "add", "path": "/spec/replicas", "value": -1}, {}, "greater than or equal to 0"),
        ({"op": "add", "path": "/status/replicas", "value": 1}, {}, "status.replicas cannot be changed"),
        (APPEND, {"name": "db"}, "Deployment db was not found"),
    ]:
        space.api.calls.clear()
        assert cause in modules.fail(*patch(space, APPEND, operation, **options))["msg"]
        assert space.writes() == []


@pytest.mark.parametrize(("operation", "key", "expected"), ONCE.values(), ids=ONCE)
def test_a_lost_reply_does_not_apply_it_twice(space, modules, operation, key, expected):
    def lose(call, forward):
        reply = forward(call)
        if call.method == "PATCH" and "dryRun" not in call.path:
            remove()
            raise Drop
        return reply

    space.run(deployment(args=["a", "b"]))
    remove = space.api.use(lose)
    assert modules.run(*patch(space, operation))["changed"]
    assert container(space).get(key) == expected


@pytest.mark.parametrize(("operation", "key", "expected"), [ONCE["append"], ONCE["remove a field"]])
def test_a_rerun_does_not_apply_it_twice(space, pipeline, operation, key, expected):
    space.run(deployment(args=["a", "b"]))
    plan = pipeline.plan(tasks := [patch(space, operation), ("k8s", space.args(config_map()))])
    with space.killing_at_write(pipeline, 0):
        assert pipeline.attempt(plan, tasks)[-1]["failed"]
    assert [result["changed"] for result in pipeline.apply(plan, tasks)] == [False, True]
    plan.lose_receipt()
    assert not any(result["changed"] for result in pipeline.apply(plan, tasks))
    assert container(space).get(key) == expected


def test_a_rerun_gets_past_two_patches_of_one_list(space, pipeline):
    space.run(deployment(ports=PORTS))
    drop = patch(space, {"op": "remove", "path": f"{WEB}/ports/0"})
    plan = pipeline.plan(tasks := [drop, drop, ("k8s", space.args(config_map()))])
    pipeline.apply(plan, tasks, until=2)
    assert [result["changed"] for result in pipeline.apply(plan, tasks)] == [False, False, True]
    assert [port["containerPort"] for port in container(space)["ports"]] == [82]


def test_a_rerun_does_not_miss_an_object_that_the_plan_has_removed(space, pipeline):
    space.run(deployment(args=["a"]))
    removal = ("k8s", space.args(deployment(), state="absent"))
    unchanged = space.task("k8s_scale", replicas=1)
    plan = pipeline.plan(tasks := [patch(space, APPEND), unchanged, removal, ("k8s", space.args(config_map()))])
    pipeline.apply(plan, tasks, until=3)
    assert [result["changed"] for result in pipeline.apply(plan, tasks)] == [False, False, False, True]


def test_a_rerun_waits_again_for_what_it_has_patched(space, pipeline):
    space.run(deployment(args=["a"]))
    plan = pipeline.plan(tasks := [patch(space, APPEND, wait=True, wait_timeout=0)])
    for _ in range(2):
        assert "timed out" in pipeline.attempt(plan, tasks)[-1]["msg"]
    assert container(space)["args"] == ["a", "c"]


def test_a_patch_that_was_taken_back_is_not_taken_for_made(space, pipeline):
    space.run(deployment(args=["a"]))
    plan = pipeline.plan(tasks := [patch(space, APPEND)])
    pipeline.apply(plan, tasks)
    next_second()
    set_container(space, args=["a"])
    pipeline.refusal(plan, tasks)


@pytest.mark.parametrize("is_late", [False, True], ids=["before the apply", "before the write"])
def test_an_index_does_not_pass_to_another_item(space, pipeline, is_late):
    space.run(deployment(ports=PORTS))
    plan = pipeline.plan(tasks := [patch(space, {"op": "add", "path": f"{WEB}/ports/0/hostPort", "value": 8080})])
    if is_late:
        space.before_next_patch(lambda: set_container(space, ports=PORTS[1:]))
        assert "somebody has changed" in pipeline.attempt(plan, tasks)[-1]["msg"]
    else:
        set_container(space, ports=PORTS[1:])
        assert "list items" in pipeline.refusal(plan, tasks)
    assert "hostPort" not in json.dumps(container(space))


def test_another_writer_loses_nothing(space, modules, pipeline):
    space.run(deployment(args=["a"]))
    plan = pipeline.plan(tasks := [patch(space, APPEND)])
    space.before_next_patch(lambda: set_container(space, image="web:2"))
    pipeline.apply(plan, tasks)
    assert (container(space)["image"], container(space)["args"]) == ("web:2", ["a", "c"])
    space.before_next_patch(lambda: set_container(space, args=["b"]))
    modules.run(*tasks[0])  # Without an approved plan, it plans again.
    assert container(space)["args"] == ["b", "c"]


def test_an_object_that_the_plan_creates_is_patched(space, pipeline):
    namespace = f"{space.name}-new"
    space.name = namespace
    service = {"kind": "Service", "metadata": {"name": "web"}, "spec": {"ports": [{"port": 80}]}}
    objects = [{"kind": "Namespace", "metadata": {"name": namespace}}, service, deployment(ports=PORTS, args=["a"])]
    tasks = [
        ("k8s", space.args(objects)),
        lambda results: patch(
            space,
            {"op": "test", "path": "/spec/replicas", "value": 1},
            {"op": "add", "path": f"{WEB}/resources/limits", "value": {"cpu": 0.5}},
            {"op": "remove", "path": f"{WEB}/ports/0"},
            APPEND | {"value": results[0]["result"]["results"][1]["result"]["spec"]["clusterIP"]},
        ),
        space.task("k8s_info"),
    ]
    plan = pipeline.plan(tasks)
    seen = plan.results[-1]["resources"][0]["spec"]["template"]["spec"]["containers"][0]
    assert (seen["ports"], seen["resources"]) == (PORTS[1:], {"limits": {"cpu": "500m"}})
    pipeline.apply(plan, tasks)
    assert container(space)["args"] == ["a", space.get("services")["spec"]["clusterIP"]]
    assert not any(result["changed"] for result in pipeline.apply(plan, tasks)[1:])


def test_the_default_account_of_a_new_namespace_is_patched(full_space, pipeline):
    full_space.name += "-new"
    pull = {"op": "add", "path": "/imagePullSecrets", "value": [{"name": "registry"}]}
    tasks = [
        ("k8s", full_space.args({"kind": "Namespace", "metadata": {"name": full_space.name}})),
        patch(full_space, pull, kind="ServiceAccount", name="default"),
    ]
    pipeline.apply(pipeline.plan(tasks), tasks)
    assert full_space.get("serviceaccounts", "default")["imagePullSecrets"] == pull["value"]


def test_a_secret_is_masked_and_goes_back_within_the_run(space, pipeline):
    space.run(secret(password="MARK-old"))
    before = space.get("secrets")["data"]
    task = patch(space, {"op": "add", "path": "/stringData", "value": {"password": "MARK-new"}}, kind="Secret")
    plan = pipeline.plan([task], atomic=True)
    written = []
    pipeline.fail_atomically(plan, [task], before_undo=lambda: written.append(space.get("secrets")["data"]))
    assert (written, space.get("secrets")["data"]) == ([{"password": "TUFSSy1uZXc="}], before)
    published = json.dumps([plan.results, plan.receipt]) + plan.path.read_text()
    assert [text for text in ("MARK", "TUFSSy") if text in published] == []


def test_an_undo_takes_it_back(space, go_back):
    space.run(deployment(args=["a"], ports=PORTS))
    before = container(space)
    _, undone = go_back(patch(space, APPEND), patch(space, {"op": "remove", "path": f"{WEB}/ports/1"}))
    assert (undone.error, container(space)) == (None, before)


@pytest.mark.faults
def test_faults(space, sweep):
    @contextlib.contextmanager
    def arrange():
        space.name = space.cluster.new_namespace()
        space.run(config_map(a="1"))

        def snapshot():
            return space.get("configmaps")["data"]

        def verify():
            assert snapshot() == {"a": "2"}

        operation = {"op": "replace", "path": "/data/a", "value": "2"}
        yield Trial(space.api, *patch(space, operation, kind="ConfigMap", request_timeout="1s"), verify, snapshot)

    sweep(arrange)
