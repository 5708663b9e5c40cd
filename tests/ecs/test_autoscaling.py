import json

import pytest

from ecs.harness import BREAKER, actions, container, fields
from testbed.aws import error_reply

MODULE = "ecs_service"
TARGET, POLICY = "AWS::ApplicationAutoScaling::ScalableTarget", "AWS::ApplicationAutoScaling::ScalingPolicy"
ACTION = "AWS::ApplicationAutoScaling::ScheduledAction"
ID = "service/default/web"
CPU = {"name": "cpu", "metric": "cpu", "target_value": 60}
REQUESTS = {
    "name": "requests",
    "target_value": 500,
    "predefined_metric_specification": {"predefined_metric_type": "ALBRequestCountPerTarget", "resource_label": "a/b"},
    "scale_in_cooldown": 60,
}


def scaled(low=2, high=8, **more):
    return {"autoscaling": {"min_capacity": low, "max_capacity": high, **more}}


def add_step_policy(ecs):
    ecs.call("PutScalingPolicy", ResourceId=ID, PolicyName="queue", PolicyType="StepScaling")


def test_a_list_replaces_the_policies_of_its_type_and_what_is_omitted_stays(ecs):
    ecs.steady()
    ecs.run(MODULE, scaled(policies=[CPU, REQUESTS]))
    add_step_policy(ecs)
    assert fields(ecs.converge(MODULE, {"autoscaling": {"max_capacity": 9}})) == {"maxCapacity": (8, 9)}
    policies = [CPU | {"name": "renamed"}, REQUESTS | {"target_value": 400}]
    result = ecs.converge(MODULE, {"autoscaling": {"policies": policies}})
    assert sorted(actions(result)) == [
        ("add", POLICY, "renamed"),
        ("modify", POLICY, "requests"),
        ("remove", POLICY, "cpu"),
    ]
    assert ecs.scaling[ID]["policies"].keys() == {"renamed", "requests", "queue"}


def test_turning_it_off_shows_every_policy_that_goes_and_frees_the_count(ecs):
    live = ecs.steady()
    ecs.run(MODULE, scaled(policies=[CPU]))
    add_step_policy(ecs)
    args = {"autoscaling": {"state": "absent"}, "desired_count": 1}
    assert "queue" in ecs.fail(MODULE, args | {"deny": ["remove"]})["msg"]
    ecs.converge(MODULE, args)
    assert (ecs.scaling, live["desiredCount"]) == ({}, 1)


def test_it_goes_with_its_service(ecs):
    ecs.steady()
    ecs.run(MODULE, scaled())
    ecs.fail(MODULE, scaled() | {"state": "absent"})
    assert ID in ecs.scaling
    ecs.converge(MODULE, scaled() | {"state": "absent", "force_deletion": True})
    assert ecs.scaling == {}


def test_a_rollback_restores_it(ecs):
    ecs.steady(deploymentConfiguration={"deploymentCircuitBreaker": {"enable": True, "rollback": True}})
    ecs.run(MODULE, scaled(policies=[CPU]))
    ecs.exit_codes["web:2"] = 1
    args = {"task_definition": "web:2", "rollback_on_failure": True} | scaled(1, 4, policies=[REQUESTS])
    assert ecs.fail(MODULE, args)["rolled_back"]
    assert not ecs.run(MODULE, scaled(policies=[CPU]))["changed"]


def test_it_also_converges_on_plain_moto(modules, aws):
    def run(module, **args):
        return modules.run(module, aws.options | args | {"state": "present"})["changed"]

    run("ecs_cluster", name="default")
    service = {"name": "web", "task_definition": {"containers": [container()]}}
    for autoscaling in (
        scaled(policies=[CPU, REQUESTS]),
        scaled(1, policies=[CPU]),
        {"autoscaling": {"state": "absent"}},
    ):
        assert [run(MODULE, **service, **autoscaling) for _ in "12"] == [True, False]


def add_schedule(ecs):
    night = {"Schedule": "cron(0 22 * * ? *)", "Timezone": "Europe/Paris", "ScalableTargetAction": {"MaxCapacity": 2}}
    where = {"ResourceId": ID, "ServiceNamespace": "ecs", "ScalableDimension": "ecs:service:DesiredCount"}
    ecs.call("PutScheduledAction", ScheduledActionName="night", StartTime=1800000000, **night, **where)


