"""What a change set's plan shows, and the guards that rest on it."""

import json

import pytest

from cfn.support import QUEUE, TOPIC, actions, fields, is_unchanged, nested, queue, settings, template, writes

pytestmark = pytest.mark.usefixtures("cfn")

RENAMED = {"template_parameters": {"Name": "other"}}


def test_a_change_that_the_values_call_drops_is_still_planned(aws, stack, changeset):
    stack(QUEUE)

    def drop(call, forward):
        reply = forward(call)
        if "IncludePropertyValues" in call.params:
            reply.body = reply.body.replace(b"Changes>", b"Dropped>")
        return reply

    aws.on("DescribeChangeSet", drop)
    result = changeset(QUEUE, **RENAMED)
    assert (actions(result), fields(result, "Jobs")) == (
        {"Jobs": "replace"},
        {"Properties.QueueName": ("app-jobs", "app-other")},
    )


def test_500_resources_are_read_to_the_last_page(aws, cfn, stack, changeset):
    def body(delay):
        return {"Resources": {f"Q{n:03}": queue(DelaySeconds=delay) for n in range(500)}}

    assert len(stack(body(1))["stack_resources"]) == 500
    aws.calls.clear()
    result = changeset(body(2), state="executed", events_limit=7)
    assert (result["plan"]["summary"]["modify"], len(result["stack_resources"]), len(result["events"])) == (500, 500, 7)
    assert fields(result, "Q499") == {"Properties.DelaySeconds": ("1", "2")}
    assert aws.actions.count("DescribeChangeSet") <= 2 * 5 + 1


@pytest.fixture
def family(cfn, stack):
    """A stack with a grandchild and an idle child. Returns the root's template."""
    cfn.urls["https://idle"] = template(News=TOPIC)
    cfn.urls["https://child"] = template(Inner=nested("https://inner"))
    cfn.urls["https://inner"] = template(Data=queue(QueueName="a"))
    body = template(Child=nested("https://child"), Idle=nested("https://idle"))
    stack(body)
    return body


def test_a_plan_goes_through_nested_stacks(cfn, family, changeset):
    cfn.urls["https://inner"] = template({"Outputs": {"Url": {"Value": "u"}}}, Data=queue(QueueName="b"))
    cfn.detail = "nothing"
    result = changeset(family, check=True)
    assert actions(result) == {"Child": "modify", "Child/Inner": "modify", "Child/Inner/Data": "replace"}
    assert fields(result, "Child/Inner/Data") == {"Properties.QueueName": ("a", "b")}
    assert settings(result) == {"Child/Inner/Outputs.Url.Value": (None, "u")}
    assert "Child/Inner/Data" in changeset.fail(family, state="executed", deny=["replace"])["msg"]


def test_a_plain_run_updates_directly_where_a_nested_set_cannot_be_made(cfn, family, stack):
    cfn.urls["https://inner"], cfn.invalid["More"] = template(More=TOPIC), "It needs an output of a sibling"
    stack.fail(family, deny=["remove"])
    assert "In nested stack" in stack(family)["warnings"][0]
    assert (list(cfn["app-Child-Inner"].definition.resources), cfn.pending) == (["More"], [])


def test_untouched_nested_stacks_are_no_change(cfn, family, stack, changeset):
    assert is_unchanged(stack(family))
    assert is_unchanged(changeset(family, state="executed"))
    assert cfn.pending == []


@pytest.mark.parametrize("action", ["DescribeChangeSet", "DescribeStacks"])
def test_a_nested_stack_that_may_not_be_read_is_warned_of(aws, cfn, family, changeset, action):
    def deny_for_nested(call, forward):
        ids = {each for s in cfn.sets if s.stack.name != "app" for each in (s.id, s.stack.id)}
        return aws.denied(call) if ids & set(call.params.values()) else forward(call)

    cfn.urls["https://inner"] = template(Data=queue(QueueName="b"))
    aws.on(action, deny_for_nested)
    [warning] = changeset(family, check=True)["warnings"]
    assert warning.startswith("A nested stack cannot be read")
    assert f"IAM allows cloudformation:{action}" in warning


def test_a_nested_template_that_cannot_be_downloaded_is_warned_of(stack):
    result = stack(template(Child=nested("https://none.s3.amazonaws.com/child.yml")), check=True)
    assert actions(result) == {"Child": "add"}
    assert "The template of nested stack Child cannot be read" in result["warnings"][0]


def test_a_removed_nested_stack_shows_what_goes_with_it(family, changeset):
    body = json.loads(family)
    del body["Resources"]["Child"]
    assert actions(changeset(body)) == dict.fromkeys(["Child", "Child/Inner", "Child/Inner/Data"], "remove")


