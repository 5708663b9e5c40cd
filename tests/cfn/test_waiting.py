"""Following an operation to its end, and saying why it failed."""

import signal
import time

import pytest

from cfn.scripted.wire import xml_reply
from cfn.support import POLICY, QUEUE, TOPIC, actions, is_unchanged, nested, queue, settings, template, writes
from testbed.aws import error_reply

pytestmark = pytest.mark.usefixtures("cfn")

LONGER = {"template_parameters": {"Timeout": 60}}
THREE = template(First=TOPIC, Jobs=queue(), Last=TOPIC)


def wait_for(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize(
    ("policy", "status", "output", "way_out"),
    [
        ({}, "ROLLBACK_COMPLETE", "Problem with CREATE. Rollback complete", "recover: true"),
        ({"disable_rollback": True}, "CREATE_FAILED", "Stack CREATE failed", "disable_rollback: true"),
        ({"on_create_failure": "DELETE"}, "DELETE_COMPLETE", "Stack create failed. Delete complete.", ""),
    ],
)
def test_a_failed_create_names_the_cause_and_not_the_cancellations(cfn, stack, policy, status, output, way_out):
    cfn.stepwise, cfn.failures["Jobs"] = True, "The name is taken"
    result = stack.fail(THREE, **policy)
    assert (result["changed"], result["stack_status"], result["output"]) == (True, status, output)
    assert "AWS::SQS::Queue Jobs CREATE_FAILED: The name is taken" in result["msg"]
    assert way_out in result["msg"]
    assert "cancelled" not in result["msg"]
    assert "AWS::SNS::Topic Last CREATE_FAILED: Resource creation cancelled" in result["log"]


def test_a_failure_is_this_runs_and_is_traced_through_nested_stacks(cfn, stack):
    cfn.page_size = 3
    cfn.urls["https://child"] = template(Inner=nested("https://inner"))
    cfn.urls["https://inner"] = template(Data=queue(), Index=queue())
    body = template(Child=nested("https://child"), News=TOPIC)
    stack(body)
    cfn.urls["https://inner"] = template(Data=queue(DelaySeconds=1), Index=queue(DelaySeconds=1))
    for culprit in ("Data", "Index"):
        cfn.failures = {culprit: f"{culprit} is unwell"}
        result = stack.fail(body)
        assert result["msg"].endswith(f"AWS::SQS::Queue Child/Inner/{culprit} UPDATE_FAILED: {culprit} is unwell")
        assert result["output"] == "Problem with UPDATE. Rollback complete"


def test_a_direct_create_that_fails_validation_gives_the_details(aws, cfn, stack):
    cfn.failures["Jobs"] = "The following hook(s)/validation failed: [AWS::EarlyValidation::ResourceExistenceCheck]."
    events = [
        {"EventType": "VALIDATION_ERROR", "LogicalResourceId": "Jobs"}
        | {"ValidationFailureMode": mode, "ValidationStatusReason": reason}
        for mode, reason in {"FAIL": "It exists already", "WARN": "It is unusual"}.items()
    ]
    aws.on("DescribeEvents", xml_reply("DescribeEvents", {"OperationEvents": events}))
    message = stack.fail(QUEUE)["msg"]
    assert "\n- Jobs: It exists already\n" in message
    assert "unusual" not in message


@pytest.mark.parametrize("action", ["CreateStack", "UpdateStack"])
def test_a_call_that_fails_validation_names_resource_path_and_reason(aws, stack, action):
    if action == "UpdateStack":
        stack(QUEUE, **LONGER)
    refusal = "Validation failed with 1 error(s). Call DescribeEvents to retrieve the full list of issues."
    events = [
        {"EventType": "VALIDATION_ERROR", "OperationId": operation, "LogicalResourceId": "Jobs"}
        | {"ValidationPath": "/Resources/Jobs/Properties/Colour", "ValidationStatusReason": reason}
        for operation, reason in {"latest": "Unsupported property", "earlier": "Long mended"}.items()
    ]
    aws.on(action, lambda call, _: error_reply(call, "ValidationError", refusal))
    aws.on("DescribeEvents", xml_reply("DescribeEvents", {"OperationEvents": events}))
    assert stack.fail(QUEUE)["msg"].endswith("\n- Jobs /Resources/Jobs/Properties/Colour: Unsupported property")


def test_a_failure_is_one_without_events_too(aws, cfn, stack):
    stack(QUEUE)
    aws.on("DescribeStackEvents", aws.denied)
    cfn.stepwise, cfn.stale_descriptions = True, 2
    assert stack(QUEUE, **LONGER)["stack_outputs"] == {"Timeout": "60"}
    cfn.failures["Jobs"] = "No"
    result = stack.fail(QUEUE)
    assert "UPDATE_ROLLBACK_COMPLETE" in result["msg"]
    assert "cloudformation:DescribeStackEvents" in result["warnings"][0]


@pytest.mark.parametrize(
    "stale", [{"stale_descriptions": 3}, {"stale_events": 2}, {"stale_descriptions": 2, "stale_events": 3}]
)
@pytest.mark.parametrize("guard", [{}, {"deny": ["remove"]}])
def test_a_stale_read_is_not_an_end(cfn, stack, stale, guard):
    stack(QUEUE)
    stack(QUEUE, tags={"a": "b"})
    vars(cfn).update(stale)
    assert stack(QUEUE, **LONGER, **guard)["stack_outputs"] == {"Timeout": "60"}
    cfn.failures["Jobs"] = "Too short"
    assert "Too short" in stack.fail(QUEUE, **guard)["msg"]


def test_a_stale_read_ends_neither_a_create_nor_a_delete(cfn, stack):
    cfn.stale_descriptions = 3
    assert stack(QUEUE)["output"] == "Stack CREATE complete"
    assert stack(state="absent")["stack_status"] == "DELETE_COMPLETE"


def test_a_later_success_does_not_hide_this_runs_failure(aws, cfn, stack):
    stack(QUEUE)
    cfn.failures["Jobs"] = "Too long"

    def update_again(call, forward):
        reply = forward(call)
        cfn.failures.clear()
        aws.client("cloudformation").update_stack(StackName="app", TemplateBody=QUEUE.replace("30", "31"))
        return reply

    aws.on("UpdateStack", update_again, times=1)
    assert "Too long" in stack.fail(QUEUE, **LONGER)["msg"]
    assert cfn["app"].status == "UPDATE_COMPLETE"


def test_an_update_that_overtakes_this_runs_is_told(aws, stack):
    def update_again(call, forward):
        reply = forward(call)
        aws.client("cloudformation").update_stack(StackName="app", TemplateBody=QUEUE.replace("30", "31"))
        return reply

    stack(QUEUE)
    aws.on("UpdateStack", update_again, times=1)
    (warning,) = stack(QUEUE, **LONGER)["warnings"]
    assert "overtook this task's, so stack_outputs" in warning


def test_a_wait_outlasts_an_outage(aws, stack):
    def fail_a_while(call, forward):
        is_down = "CreateStack" in aws.actions and aws.actions.count("DescribeStacks") < 8
        return aws.broken(call) if is_down else forward(call)

    aws.use(lambda call, forward: forward(call) if call.action == "CreateStack" else fail_a_while(call, forward))
    result = stack(QUEUE, backoff_retries=2, backoff_delay=0)
    assert (result["stack_status"], result["stack_outputs"], "warnings" in result) == (
        "CREATE_COMPLETE",
        {"Timeout": "30"},
        False,
    )


def test_an_interrupt_says_where_things_stand_and_a_rerun_finishes(aws, cfn, modules, stack):
    stack(QUEUE)
    cfn.held, wanted = True, LONGER | {"stack_policy_body": POLICY, "deny": ["remove"]}
    aws.calls.clear()
    process = stack.start(QUEUE, **wanted)
    wait_for(lambda: aws.actions.count("DescribeStacks") > 2)
    process.send_signal(signal.SIGTERM)
    result = modules.finish(process)
    assert ("last seen UPDATE_IN_PROGRESS" in result["msg"], "goes on" in result["msg"], result["changed"]) == (
        True,
    ) * 3
    cfn.release()
    assert (actions(stack(QUEUE, **wanted)), bool(cfn["app"].policy)) == ({}, True)


def test_terminal_codes_in_an_event_stay_text(cfn, stack):
    cfn.failures["Jobs"] = "Gone\x9b2J\r"
    result = stack.fail(QUEUE, progress=True)
    shown = result["msg"] + "".join(result["_gantry_progress"])
    assert ("Gone" in shown, "\x9b" in shown, "\r" in shown) == (True, False, False)


@pytest.mark.parametrize("has_events", [True, False])
def test_a_cancelled_delete_fails(aws, cfn, stack, has_events):
    stack(QUEUE)
    cfn.export_in_use = "queue-url"
    if not has_events:
        aws.on("DescribeStackEvents", aws.denied)
    result = stack.fail(state="absent")
    assert "Cannot delete export queue-url" in result["msg"]
    assert result["output"] == "Stack DELETE failed"


def test_a_failed_delete_has_a_reason_each_time(cfn, stack):
    stack(QUEUE)
    for reason in ("Not empty", "Still not empty"):
        cfn.delete_failures["Jobs"] = reason
        assert f"Jobs DELETE_FAILED: {reason}" in stack.fail(state="absent")["msg"]


def test_credentials_that_expire_during_a_delete_are_no_success(aws, cfn, stack):
    stack(QUEUE)
    cfn.held = True

    def expire(call, forward):
        has_expired = "DeleteStack" in aws.actions
        return error_reply(call, "ExpiredToken", "The token has expired", 403) if has_expired else forward(call)

    aws.on("DescribeStacks", expire)
    result = stack.fail(state="absent")
    assert ("ExpiredToken" in result["msg"], "goes on" in result["msg"], result["changed"]) == (True, True, True)


def test_a_resource_left_behind_by_an_update_is_a_warning(cfn, stack):
    stack(THREE)
    cfn.delete_failures["Last"] = "In use"
    assert "Last DELETE_FAILED: In use" in stack(template(First=TOPIC))["warnings"][0]


def test_wait_false_returns_at_once(cfn, stack):
    cfn.held = True
    result = stack(QUEUE, wait=False)
    assert (result["changed"], result["stack_id"], result["stack_status"]) == (
        True,
        cfn["app"].id,
        "CREATE_IN_PROGRESS",
    )
    cfn.release()
    cfn.held = True
    assert [stack(state="absent", wait=False)["changed"] for _ in range(2)] == [True, False]


@pytest.mark.parametrize("by_id", [False, True])
def test_a_timeout_says_that_it_goes_on_and_a_rerun_picks_it_up(aws, cfn, modules, stack, changeset, by_id):
    task, options = stack, {"template_body": QUEUE}
    if by_id:
        task, options = changeset, {"state": "executed", "change_set_id": changeset(QUEUE)["change_set_id"]}
    cfn.held = True
    result = task.fail(wait_timeout=1, **options)
    assert "timed out after 1s, and stack app is still CREATE_IN_PROGRESS. The operation goes on" in result["msg"]
    assert result["changed"]

    aws.calls.clear()
    rerun = task.start(**options)
    wait_for(lambda: aws.actions.count("DescribeStacks") > 2)
    cfn.release()
    result = modules.finish(rerun)
    assert (result.get("failed"), result["stack_outputs"], writes(aws)) == (None, {"Timeout": "30"}, [])


def test_a_busy_stack_is_waited_for(aws, cfn, stack):
    stack(QUEUE)

    def settle(call, forward):
        cfn["app"].status = "UPDATE_COMPLETE"
        return forward(call)

    cfn["app"].status = "UPDATE_COMPLETE_CLEANUP_IN_PROGRESS"
    aws.calls.clear()
    aws.on("DescribeStackEvents", settle, times=1)
    assert stack(QUEUE, **LONGER)["changed"]
    assert writes(aws) == ["UpdateStack"]


def test_a_halted_stack_is_tried_again_with_rollback_disabled(cfn, stack):
    cfn.failures["Jobs"] = "No"
    stack.fail(QUEUE, disable_rollback=True)
    cfn.failures.clear()
    assert stack(QUEUE, disable_rollback=True)["stack_status"] == "UPDATE_COMPLETE"


@pytest.mark.parametrize(("module", "options"), [("stack", {}), ("changeset", {"state": "executed"})])
def test_recover_recreates_a_stack_whose_creation_was_rolled_back(cfn, request, stack, module, options):
    task, cfn.failures["Jobs"] = request.getfixturevalue(module), "The name is taken"
    stack.fail(QUEUE)
    cfn.failures.clear()
    message = task.fail(QUEUE, **options)["msg"]
    assert ("stack app is ROLLBACK_COMPLETE" in message, "The name is taken" in message) == (True, True)
    task.fail(QUEUE, recover=True, deny=["replace"], **options)
    previewed = task(QUEUE, recover=True, check=True, **options)
    assert (actions(previewed), cfn.live) == ({"app": "replace", "Jobs": "add"}, {"app": "ROLLBACK_COMPLETE"})
    task(QUEUE, recover=True, expect_plan=previewed["plan"]["digest"], **options)
    assert [each.status for each in cfn.stacks] == ["DELETE_COMPLETE", "CREATE_COMPLETE"]


@pytest.mark.parametrize("wanted", [{}, LONGER])
def test_recover_continues_a_failed_rollback(cfn, stack, wanted):
    stack(QUEUE)
    cfn.failures["Jobs"], cfn.rollback_failures["Jobs"] = "Too long", "It is gone"
    result = stack.fail(QUEUE, **LONGER)
    assert result["output"] == "Stack UPDATE rollback failed"
    assert "Too long\nThe rollback failed too: AWS::SQS::Queue Jobs UPDATE_FAILED: It is gone" in result["msg"]
    cfn.failures.clear()
    assert "It is gone" in stack.fail(QUEUE, recover=True, **wanted)["msg"]

    cfn.rollback_failures.clear()
    previewed = stack(QUEUE, recover=True, check=True, **wanted)
    result = stack(QUEUE, recover=True, expect_plan=previewed["plan"]["digest"], **wanted)
    assert (result["changed"], settings(result)["Status"]) == (
        True,
        ("UPDATE_ROLLBACK_FAILED", "UPDATE_ROLLBACK_COMPLETE"),
    )
    assert is_unchanged(stack(QUEUE, recover=True, **wanted))


@pytest.mark.parametrize(
    "resource", [queue(QueueName="b"), {"Type": "AWS::Rare::Thing", "Properties": {"TableName": "b"}}]
)
def test_recover_writes_nothing_for_a_plan_that_is_refused(aws, cfn, stack, resource):
    stack(template(Jobs=resource).replace('"b"', '"a"'))
    cfn["app"].status = "UPDATE_ROLLBACK_FAILED"
    aws.calls.clear()
    assert "deny forbids" in stack.fail(template(Jobs=resource), recover=True, deny=["replace"])["msg"]
    assert writes(aws) == []


def test_recover_stops_at_a_change_set_that_goes_beyond_the_plan(cfn, stack):
    stack(template(Jobs=queue(TableName="a")))  # The scripted service replaces any resource for that.
    cfn["app"].status = "UPDATE_ROLLBACK_FAILED"
    result = stack.fail(template(Jobs=queue(TableName="b")), recover=True, deny=["remove"])
    assert "recovered but not updated, since its change set goes beyond the plan: REPLACE" in result["msg"]
    assert (cfn["app"].status, cfn.sets) == ("UPDATE_ROLLBACK_COMPLETE", [])


def test_events_are_shown_as_progress_and_a_converged_run_shows_none(cfn, stack):
    cfn.stepwise = True
    lines = [line.split(" ", 1)[1] for line in stack(QUEUE, progress=True)["_gantry_progress"]]
    assert lines == [
        "AWS::CloudFormation::Stack app CREATE_IN_PROGRESS: User Initiated",
        "AWS::SQS::Queue Jobs CREATE_IN_PROGRESS",
        "AWS::SQS::Queue Jobs CREATE_COMPLETE",
        "AWS::CloudFormation::Stack app CREATE_COMPLETE",
    ]
    assert "_gantry_progress" not in stack(QUEUE, progress=True)
