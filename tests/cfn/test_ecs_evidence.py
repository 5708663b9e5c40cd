"""An ECS service that fails inside a stack is explained as ecs_service explains it."""

import json
import time

import pytest

from cfn.support import TOPIC, nested, template
from ecs.harness import Harness

BREAKER = "Error occurred during operation 'ECS Deployment Circuit Breaker was triggered'."
WEB = {"Type": "AWS::ECS::Service"}


@pytest.fixture
def ecs(aws, modules, cfn):
    """A service with one task that crashed long ago."""
    harness = Harness(aws, modules)
    live = harness.steady()
    harness.exit_codes["web:1"], harness.log = 9, ["starting", "cannot reach the database"]
    harness.crash_task(live, live["deployments"][0])
    for earlier in (*harness.tasks.values(), *live["events"]):
        earlier["createdAt"] -= 3600
    cfn.physical_ids["Web"], cfn.failures["Web"] = live["serviceArn"], BREAKER
    return harness


def crash_once_started(aws, ecs, action="CreateStack"):
    def crash(call, forward):
        reply, live = forward(call), ecs.service("web")
        ecs.exit_codes["web:1"] = 3
        time.sleep(0.05)  # The stack's clock may be some events ahead.
        ecs.crash_task(live, live["deployments"][0])
        ecs.event(live, "deployment failed: tasks failed to start.")
        return reply

    aws.on(action, crash, times=1)


def assert_evidence(result):
    for text in ("web exited with 3", "| cannot reach the database", "tasks failed to start"):
        assert text in result["msg"]
    (task,) = result["stopped_tasks"]
    assert task["containers"][0]["log"] == ["starting", "cannot reach the database"]
    assert "steady state" not in result["msg"]


@pytest.mark.parametrize("path", ["Web", "Child/Web"])
def test_a_failed_service_shows_its_stopped_tasks_and_logs(aws, cfn, ecs, stack, path):
    cfn.urls["https://child"] = template(Web=WEB)
    crash_once_started(aws, ecs)
    result = stack.fail(template(Web=WEB) if path == "Web" else template(Child=nested("https://child")))
    assert f"{path} CREATE_FAILED: {BREAKER}" in result["msg"]
    assert_evidence(result)


def test_the_logs_are_read_before_the_rollback_deletes_them(aws, cfn, ecs, stack):
    def roll_back(call, forward):
        reply = forward(call)
        cfn.held = cfn["app"].status == "ROLLBACK_IN_PROGRESS" and aws.actions.count("DescribeStacks") < 6
        if cfn["app"].status == "ROLLBACK_COMPLETE":
            ecs.log = []
        return reply

    def begin(call, forward):
        crash_once_started(aws, ecs, "DescribeStacks")
        aws.on("DescribeStacks", roll_back)
        return forward(call)

    cfn.stepwise = True
    aws.on("CreateStack", begin)
    assert_evidence(stack.fail(template(Web=WEB)))
    assert ecs.log == []


def test_a_service_that_outlasts_the_wait_is_explained_too(aws, cfn, ecs, stack):
    def begin(call, forward):
        reply = forward(call)
        cfn["app"].report("Web", WEB["Type"], "CREATE_IN_PROGRESS", "Resource creation Initiated")
        return reply

    cfn.held = True
    aws.on("CreateStack", begin)
    crash_once_started(aws, ecs)
    result = stack.fail(template(Web=WEB), wait_timeout=1)
    assert "is still CREATE_IN_PROGRESS" in result["msg"]
    assert_evidence(result)


def test_a_log_shows_no_no_echo_value(aws, ecs, stack):
    hidden = {"Type": "String", "NoEcho": True}
    body = template({"Parameters": {"Given": hidden, "Default": hidden | {"Default": "marker-Default-1"}}}, Web=WEB)
    ecs.log = ["login marker-Given-2 or marker-Default-1"]
    crash_once_started(aws, ecs)
    result = stack.fail(body, template_parameters={"Given": "marker-Given-2"})
    assert result["stopped_tasks"][0]["containers"][0]["log"] == ["login ******** or ********"]
    assert "marker" not in json.dumps(result)


def test_the_verdict_stands_without_ecs_and_other_failures_do_not_ask_it(aws, cfn, ecs, stack):
    for action in ("DescribeServices", "ListTasks"):
        aws.on(action, aws.denied)
    result = stack.fail(template(Web=WEB))
    assert (BREAKER in result["msg"], result["stopped_tasks"]) == (True, [])
    assert "ecs:ListTasks" in str(result["warnings"])
    aws.calls.clear()
    cfn.failures = {"News": "No"}
    stack.fail(template(News=TOPIC, Web=WEB), stack_name="other")
    assert "DescribeServices" not in aws.actions
