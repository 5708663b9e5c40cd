"""cfn_changeset: the life of a plan."""

import json
import signal
import time
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import Request, urlopen

import pytest

from cfn.support import QUEUE, TOPIC, actions, is_unchanged, nested, queue, settings, template, writes
from testbed.aws import error_reply

pytestmark = pytest.mark.usefixtures("cfn")

LONGER = {"template_parameters": {"Timeout": 60}}


@pytest.fixture
def deployed(cfn, stack):
    stack(QUEUE)
    return cfn["app"]


@pytest.mark.parametrize("is_new", [True, False])
@pytest.mark.parametrize("name", [None, "release"])
def test_a_rerun_reuses_the_set(aws, cfn, stack, changeset, is_new, name):
    if not is_new:
        stack(QUEUE)
    cfn.planning_reads = 2
    first = changeset(QUEUE, changeset_name=name, **LONGER)
    assert first["changed"]
    aws.calls.clear()
    for check in (False, True):
        again = changeset(QUEUE, changeset_name=name, check=check, **LONGER)
        assert (again["changed"], again["change_set_id"], again["plan"]) == (
            False,
            first["change_set_id"],
            first["plan"],
        )
    assert writes(aws) == []


@pytest.mark.usefixtures("deployed")
def test_an_obsolete_set_is_not_executed_but_replaced(cfn, stack, changeset):
    first = changeset(QUEUE, changeset_name="release", **LONGER)
    stack(QUEUE, tags={"a": "b"})
    assert "OBSOLETE" in changeset.fail(state="executed", change_set_id=first["change_set_id"])["msg"]
    assert changeset(QUEUE, changeset_name="release", **LONGER)["changed"]
    assert [change_set.execution for change_set in cfn.pending] == ["AVAILABLE"]


def test_a_set_is_replaced_when_a_nested_template_has_moved_on(cfn, stack, changeset):
    body, cfn.urls["https://child"] = template(Child=nested("https://child")), template(A=TOPIC)
    stack(body)
    cfn.urls["https://child"] = template(A=TOPIC, B=TOPIC)
    changeset(body)
    assert not changeset(body)["changed"]
    cfn.urls["https://child"] = template(A=TOPIC, C=TOPIC)
    result = changeset(body)
    assert (result["changed"], actions(result)) == (True, {"Child": "modify", "Child/C": "add"})
    assert len(cfn.pending) == 1


@pytest.mark.parametrize("by", ["id", "id alone", "names", "inputs"])
def test_the_planned_set_is_the_one_executed(cfn, deployed, changeset, by):
    planned = changeset(QUEUE, changeset_name="release", tags={"a": "b"}, role_arn="arn:aws:iam::1:role/r", **LONGER)
    options = {
        "id": {"change_set_id": planned["change_set_id"]},
        "id alone": {"change_set_id": planned["change_set_id"], "stack_name": None},
        "names": {"changeset_name": "release"},
        "inputs": {"changeset_name": "release", "template_body": QUEUE, "tags": {"a": "b"}}
        | {"role_arn": "arn:aws:iam::1:role/r", **LONGER},
    }[by] | {"state": "executed", "expect_plan": planned["plan"]["digest"]}
    assert changeset(check=True, **options)["changed"]
    assert deployed.last_set is None
    result = changeset(**options)
    assert (result["changed"], result["plan"], deployed.last_set) == (True, planned["plan"], planned["change_set_id"])
    assert (result["stack_outputs"], result.keys()) == ({"Timeout": "60"}, planned.keys())
    assert cfn.requests("ExecuteChangeSet")[0]["DisableRollback"] == "false"

    assert is_unchanged(changeset(**options))
    cfn.sets.clear()
    assert is_unchanged(changeset(**options))