@pytest.mark.parametrize(
    "args", [{"autoscaling": {"state": "absent"}}, scaled() | {"state": "absent", "force_deletion": True}]
)
def test_the_plan_lists_the_scheduled_actions_that_go_with_the_target(ecs, args):
    ecs.steady()
    ecs.run(MODULE, scaled())
    add_schedule(ecs)
    assert ("remove", ACTION, "night") in actions(ecs.converge(MODULE, args))


@pytest.mark.parametrize("has_step_policy", [False, True])
def test_a_rollback_restores_the_schedule_and_owns_up_to_what_it_cannot(ecs, has_step_policy):
    ecs.steady(deploymentConfiguration=BREAKER)
    ecs.run(MODULE, scaled(policies=[CPU]))
    add_schedule(ecs)
    ecs.scaling[ID]["SuspendedState"] = {"DynamicScalingInSuspended": True}
    before = json.loads(json.dumps(ecs.scaling[ID]))
    if has_step_policy:
        add_step_policy(ecs)
    ecs.exit_codes["web:2"] = 1
    args = {"task_definition": "web:2", "autoscaling": {"state": "absent"}, "rollback_on_failure": True}
    result = ecs.fail(MODULE, args)
    assert ecs.scaling[ID] == before
    assert (result["rolled_back"], "with their alarms: queue" in result["msg"]) == (
        not has_step_policy,
        has_step_policy,
    )


def test_a_policy_that_takes_the_name_of_a_step_policy_replaces_it(ecs):
    ecs.steady()
    ecs.run(MODULE, scaled())
    add_step_policy(ecs)
    args = scaled(policies=[CPU | {"name": "queue"}])
    assert "queue" in ecs.fail(MODULE, args | {"deny": ["replace"]})["msg"]
    assert actions(ecs.converge(MODULE, args)) == [("replace", POLICY, "queue")]


def test_a_wait_is_for_the_count_that_new_bounds_call_for(ecs):
    ecs.steady()
    assert ecs.run(MODULE, scaled(6) | {"wait": True})["service"]["runningCount"] == 6


def test_a_rollback_restores_the_count_that_new_bounds_took(ecs):
    live = ecs.steady(desiredCount=8, deploymentConfiguration=BREAKER)
    ecs.run(MODULE, scaled(2, 10))
    ecs.exit_codes["web:2"], ecs.steps = 1, 4
    assert ecs.fail(MODULE, scaled(2, 3) | {"task_definition": "web:2", "rollback_on_failure": True})["rolled_back"]
    assert (live["desiredCount"], live["runningCount"], ecs.scaling[ID]["MaxCapacity"]) == (8, 8, 10)


def cloudwatch_says(reason):
    message = f"Unable to create alarms for scaling policy cpu due to reason: {reason} (Service: AmazonCloudWatch)"
    return lambda call, _: error_reply(call, "FailedResourceAccessException", message)


@pytest.mark.parametrize("action", ["DescribeScalingPolicies", "PutScalingPolicy", "DeleteScalingPolicy"])
def test_throttling_that_cloudwatch_relays_is_retried(ecs, action):
    ecs.steady()
    ecs.run(MODULE, scaled(policies=[CPU]))
    ecs.aws.on(action, cloudwatch_says("Rate exceeded"), times=2)
    ecs.run(MODULE, scaled(policies=[REQUESTS]))
    assert list(ecs.scaling[ID]["policies"]) == ["requests"]


@pytest.mark.parametrize("policy", [REQUESTS, CPU | {"name": "renamed"}], ids=["another metric", "the same"])
def test_a_policy_that_is_refused_leaves_the_old_one_in_place(ecs, policy):
    ecs.steady()
    ecs.run(MODULE, scaled(policies=[CPU]))
    ecs.aws.on("PutScalingPolicy", cloudwatch_says("Access denied"), times=1)
    assert "Access denied" in ecs.fail(MODULE, scaled(policies=[policy]))["msg"]
    assert list(ecs.scaling[ID]["policies"]) == ["cpu"]


def test_autoscaling_that_has_gone_with_its_service_is_not_waited_for(ecs):
    def delete_both(call, forward):
        ecs.scaling.clear()
        return forward(call)

    ecs.steady()
    ecs.call("RegisterScalableTarget", ResourceId="service/default/web", MinCapacity=1, MaxCapacity=3)
    ecs.aws.on("DeleteService", delete_both)
    ecs.run("ecs_service", {"state": "absent", "force_deletion": True, "autoscaling": {}, "wait_timeout": 1})
    assert ecs.writes == ["DeleteService", "DeregisterScalableTarget"]
