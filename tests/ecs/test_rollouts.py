"""ecs_service: deployments that end in a verdict."""

import pytest

from ecs.harness import container
from ecs.scripted import NEVER

DEPLOY = {"task_definition": "web:2", "wait": True}
SAFELY = {"task_definition": "web:2", "rollback_on_failure": True}


def breaker(rollback):
    return {"deploymentCircuitBreaker": {"enable": True, "rollback": rollback}}


def running(live):
    return live["taskDefinition"].rpartition("/")[2]


def deploy_another(ecs):
    ecs.call("RegisterTaskDefinition", family="web", containerDefinitions=[container("web:3")])
    ecs.call("UpdateService", service="web", taskDefinition="web:3")


def test_follows_a_rollout_and_reports_progress(ecs):
    ecs.steady(desiredCount=3)
    ecs.steps = 2
    result = ecs.run("ecs_service", DEPLOY, progress=True)
    assert [line.partition(" ")[2] for line in result["_gantry_progress"]] == [
        "(service web) has started 1 tasks.",
        "web: 1 of 3 tasks of web:2 running, 3 other",
        "(service web) has started 1 tasks.",
        "web: 2 of 3 tasks of web:2 running, 3 other",
        "(service web) has reached a steady state.",
        "web: 3 of 3 tasks of web:2 running",
    ]
    assert len(result["events"]) == 3
    assert [d["rolloutState"] for d in result["service"]["deployments"]] == ["COMPLETED"]


@pytest.mark.parametrize("args", [DEPLOY, {"desired_count": 4, "wait": True}, DEPLOY | {"name": "new"}])
def test_stale_reads_give_no_verdict(ecs, args):
    ecs.steady()
    ecs.lag, ecs.steps = 2, 1
    service = ecs.run("ecs_service", args)["service"]
    assert ecs.aws.actions.count("DescribeServices") == 1 + ecs.lag + ecs.steps + 1
    assert service["runningCount"] == service["desiredCount"]


def test_a_rollback_by_the_circuit_breaker_fails_with_the_evidence(ecs):
    ecs.steady(deploymentConfiguration=breaker(rollback=True))
    ecs.exit_codes["web:2"], ecs.log = 3, [f"line {number}" for number in range(50)]
    result = ecs.fail("ecs_service", DEPLOY | {"log_lines": 2})
    assert result["changed"]
    assert not result["rolled_back"]
    for text in ("rolled it back to web:1", "circuit breaker", "web exited with 3", "| line 49", "deployment failed"):
        assert text in result["msg"]
    (task,) = result["stopped_tasks"]
    assert task["reason"] == "Essential container in task exited"
    assert task["containers"] == [{"name": "web", "exit_code": 3, "reason": "", "log": ["line 48", "line 49"]}]
    assert not any("steady state" in event for event in result["events"]), "an event from before the run"


def test_a_finished_rollback_is_stable_and_still_a_failure(ecs):
    live = ecs.steady(deploymentConfiguration=breaker(rollback=True))

    def fail_and_recover():
        ecs.exit_codes = {"web:1": 1, "web:2": 1}
        ecs.settle(live)
        ecs.exit_codes = {}
        ecs.settle(live)

    ecs.at_read(2, fail_and_recover)
    result = ecs.fail("ecs_service", DEPLOY)
    assert "rolled it back" in result["msg"]
    assert [d["rolloutState"] for d in result["service"]["deployments"]] == ["COMPLETED"]


def test_a_failed_deployment_stays_a_failure_on_a_rerun(ecs):
    ecs.steady(deploymentConfiguration=breaker(rollback=False))
    ecs.exit_codes["web:2"] = None
    assert "CannotPullContainerError" in ecs.fail("ecs_service", DEPLOY)["msg"]
    rerun = ecs.fail("ecs_service", DEPLOY)
    assert not rerun["changed"]
    assert "force_new_deployment" in rerun["msg"]
    assert "last deployment failed" in ecs.run("ecs_service", DEPLOY | {"wait": False})["warnings"][0]


def test_a_rerun_waits_for_a_rollout_under_way(ecs):
    live = ecs.steady()
    ecs.steps = NEVER
    assert "timed out after 200ms, with 1 of 2 tasks" in ecs.fail("ecs_service", DEPLOY | {"wait_timeout": 0.2})["msg"]
    assert not ecs.run("ecs_service", DEPLOY, check=True)["changed"]
    ecs.steps = live["_reads"] + 2
    result = ecs.run("ecs_service", DEPLOY)
    assert not result["changed"]
    assert result["service"]["deployments"][0]["rolloutState"] == "COMPLETED"