@pytest.mark.parametrize(
    "held", [{"tags": {"a": "b"}}, {"role_arn": "arn:aws:iam::1:role/r"}, {"notification_arns": []}, LONGER]
)
@pytest.mark.parametrize("is_repeated", [True, False])
def test_a_set_is_executed_by_name_whichever_of_its_inputs_the_task_repeats(
    cfn, deployed, changeset, held, is_repeated
):
    planned = changeset(QUEUE.replace("VisibilityTimeout", "DelaySeconds"), changeset_name="rel", **held)
    for changed in (True, False):
        assert changeset(changeset_name="rel", state="executed", **held if is_repeated else {})["changed"] == changed
        assert deployed.last_set == planned["change_set_id"]


def test_a_named_set_is_never_swapped_for_another_by_the_task_that_executes_it(aws, deployed, stack, changeset):
    changeset(QUEUE, changeset_name="rel", tags={"a": "b"}, **LONGER)
    aws.calls.clear()
    assert "nothing was executed" in changeset.fail(QUEUE, changeset_name="rel", state="executed")["msg"]
    assert writes(aws) == []


@pytest.mark.usefixtures("deployed")
def test_the_set_that_is_replaced_is_in_the_plan(changeset):
    old = changeset(QUEUE, changeset_name="rel", tags={"a": "b"})["change_set_id"]
    previewed = changeset(QUEUE, changeset_name="rel", check=True, **LONGER)
    assert settings(previewed)["ReplacesChangeSet"] == (None, old.rpartition("/")[2])
    guard = {"changeset_name": "rel", "expect_plan": previewed["plan"]["digest"]}
    assert (
        changeset(QUEUE, **guard, **LONGER)["plan"] == changeset(state="executed", **guard)["plan"] == previewed["plan"]
    )


def test_a_new_stack_shows_what_only_its_set_can_tell_and_deny_sees_it(cfn, changeset):
    cfn.importable = {"Jobs"}
    assert (
        "import AWS::SQS::Queue Jobs" in changeset.fail(QUEUE, import_existing_resources=True, deny=["import"])["msg"]
    )
    assert (cfn.live, cfn.sets) == ({}, [])
    planned = changeset(QUEUE, import_existing_resources=True)
    assert actions(planned) == {"Jobs": "import"}
    changeset(state="executed", change_set_id=planned["change_set_id"], expect_plan=planned["plan"]["digest"])


RELEASED = json.loads(Path(__file__).with_name("released_change_sets.json").read_text())


@pytest.mark.parametrize("case", RELEASED)
def test_a_set_that_release_0_1_0_made_is_read_whole_reused_and_executed(aws, cfn, stack, changeset, case):
    aws.account = "123456789012"  # The mark's hash covers it.
    stack(template(News=TOPIC), tags={"Old": "tag"})
    signed = {"authorization": "AWS4-HMAC-SHA256 Credential=key/20260101/us-east-1/cloudformation/aws4_request"}
    urlopen(Request(aws.url, urlencode(RELEASED[case]["request"]).encode(), signed)).close()
    (stored,) = cfn.pending
    reused = changeset(**RELEASED[case]["options"])
    assert (reused["changed"], reused["change_set_id"]) == (False, stored.id)
    executed = changeset(state="executed", change_set_id=stored.id)
    assert (executed["plan"]["settings"], actions(executed)) == (RELEASED[case]["settings"], {"Jobs": "add"})
    assert cfn["app"].last_set == stored.id


@pytest.mark.usefixtures("deployed")
def test_a_set_that_is_gone_and_was_not_the_last_fails(changeset):
    loser = changeset(QUEUE, changeset_name="loser", **LONGER)["change_set_id"]
    changeset(QUEUE, tags={"a": "b"}, state="executed")
    for reference in (
        {"change_set_id": loser},
        {"changeset_name": "loser"},
        {"change_set_id": loser, "stack_name": None},
    ):
        assert "plan again" in changeset.fail(state="executed", **reference)["msg"]


@pytest.mark.usefixtures("deployed")
def test_a_set_whose_execution_failed_is_not_ok_on_a_rerun(cfn, changeset):
    execute = {"state": "executed", "change_set_id": changeset(QUEUE, **LONGER)["change_set_id"]}
    cfn.failures["Jobs"] = "Too long"
    assert changeset.fail(**execute)["changed"]
    assert "Too long" in changeset.fail(**execute)["msg"]
    cfn.sets.clear()
    assert "Too long" in changeset.fail(**execute)["msg"]


