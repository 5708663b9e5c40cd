"""Signals, outages and expiring credentials in the middle of a deployment."""

import signal
import threading

import pytest

from ecs.scripted import NEVER
from testbed.aws import error_reply

BREAKER = {"deploymentCircuitBreaker": {"enable": True, "rollback": False}}
SAFELY = {"task_definition": "web:2", "desired_count": 3, "tags": {"release": "2"}, "rollback_on_failure": True}


def terminate_at(ecs, action, number, args):
    """Sends SIGTERM while the call of that action and number is under way, and returns the result."""
    started = threading.Event()

    def strike(call, forward):
        if ecs.aws.actions.count(action) == number:
            started.wait()
            process.send_signal(signal.SIGTERM)
        return forward(call)

    remove = ecs.aws.on(action, strike)
    ecs.aws.calls.clear()
    process = ecs.modules.start("ecs_service", ecs.args("ecs_service", args))
    started.set()
    result = ecs.modules.finish(process)
    remove()
    assert ecs.aws.actions.count(action) >= number, "the signal was never sent"
    return result


@pytest.mark.parametrize(
    ("action", "number"), [("ListTasks", 1), ("DescribeServices", 3), ("UntagResource", 1), ("UpdateService", 2)]
)
def test_an_interrupted_rollback_is_sent_whole(ecs, action, number):
    live = ecs.steady(deploymentConfiguration=BREAKER)
    ecs.exit_codes["web:2"] = 1
    ecs.aws.on("UntagResource", lambda call, forward: setattr(ecs, "steps", NEVER) or forward(call))
    result = terminate_at(ecs, action, number, SAFELY)
    assert "interrupted by SIGTERM" in result["msg"]
    assert "The whole rollback was sent" in result["msg"]
    assert (live["taskDefinition"][-5:], live["desiredCount"], ecs.tags[live["serviceArn"]]) == ("web:1", 2, {})


def test_an_interrupted_wait_leaves_the_deployment_to_a_rerun(ecs):
    ecs.steady()
    ecs.steps = NEVER
    message = terminate_at(ecs, "DescribeServices", 3, SAFELY)["msg"]
    assert "a rerun waits for it" in message
    assert "Nothing was rolled back" in message
    ecs.steps = 0
    assert not ecs.run("ecs_service", SAFELY)["changed"]


@pytest.mark.parametrize(
    ("module", "args", "action", "after"),
    [
        ("ecs_service", SAFELY, "DescribeServices", "UpdateService"),
        ("ecs_service", {"state": "absent", "force_deletion": True, "wait": True}, "DescribeServices", "DeleteService"),
        ("ecs_task", {"wait_complete": True}, "DescribeTasks", "RunTask"),
        ("ecs_cluster", {}, "DescribeClusters", "CreateCluster"),
    ],
)
def test_a_wait_sits_out_an_outage_that_outlasts_each_calls_attempts(ecs, module, args, action, after):
    def begin_outage(call, forward):
        ecs.aws.on(action, ecs.aws.broken, times=3)
        return forward(call)

    ecs.steady()
    ecs.provisions = "ACTIVE"
    ecs.aws.on(after, begin_outage, times=1)
    result = ecs.run(module, args | {"aws_config": {"retries": {"max_attempts": 0}}}, progress=True)
    assert "AWS does not answer" in result["_gantry_progress"][0]


def test_keys_that_expire_in_the_wait_leave_a_message_that_says_where_things_stand(ecs):
    def expire(call, forward):
        remove.append(ecs.aws.use(lambda call, _: error_reply(call, "ExpiredTokenException", "The token is expired")))
        return forward(call)

    remove = []
    ecs.steady()
    ecs.aws.on("UpdateService", expire)
    result = ecs.fail("ecs_service", SAFELY)
    for text in ("ECS carries on with it", "have expired", "Nothing was rolled back"):
        assert text in result["msg"]
    remove[0]()
    assert not ecs.run("ecs_service", SAFELY)["changed"]
