"""Deployments with stages, and ecs_deployment."""

import pytest

from ecs.harness import actions, container, fields
from ecs.scripted import NEVER

MODULE = "ecs_deployment"
DEPLOY = {"task_definition": "web:2", "wait": True, "wait_timeout": "2h"}
PAUSE = {"targetType": "PAUSE", "lifecycleStages": ["POST_SCALE_UP"]}
BREAKER = {"deploymentCircuitBreaker": {"enable": True, "rollback": True}}


def running(live):
    return live["taskDefinition"].rpartition("/")[2]


def paused(ecs, *stages):
    """Returns a service whose deployment of web:2 waits at its first hook."""
    hook = PAUSE | {"lifecycleStages": ["POST_SCALE_UP", *stages]}
    live = ecs.steady(deploymentConfiguration={"strategy": "BLUE_GREEN", "lifecycleHooks": [hook]})
    result = ecs.run("ecs_service", DEPLOY | {"rollback_on_failure": True})
    assert (result["paused"], result["deployment"]["lifecycleStage"]) == (True, "POST_SCALE_UP")
    assert "is not finished" in result["warnings"][0]
    return live


def deploy_directly(ecs, name):
    ecs.call("UpdateService", service="web", taskDefinition=name)
    ecs.settle(ecs.service("web"))


def test_progress_has_the_stage_and_the_share_of_traffic(ecs):
    ecs.steady(deploymentConfiguration={"strategy": "CANARY", "canaryConfiguration": {"canaryPercent": 12.5}})
    result = ecs.run("ecs_service", DEPLOY, progress=True)
    assert "in stage PRODUCTION_TRAFFIC_SHIFT, 12.5% of production traffic" in "\n".join(result["_gantry_progress"])
    assert (result["paused"], result["deployment"]["status"]) == (False, "SUCCESSFUL")
    ecs.run("ecs_service", DEPLOY)
    assert ecs.aws.actions == ["DescribeServices"]


def test_a_role_that_may_not_read_the_stages_still_gets_a_verdict(ecs):
    ecs.steady(deploymentConfiguration={"strategy": "BLUE_GREEN"})
    ecs.aws.on("DescribeServiceDeployments", ecs.aws.denied)
    assert "ecs:DescribeServiceDeployments" in ecs.run("ecs_service", DEPLOY)["warnings"][0]


def test_a_rollback_has_ecs_move_the_traffic_back(ecs):
    live = ecs.steady(deploymentConfiguration={"strategy": "LINEAR", "linearConfiguration": {"stepPercent": 3}})
    result = ecs.fail("ecs_service", DEPLOY | {"desired_count": 3, "rollback_on_failure": True, "wait_timeout": 0.5})
    assert (result["rolled_back"], result["deployment"]["status"]) == (True, "ROLLBACK_SUCCESSFUL")
    assert ecs.writes == ["UpdateService", "StopServiceDeployment", "UpdateService"]
    assert (running(live), live["desiredCount"], len(live["_history"])) == ("web:1", 2, 2)


def test_continues_from_pause_to_pause(ecs):
    live = paused(ecs, "POST_PRODUCTION_TRAFFIC_SHIFT")
    assert ecs.run("ecs_service", DEPLOY)["paused"]
    assert ecs.run(MODULE)["paused"]
    planned = ecs.run(MODULE, {"operation": "continue"}, check=True)
    assert fields(planned)["lifecycleStage"] == (None, "POST_SCALE_UP")
    approved = {"operation": "continue", "expect_plan": planned["plan"]["digest"]}
    assert ecs.run(MODULE, approved)["paused"]
    assert "no longer the one" in ecs.fail(MODULE, approved)["msg"]
    result = ecs.converge(MODULE, {"operation": "continue"})
    assert (result["paused"], result["deployment"]["status"], running(live)) == (False, "SUCCESSFUL", "web:2")