@pytest.mark.usefixtures("deployed")
@pytest.mark.parametrize("state", ["present", "executed"])
def test_an_empty_plan_is_ok_and_leaves_no_set(aws, cfn, changeset, state):
    result = changeset(QUEUE, state=state)
    assert is_unchanged(result)
    assert (result["change_set_id"], cfn.sets) == (None, [])
    aws.on("CreateChangeSet", lambda call, _: error_reply(call, "ValidationError", "No updates are to be performed."))
    assert is_unchanged(changeset(QUEUE, state=state))


@pytest.mark.usefixtures("deployed")
def test_an_empty_plan_takes_an_outdated_set_of_its_name_away(cfn, changeset):
    changeset(QUEUE, changeset_name="release", **LONGER)
    for check in (True, False):
        result = changeset(QUEUE, changeset_name="release", check=check)
        assert (result["changed"], result["change_set_id"], len(cfn.pending)) == (True, None, int(check))


def test_a_change_to_no_resource_shows_and_executes(cfn, changeset):
    def body(value):
        return template({"Outputs": {"Url": {"Value": value}}, "Parameters": {"Note": {"Type": "String"}}}, News=TOPIC)

    changeset(body("a"), template_parameters={"Note": "x"}, state="executed")
    result = changeset(body("b"), template_parameters={"Note": "y"}, tags={"Team": "t"}, state="executed")
    assert actions(result) == {}
    assert settings(result) == {
        "Parameters.Note": ("x", "y"),
        "Outputs.Url.Value": ("a", "b"),
        "Tags.Team": (None, "t"),
    }
    assert result["stack_outputs"] == {"Url": "b"}


@pytest.mark.parametrize("emptied", [{}, {"tags": {}, "notification_arns": []}])
def test_a_stored_set_tells_removed_tags_and_topics_from_kept_ones(cfn, stack, changeset, emptied):
    stack(QUEUE, tags={"a": "b"}, notification_arns="arn:aws:sns:us-east-1:123456789012:a")
    planned = changeset(QUEUE, **LONGER, **emptied)
    result = changeset(state="executed", change_set_id=planned["change_set_id"])
    assert result["plan"] == planned["plan"]
    assert ("Tags.a" in settings(result), "NotificationARNs" in settings(result)) == (bool(emptied),) * 2
    assert ("Tags" in cfn.requests("CreateChangeSet")[0], not cfn["app"].definition.tags) == (bool(emptied),) * 2


def test_a_change_that_nothing_shows_still_executes(aws, changeset):
    changeset(template({"Outputs": {"Url": {"Value": "a"}}}, News=TOPIC), state="executed")
    aws.on("GetTemplate", aws.denied)
    result = changeset(template({"Outputs": {"Url": {"Value": "b"}}}, News=TOPIC), state="executed")
    assert (list(settings(result)), result["stack_outputs"]) == (["Stack"], {"Url": "b"})


@pytest.mark.parametrize("state", ["present", "executed"])
def test_check_mode_leaves_neither_set_nor_stack(aws, cfn, stack, changeset, state):
    result = changeset(QUEUE, state=state, check=True)
    assert (result["changed"], actions(result), writes(aws)) == (True, {"Jobs": "add"}, [])
    stack(QUEUE)
    result = changeset(QUEUE, state=state, check=True, **LONGER)
    assert (result["changed"], actions(result), result["change_set_id"]) == (True, {"Jobs": "modify"}, None)
    assert (cfn.sets, cfn.live) == ([], {"app": "CREATE_COMPLETE"})


@pytest.mark.usefixtures("deployed")
def test_an_interrupted_plan_leaves_no_set(aws, cfn, changeset, modules):
    cfn.planning_reads = 5
    process = changeset.start(QUEUE, **LONGER)
    while "DescribeChangeSet" not in aws.actions or not cfn.sets:
        time.sleep(0.01)
    process.send_signal(signal.SIGINT)
    result = modules.finish(process)
    assert ("interrupted" in result["msg"], result["changed"], cfn.sets) == (True, False, [])