def test_deletion_during_the_wait_fails(ecs):
    ecs.steady()
    ecs.at_read(2, lambda: ecs.call("DeleteService", service="web", force=True))
    assert "was deleted" in ecs.fail("ecs_service", SAFELY)["msg"]
    assert ecs.writes == ["UpdateService"]


@pytest.mark.parametrize("steps", [0, 2], ids=["finished", "under way"])
def test_a_newer_deployment_fails_the_task_and_is_not_overwritten(ecs, steps):
    live = ecs.steady()
    ecs.steps = steps
    ecs.at_read(2, lambda: deploy_another(ecs))
    result = ecs.fail("ecs_service", SAFELY | {"desired_count": 5})
    assert "displaced by deployment" in result["msg"]
    assert "would overwrite the newer deployment" in result["msg"]
    assert not result["rolled_back"]
    assert (running(live), live["desiredCount"], ecs.writes) == ("web:3", 5, ["UpdateService"])


def test_a_deployment_that_begins_after_the_failure_is_not_overwritten(ecs):
    live = ecs.steady(deploymentConfiguration=breaker(rollback=False))
    ecs.exit_codes["web:2"] = 1
    ecs.at_read(3, lambda: deploy_another(ecs))
    assert "would overwrite the newer deployment" in ecs.fail("ecs_service", SAFELY)["msg"]
    assert running(live) == "web:3"


@pytest.mark.parametrize(
    "monitor", [{}, breaker(rollback=False), breaker(rollback=True)], ids=["none", "stops", "rolls back"]
)
def test_rollback_restores_every_field_and_still_fails(ecs, monitor):
    ecs.namespaces["ns-1"] = "shop"
    live = ecs.steady(tags=[{"key": "release", "value": "1"}, {"key": "old", "value": ""}])
    ecs.exit_codes["web:2"] = 1
    args = SAFELY | {
        "desired_count": 4,
        "deployment_configuration": monitor
        | {"maximum_percent": 150, "alarms": {"alarm_names": ["a"], "enable": True}},
        "placement_strategy": [{"type": "random"}],
        "load_balancers": [{"target_group_arn": "arn:tg", "container_name": "web", "container_port": 80}],
        "capacity_provider_strategy": [{"capacity_provider": "FARGATE", "weight": 1}],
        "service_connect_configuration": {"enabled": True, "namespace": "shop"},
        "enable_execute_command": True,
        "tags": {"release": "2", "new": "x"},
        "purge_tags": True,
        "wait_timeout": 0.3,
    }
    before = ecs.run("ecs_service", args, check=True)["plan"]
    result = ecs.fail("ecs_service", args)
    assert (result["changed"], result["rolled_back"]) == (True, True)
    assert "web exited with 1" in result["msg"]
    assert [(d["rolloutState"], d["runningCount"]) for d in live["deployments"]] == [("COMPLETED", 2)]
    assert ecs.run("ecs_service", args, check=True)["plan"]["changes"] == before["changes"]


def test_rollback_leaves_a_count_that_autoscaling_has_changed_since(ecs):
    live = ecs.steady(deploymentConfiguration=breaker(rollback=False))
    ecs.exit_codes["web:2"] = 1
    ecs.at_read(2, lambda: ecs.call("UpdateService", service="web", desiredCount=9))
    assert "changed desired_count again" in ecs.fail("ecs_service", SAFELY | {"desired_count": 4})["msg"]
    assert (running(live), live["desiredCount"]) == ("web:1", 9)


def test_a_refused_update_has_its_tags_rolled_back(ecs):
    live = ecs.steady()
    result = ecs.fail("ecs_service", SAFELY | {"task_definition": "web:9", "tags": {"release": "9"}})
    assert "TaskDefinition not found" in result["msg"]
    assert ecs.tags[live["serviceArn"]] == {}


def test_a_rollback_that_fails_says_so_beside_the_first_cause(ecs):
    ecs.steady(deploymentConfiguration=breaker(rollback=False))
    ecs.exit_codes["web:2"] = 1
    ecs.call("DeregisterTaskDefinition", taskDefinition="web:1")
    result = ecs.fail("ecs_service", SAFELY)
    assert "tasks failed to start" in result["msg"]
    assert "The rollback failed too" in result["msg"]
    assert not result["rolled_back"]


def test_a_new_service_is_not_deleted_by_a_rollback(ecs):
    ecs.exit_codes["web:2"] = 1
    result = ecs.fail("ecs_service", SAFELY | {"deployment_configuration": breaker(rollback=True)})
    assert "since the service is new" in result["msg"]
    assert ecs.writes == ["CreateService"]