TASKS = {
    "plain cfn_stack": ("stack", {}),
    "present": ("changeset", {}),
    "executed": ("changeset", {"state": "executed"}),
}


@pytest.mark.parametrize("is_new", [True, False])
@pytest.mark.parametrize("which", TASKS)
def test_a_check_run_and_the_real_run_share_a_digest(request, stack, is_new, which):
    task, options = request.getfixturevalue(TASKS[which][0]), TASKS[which][1] | RENAMED | {"tags": {"a": "b"}}
    if not is_new:
        stack(QUEUE)
    digest = task(QUEUE, check=True, **options)["plan"]["digest"]
    assert task(QUEUE, check=True, **options | {"tags": {"a": "c"}})["plan"]["digest"] != digest
    assert task(QUEUE, **options)["plan"]["digest"] == digest


@pytest.mark.parametrize("which", TASKS)
def test_a_refused_plan_leaves_nothing_behind(cfn, request, stack, which):
    task, options = request.getfixturevalue(TASKS[which][0]), TASKS[which][1]
    assert not task.fail(QUEUE, expect_plan="other", **options)["changed"]
    assert cfn.stacks == []

    stack(QUEUE)
    for check in (True, False):
        result = task.fail(QUEUE, deny=["replace"], check=check, **options | RENAMED)
        assert "REPLACE AWS::SQS::Queue Jobs" in result["msg"]
        assert (result["changed"], cfn.sets, cfn["app"].status) == (False, [], "CREATE_COMPLETE")
    assert task(QUEUE, deny=["replace"], allow=["Jobs"], **options | RENAMED)["changed"]


def test_a_refused_plan_leaves_the_set_that_it_would_replace(cfn, stack, changeset):
    stack(QUEUE)
    kept = changeset(QUEUE, changeset_name="release", tags={"a": "b"})["change_set_id"]
    assert not changeset.fail(QUEUE, changeset_name="release", deny=["replace"], **RENAMED)["changed"]
    assert [change_set.id for change_set in cfn.sets] == [kept]


def test_deny_holds_for_a_stored_set_too(aws, stack, changeset):
    stack(QUEUE)
    planned = changeset(QUEUE, **RENAMED)["change_set_id"]
    aws.calls.clear()
    changeset.fail(QUEUE, deny=["replace"], **RENAMED)
    changeset.fail(state="executed", change_set_id=planned, deny=["replace"])
    assert writes(aws) == []


def test_expect_plan_notices_a_change_to_the_stack(stack):
    stack(QUEUE)
    digest = stack(QUEUE, check=True, **RENAMED)["plan"]["digest"]
    stack(QUEUE)
    assert stack(QUEUE, check=True, **RENAMED)["plan"]["digest"] == digest
    stack(QUEUE, tags={"unmanaged": "tag"})
    stack.fail(QUEUE, expect_plan=digest, **RENAMED)
    stack(QUEUE, template_parameters={"Timeout": 1})
    refused = stack.fail(QUEUE, expect_plan=digest, **RENAMED)
    assert "Parameters.Timeout" in refused["msg"]
    for changed in (True, False):
        assert stack(QUEUE, expect_plan=refused["plan"]["digest"], **RENAMED)["changed"] == changed


def test_expect_plan_notices_a_change_to_a_nested_template(cfn, family, stack, changeset):
    cfn.urls["https://inner"] = template(Data=queue(QueueName="a", DelaySeconds=1))
    digest = stack(family, check=True)["plan"]["digest"]
    planned = changeset(family)
    by_id = changeset(state="executed", change_set_id=planned["change_set_id"], check=True)
    assert planned["plan"]["digest"] == by_id["plan"]["digest"] == digest
    cfn.urls["https://inner"] = template(Data=queue(QueueName="a", DelaySeconds=2))
    assert "no longer the one" in stack.fail(family, expect_plan=digest)["msg"]


def test_an_edit_that_the_change_set_omits_is_in_the_plan(cfn, stack, changeset):
    def deploying(action):
        acl = {"Type": "AWS::WAFv2::WebACL", "Properties": {"Rules": [{"Name": "admin", "Action": {action: {}}}]}}
        cfn.urls["https://child"] = template(Acl=acl)
        return template(Child=nested("https://child"))

    stack(deploying("Allow"))
    edited = deploying("Block")
    planned = changeset(edited)
    assert fields(planned, "Child/Acl") == {
        "Properties.Rules[0].Action.Allow": ({}, None),
        "Properties.Rules[0].Action.Block": (None, {}),
    }
    assert "Child/Acl" in stack.fail(edited, deny=["modify"])["msg"]
    assert changeset(state="executed", change_set_id=planned["change_set_id"])["plan"] == planned["plan"]