@pytest.mark.parametrize("module", ["stack", "changeset"])
@pytest.mark.usefixtures("deployed")
def test_a_failed_set_fails_with_its_validation_details(aws, cfn, request, module):
    task, cfn.invalid["Jobs"] = request.getfixturevalue(module), "Unsupported property [Colour]"
    for check in (True, False):
        result = (
            task.fail(QUEUE, create_changeset=True, check=check, **LONGER)
            if module == "stack"
            else task.fail(QUEUE, check=check, **LONGER)
        )
        assert "Jobs /Resources/Jobs/Properties: Unsupported property [Colour]" in result["msg"]
        assert (result["changed"], cfn.sets) == (False, [])
    aws.on("DescribeEvents", aws.denied)
    message = task.fail(QUEUE, check=True, **LONGER)["msg"]
    assert "AWS::EarlyValidation::PropertyValidation" in message
    assert "cloudformation:DescribeEvents" in message


def test_a_failed_set_in_a_nested_stack_is_named_and_leaves_no_empty_stack(cfn, changeset):
    cfn.urls["https://child"], cfn.invalid["Data"] = template(Data=queue()), "Name is taken"
    message = changeset.fail(template(Child=nested("https://child")))["msg"]
    assert "In nested stack app-Child" in message
    assert "Name is taken" in message
    assert ("app" in cfn.live, cfn.sets) == (False, [])


def test_absent_deletes_the_empty_stack_with_its_last_set(cfn, changeset):
    first = changeset(QUEUE)["change_set_id"]
    changeset(QUEUE, **LONGER)
    assert changeset(state="absent", change_set_id=first, check=True)["changed"]
    assert changeset(state="absent", change_set_id=first, stack_name=None)["changed"]
    assert (cfn.live, len(cfn.pending)) == ({"app": "REVIEW_IN_PROGRESS"}, 1)
    assert changeset(QUEUE, state="absent", **LONGER)["changed"]
    assert cfn.live == {}
    assert is_unchanged(changeset(state="absent", change_set_id=first))


@pytest.mark.usefixtures("deployed")
def test_absent_never_deletes_a_deployed_stack(cfn, changeset):
    changeset(QUEUE, changeset_name="release", **LONGER)
    assert changeset(state="absent", changeset_name="release")["changed"]
    assert is_unchanged(changeset(state="absent", changeset_name="release"))
    assert (cfn.live, cfn.sets) == ({"app": "CREATE_COMPLETE"}, [])


@pytest.mark.parametrize(
    ("policy", "status"),
    [({"disable_rollback": True}, "CREATE_FAILED"), ({"on_create_failure": "DELETE"}, "DELETE_COMPLETE")],
)
def test_the_set_carries_the_failure_policy(cfn, changeset, policy, status):
    planned = changeset(QUEUE, **policy)
    cfn.failures["Jobs"] = "No"
    assert changeset.fail(state="executed", change_set_id=planned["change_set_id"])["stack_status"] == status


def test_a_set_from_another_tool_is_planned_and_executed(aws, stack, changeset):
    stack(QUEUE, tags={"kept": "yes"})
    request = {"StackName": "app", "ChangeSetName": "theirs", "TemplateBody": QUEUE.replace("30", "31")}
    aws.client("cloudformation").create_change_set(**request)
    result = changeset(state="executed", changeset_name="theirs")
    assert settings(result) == {"Parameters.Timeout": ("30", "31"), "Outputs.Timeout.Value": (30, 31)}


def test_contradictions_are_refused_before_any_call(aws, changeset):
    assert "stack_name is required" in changeset.fail(stack_name=None)["msg"]
    assert "cannot be combined with template_url" in changeset.fail(QUEUE, template_url="https://x")["msg"]
    assert aws.calls == []
