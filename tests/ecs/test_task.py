import json
from pathlib import Path

import pytest

from ecs.harness import actions, container
from ecs.scripted import NEVER
from testbed.aws import json_reply

MODULE = "ecs_task"
MIGRATE = {
    "overrides": {"containerOverrides": [{"name": "web", "command": ["migrate"]}]},
    "fail_on_nonzero_exit": True,
}
START = {"operation": "start", "container_instances": ["i-1", "i-2"]}


def test_runs_one_task_by_default_and_none_in_check_mode(ecs):
    planned = ecs.run(MODULE, check=True)
    assert (actions(planned), ecs.tasks) == ([("add", "AWS::ECS::Task", "web")], {})
    (task,) = ecs.run(MODULE, {"expect_plan": planned["plan"]["digest"]})["task"]
    assert task["lastStatus"] == "PENDING"


def test_waits_until_tasks_run_though_reads_lag(ecs):
    ecs.lag, ecs.steps = 2, NEVER
    result = ecs.run(MODULE, {"count": 2, "wait": True}, progress=True)
    assert [task["lastStatus"] for task in result["task"]] == ["RUNNING", "RUNNING"]
    assert result["_gantry_progress"][0].endswith("is RUNNING")


def test_returns_exit_codes_and_the_log(ecs):
    ecs.steps, ecs.exit_codes["web:1"] = 2, 7
    (stopped,) = ecs.run(MODULE, {"wait_complete": True})["stopped_tasks"]
    assert stopped["containers"] == [{"name": "web", "exit_code": 7, "reason": "", "log": ["starting", "stopping"]}]
    (logs, *_) = (call.params for call in ecs.aws.calls if call.action == "GetLogEvents")
    assert (logs["logGroupName"], logs["logStreamName"]) == ("/ecs/web", f"ecs/web/{next(iter(ecs.tasks))}")


@pytest.mark.parametrize("args", [MIGRATE, {"wait": True}])
def test_fails_on_a_nonzero_exit(ecs, args):
    assert ecs.run(MODULE, args)["changed"]
    ecs.exit_codes["web:1"], ecs.log = 2, ["no such table"]
    result = ecs.fail(MODULE, args)
    assert result["changed"]
    assert "web exited with 2\n    | no such table" in result["msg"]


def test_main_container_limits_the_verdict_to_one_container(ecs):
    ecs.call(
        "RegisterTaskDefinition", family="job", containerDefinitions=[container(), container("proxy", name="proxy")]
    )
    ecs.exit_codes["proxy"] = 143
    assert ecs.run(MODULE, MIGRATE | {"task_definition": "job", "main_container": "web"})["changed"]


@pytest.mark.parametrize("wait", ["wait", "wait_complete", "fail_on_nonzero_exit"])
def test_a_task_that_never_starts_fails(ecs, wait):
    ecs.exit_codes["web:1"] = None
    result = ecs.fail(MODULE, {wait: True})
    assert "web has no exit code: CannotPullContainerError" in result["msg"]
    assert "warnings" not in result


def test_a_wait_has_a_deadline(ecs):
    ecs.steps = NEVER
    assert "last seen RUNNING" in ecs.fail(MODULE, MIGRATE | {"wait_timeout": 0.1})["msg"]


@pytest.mark.parametrize("args", [{"count": 2}, START])
@pytest.mark.parametrize("room", [0, 1])
def test_a_task_that_is_not_placed_is_a_failure(ecs, args, room):
    ecs.room = room
    result = ecs.fail(MODULE, args)
    assert f"placed {room} of 2 tasks" in result["msg"]
    assert "RESOURCE:MEMORY" in result["msg"]
    assert (len(result["task"]), len(result["failures"])) == (room, 2 - room)
    assert result["changed"] == (room > 0)


@pytest.mark.parametrize("args", [{"count": 2}, START])
def test_a_rerun_with_a_client_token_runs_nothing(ecs, args):
    ecs.converge(MODULE, MIGRATE | args | {"client_token": "release-7", "started_by": "ci"})
    assert len(ecs.tasks) == 2


def test_a_rerun_with_a_client_token_repeats_the_verdict(ecs):
    ecs.exit_codes["web:1"] = 2
    args = MIGRATE | {"client_token": "release-7"}
    ecs.fail(MODULE, args)
    for _ in range(120):  # More than a page of the family's tasks.
        ecs.call("RunTask", taskDefinition="web:2")
    rerun = ecs.fail(MODULE, args)
    assert (rerun["changed"], ecs.writes) == (False, [])
    assert "web exited with 2" in rerun["msg"]
    assert "give another client_token" in rerun["msg"]
    assert ecs.fail(MODULE, args, check=True)["msg"] == rerun["msg"]


def test_a_client_token_does_not_pass_another_run_off_as_done(ecs):
    ecs.room = 1
    args = {"client_token": "release-7", "count": 2}
    ecs.fail(MODULE, args)
    assert "only 1 of 2 tasks" in ecs.fail(MODULE, args)["msg"]


@pytest.mark.parametrize("other", [{"task_definition": "web:2"}, {"count": 2}, {"cluster": "shop"}])
def test_a_used_client_token_starts_a_run_with_other_options(ecs, other):
    ecs.call("CreateCluster", clusterName="shop")
    ecs.run(MODULE, {"client_token": "release-7"})
    ecs.converge(MODULE, {"client_token": "release-7"} | other)
    assert len(ecs.tasks) == 1 + other.get("count", 1)


def test_two_runs_at_once_with_one_client_token_start_one_task(ecs):
    ecs.aws.on("ListTasks", lambda *_: json_reply({"taskArns": []}))
    first, second = (ecs.run(MODULE, {"client_token": "release-7"})["task"] for _ in "12")
    assert (first, len(ecs.tasks)) == (second, 1)


def test_the_previous_release_can_be_deployed_again(ecs):
    ecs.steady()
    for release in ("7", "8", "7"):
        tasks = [
            ecs.task("ecs_taskdefinition", family="web", containers=[container(f"web:{release}")]),
            ecs.task(MODULE, task_definition="web", client_token=f"migrate-{release}", fail_on_nonzero_exit=True),
            ecs.task("ecs_service", task_definition="web"),
        ]
        ecs.pipeline.apply(ecs.pipeline.plan(tasks), tasks)
    assert (ecs.running()[0], len(ecs.tasks)) == ("web:7", 3)


def test_stops_a_task_once(ecs):
    (task,) = ecs.call("RunTask", taskDefinition="web:1")["tasks"]
    ecs.steps = NEVER
    args = {"operation": "stop", "task": task["taskArn"], "reason": "done", "wait": True}
    result = ecs.converge(MODULE, args)
    assert (result["task"]["lastStatus"], result["task"]["stoppedReason"]) == ("STOPPED", "done")
    assert "has no task" in ecs.run(MODULE, args | {"task": "forgotten"})["warnings"][0]


@pytest.mark.parametrize("run", json.loads((Path(__file__).parent / "run-tags-0.1.0.json").read_text()))
def test_the_tasks_that_a_release_started_are_still_found(ecs, run):
    """The file holds the tags that release 0.1.0 gave the tasks of each run. It is never edited."""
    tags = [{"key": key, "value": value} for key, value in run["tags"].items()]
    started = ecs.call("RunTask", taskDefinition="web", count=run["tasks"], tags=tags)["tasks"]
    result = ecs.run(MODULE, run["options"])
    assert not result["changed"]
    assert [task["taskArn"] for task in result["task"]] == [task["taskArn"] for task in started]