@pytest.mark.parametrize("operation", ["stop", "rollback"])
def test_stops_a_deployment_under_way_once(ecs, operation):
    live = paused(ecs)
    assert "deny forbids" in ecs.fail(MODULE, {"operation": operation, "deny": ["modify"]})["msg"]
    result = ecs.converge(MODULE, {"operation": operation})
    assert actions(result) == [("modify", "AWS::ECS::ServiceDeployment", "web")]
    of = {"deploymentOf": (None, ecs.arn("task-definition/web:2"))}
    assert fields(result) == {"action": (None, "ROLLBACK"), "taskDefinition": ("web:2", "web:1")} | of
    assert (result["deployment"]["status"], running(live)) == ("ROLLBACK_SUCCESSFUL", "web:1")


def test_a_stop_by_someone_else_fails_the_deploy_with_their_reason(ecs):
    live = ecs.steady(deploymentConfiguration={"strategy": "BLUE_GREEN"})

    def stop():
        ecs.call("StopServiceDeployment", serviceDeploymentArn=live["currentServiceDeployment"], stopType="ROLLBACK")

    ecs.at_read(3, stop)
    assert "stopped by user" in ecs.fail("ecs_service", DEPLOY)["msg"]


def test_goes_back_to_what_ran_before_and_not_forth_again(ecs):
    live = ecs.steady(deploymentConfiguration=BREAKER)
    ecs.call("RegisterTaskDefinition", family="web", containerDefinitions=[container("web:3")])
    ecs.exit_codes["web:2"] = 1
    deploy_directly(ecs, "web:2")
    ecs.settle(live)
    deploy_directly(ecs, "web:3")
    assert not ecs.run(MODULE, {"operation": "stop"})["changed"]
    assert fields(ecs.converge(MODULE, {"operation": "rollback"}))["taskDefinition"] == ("web:3", "web:1")
    assert "has gone back from web:3 already" in ecs.run(MODULE, {"operation": "rollback"})["warnings"][0]


def test_says_why_it_cannot_go_back(ecs):
    assert "has no active service web" in ecs.fail(MODULE)["msg"]
    ecs.steady()
    assert "anything but web:1" in ecs.fail(MODULE, {"operation": "rollback"})["msg"]
    deploy_directly(ecs, "web:2")
    ecs.call("DeregisterTaskDefinition", taskDefinition="web:1")
    assert "web:1 before, which has been deregistered" in ecs.fail(MODULE, {"operation": "rollback"})["msg"]


def test_a_wait_that_comes_after_the_rollback_is_no_success(ecs):
    live = ecs.steady(deploymentConfiguration=BREAKER)
    ecs.exit_codes["web:2"] = 3
    deploy_directly(ecs, "web:2")
    ecs.settle(live)
    message = ecs.fail(MODULE)["msg"]
    assert "ECS rolled it back to web:1: ECS deployment circuit breaker" in message
    assert "web exited with 3" in message


def test_a_wait_has_a_deadline(ecs):
    ecs.steady()
    ecs.call("UpdateService", service="web", taskDefinition="web:2")
    ecs.steps = NEVER
    assert "timed out" in ecs.fail(MODULE, {"wait_timeout": 0.1})["msg"]
    assert "not paused" in ecs.run(MODULE, {"operation": "continue", "wait": False})["warnings"][0]


def test_a_service_of_express_mode_has_the_task_definition_of_its_deployment(ecs):
    ecs.steady()["resourceManagementType"] = "ECS"
    assert not ecs.run("ecs_service", {"task_definition": "web:1"})["changed"]
    ecs.converge("ecs_service", {"images": {"web": "web:3"}, "wait": True})
    ecs.exit_codes["web:4"] = 1
    args = {"images": {"web": "web:4"}, "rollback_on_failure": True, "wait_timeout": 0.3}
    assert (ecs.fail("ecs_service", args)["rolled_back"], ecs.running()[0]) == (True, "web:3")


def test_a_service_of_express_mode_goes_back_to_its_previous_revision(ecs):
    ecs.steady()["resourceManagementType"] = "ECS"
    ecs.deploy("web:3")
    ecs.converge("ecs_deployment", {"operation": "rollback"})
    assert ecs.running()[0] == "web:1"
