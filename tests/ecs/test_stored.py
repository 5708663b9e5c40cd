"""What ECS stores when that is not what it was sent, and the refusals that pass by themselves."""

import json
from dataclasses import replace

import pytest

from ecs.harness import container
from testbed.aws import error_reply

MARK = "gantry.deploy/stored"
HABITS = {
    "log router": [container(firelensConfiguration={"type": "fluentbit"})],
    "null variable": [container(environment=[{"name": "A", "value": None}, {"name": "B", "value": "b"}])],
    "volumes from": [
        container(volumesFrom=[{"sourceContainer": "b"}, {"sourceContainer": "a"}]),
        container(name="a"),
        container(name="b"),
    ],
}


def rewrite(ecs, action, edit):
    """Has ECS take a request as edit leaves it."""

    def handler(call, forward):
        params = call.params
        edit(params)
        return forward(replace(call, body=json.dumps(params).encode()))

    return ecs.aws.on(action, handler)


def cap_stop_timeout(params):
    first = params["containerDefinitions"][0]
    first["stopTimeout"] = min(first["stopTimeout"], 120)


def slow_to_stop(image="web:3", seconds=300, **more):
    return {"containers": [container(image, stopTimeout=seconds)], **more}


@pytest.mark.parametrize("habit", HABITS)
def test_a_known_habit_converges_with_no_mark(ecs, habit):
    ecs.steady()
    result = ecs.converge("ecs_service", {"task_definition": {"containers": HABITS[habit]}})
    assert (ecs.writes, result.get("warnings")) == (["RegisterTaskDefinition", "UpdateService"], None)


@pytest.mark.parametrize("may_tag", [True, False])
def test_an_unknown_habit_is_reported_once_and_a_real_edit_is_still_a_change(ecs, may_tag):
    module = "ecs_taskdefinition"
    rewrite(ecs, "RegisterTaskDefinition", cap_stop_timeout)
    if not may_tag:
        ecs.aws.on("TagResource", ecs.aws.denied)
    result = ecs.converge(module, slow_to_stop())
    assert "containerDefinitions[web].stopTimeout is 120 instead of 300" in result["warnings"][0]
    assert len(ecs.definitions["app"]) == result["taskdefinition"]["revision"] == (1 if may_tag else 2)
    assert not ecs.run(module, slow_to_stop(tags={}, purge_tags=True))["changed"]
    info = ecs.run("ecs_taskdefinition_info", {"task_definition": "app"})
    assert MARK not in json.dumps([result["taskdefinition"], info])

    ecs.converge(module, slow_to_stop("web:4"))
    assert ecs.writes.count("RegisterTaskDefinition") == 1
    assert ecs.run(module, slow_to_stop("web:4", 200), check=True)["changed"]


@pytest.mark.parametrize("exists", [False, True], ids=["create", "update"])
def test_a_setting_that_ecs_rewrites_is_reported_and_not_sent_for_ever(ecs, exists):
    if exists:
        ecs.steady()
    for action in ("CreateService", "UpdateService"):
        rewrite(ecs, action, lambda params: params.update(platformVersion="1.4.0"))
    args = {"task_definition": "web:1", "platform_version": "LATEST"}
    for result in (ecs.converge("ecs_service", args), ecs.run("ecs_service", args)):
        assert 'platformVersion is "1.4.0" instead of "LATEST"' in result["warnings"][0]
        assert result["service"]["tags"] == {}
    assert ecs.run("ecs_service", args | {"platform_version": "1.3.0"}, check=True)["changed"]


def test_a_setting_that_is_left_out_of_a_new_service_is_sent_again(ecs):
    rewrite(ecs, "CreateService", lambda params: params.pop("enableExecuteCommand"))
    result = ecs.converge("ecs_service", {"task_definition": "web:1", "enable_execute_command": True})
    assert (ecs.writes, result["service"]["enableExecuteCommand"]) == (["CreateService", "UpdateService"], True)


def test_a_service_that_runs_something_else_than_was_sent_is_a_failure(ecs):
    ecs.steady()
    rewrite(ecs, "UpdateService", lambda params: params.pop("taskDefinition"))
    result = ecs.fail("ecs_service", {"task_definition": "web:2"})
    assert ("as it was sent: taskDefinition is" in result["msg"], result["changed"]) == (True, True)


def test_a_cluster_setting_that_ecs_leaves_out_is_reported(ecs):
    rewrite(ecs, "UpdateCluster", lambda params: params.pop("settings"))
    args = {"name": "default", "settings": [{"name": "containerInsights", "value": "enabled"}]}
    assert 'settings[containerInsights].value is "disabled"' in ecs.run("ecs_cluster", args)["warnings"][0]


def test_a_task_of_another_revision_than_was_sent_is_a_failure(ecs):
    rewrite(ecs, "RunTask", lambda params: params.update(taskDefinition="web:2"))
    assert "web:2 instead of web:1" in ecs.fail("ecs_task")["msg"]


def test_a_launch_type_that_may_fall_to_the_clusters_strategy_is_not_written(ecs):
    ecs.clusters["default"]["defaultCapacityProviderStrategy"] = [{"capacityProvider": "FARGATE_SPOT", "weight": 1}]
    ecs.steady(capacityProviderStrategy=[{"capacityProvider": "FARGATE", "weight": 1}])
    assert "would run on FARGATE_SPOT" in ecs.fail("ecs_service", {"launch_type": "FARGATE"})["msg"]
    assert ecs.writes == []


NO_BALANCER = "The target group with targetGroupArn arn:tg does not have an associated load balancer."
NO_ROLE = "Unable to assume the service linked role. Please verify that the ECS service linked role exists."


@pytest.mark.parametrize(
    ("module", "args", "action", "message"),
    [
        ("ecs_service", {"name": "new", "task_definition": "web:1"}, "CreateService", NO_BALANCER),
        ("ecs_service", {"task_definition": "web:2"}, "UpdateService", NO_BALANCER),
        ("ecs_cluster", {}, "CreateCluster", NO_ROLE),
        ("ecs_task", {}, "RunTask", "ECS was unable to assume the role 'new' that was provided for this task."),
    ],
)
def test_a_refusal_that_passes_is_retried_for_a_bounded_time(ecs, module, args, action, message):
    def refuse(call, _):
        return error_reply(call, "InvalidParameterException", message)

    ecs.steady()
    remove = ecs.aws.on(action, refuse)
    result = ecs.fail(module, args | {"wait_timeout": 0.1})
    assert (message in result["msg"], result["changed"]) == (True, False)
    remove()
    ecs.aws.on(action, refuse, times=2)
    assert ecs.run(module, args)["changed"]
    assert ecs.writes == [action] * 3
