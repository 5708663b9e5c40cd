"""cfn_stack: creating, updating and deleting."""

import hashlib
import json

import pytest

from cfn.support import (
    POLICY,
    QUEUE,
    STRICT_POLICY,
    TOPIC,
    actions,
    fields,
    is_unchanged,
    nested,
    queue,
    settings,
    template,
    writes,
)
from testbed.aws import error_reply

pytestmark = pytest.mark.usefixtures("cfn")

ROLE = "arn:aws:iam::123456789012:role/deploy"
TOPICS = ["arn:aws:sns:us-east-1:123456789012:a", "arn:aws:sns:us-east-1:123456789012:b"]
FROM_SSM = template(
    {"Parameters": {"Delay": {"Type": "AWS::SSM::Parameter::Value<String>", "Default": "/delay"}}},
    Jobs=queue(DelaySeconds={"Ref": "Delay"}),
)


def test_a_new_stack_gets_every_option(cfn, stack):
    result = stack(
        QUEUE,
        tags={"Team": "payments", "on-call": True},
        notification_arns=", ".join(TOPICS),
        role_arn=ROLE,
        on_create_failure="DELETE",
        create_timeout=15,
        stack_policy_body=POLICY,
        termination_protection=True,
    )
    (sent,) = cfn.requests("CreateStack")
    assert (sent["OnFailure"], sent["TimeoutInMinutes"], sent["RoleARN"]) == ("DELETE", "15", ROLE)
    assert (sent["NotificationARNs"], sent["Capabilities"]) == (TOPICS, ["CAPABILITY_IAM", "CAPABILITY_NAMED_IAM"])
    assert cfn["app"].definition.tags == {"Team": "payments", "on-call": "True"}
    assert (cfn["app"].protected, json.loads(cfn["app"].policy)) == (True, POLICY)
    assert fields(result, "Jobs") == {
        "Properties.QueueName": (None, "app-jobs"),
        "Properties.VisibilityTimeout": (None, 30),
    }
    assert (result["stack_id"], result["stack_status"]) == (cfn["app"].id, "CREATE_COMPLETE")


def test_a_converged_stack_costs_three_reads_and_has_the_same_keys(aws, stack):
    created = stack(QUEUE, tags={"a": "b"})
    aws.calls.clear()
    again = stack(QUEUE, tags={"a": "b"})
    assert sorted(aws.actions) == ["DescribeStacks", "GetTemplate", "ListStackResources"]
    assert is_unchanged(again)
    assert again.keys() == created.keys()
    assert (again["stack_outputs"], again["stack_resources"]) == (created["stack_outputs"], created["stack_resources"])


def test_without_get_template_the_plan_is_unknown_and_changed_is_still_true(aws, stack):
    stack(QUEUE)
    aws.on("GetTemplate", aws.denied)
    assert is_unchanged(stack(QUEUE))
    result = stack(QUEUE.replace("VisibilityTimeout", "DelaySeconds"))
    assert (result["changed"], actions(result)) == (True, {"app": "unknown"})
    assert ["IAM allows cloudformation:GetTemplate" in warning for warning in result["warnings"]] == [True]


def test_an_edit_that_cloudformation_finds_empty_is_no_change(stack):
    stack(QUEUE)
    assert is_unchanged(stack(QUEUE + "Description: only words\n"))


def test_accents_that_read_back_as_question_marks_hide_no_change(aws, cfn, stack):
    def garble(call, forward):
        reply = forward(call)
        reply.body = reply.body.decode().encode("ascii", "replace")
        return reply

    stack(QUEUE, tags={"Place": "café"})
    aws.on("DescribeStacks", garble)
    assert is_unchanged(stack(QUEUE, tags={"Place": "café"}))
    assert stack(QUEUE, tags={"Place": "cafè"})["changed"]
    stack(QUEUE, template_parameters={"Timeout": 1}, deny=["remove"])
    assert cfn["app"].definition.tags == {"Place": "cafè"}


def test_a_new_value_in_systems_manager_is_deployed(cfn, stack):
    cfn.ssm["/delay"] = "1"
    stack(FROM_SSM)
    assert is_unchanged(stack(FROM_SSM))
    cfn.ssm["/delay"] = "2"
    previewed = stack(FROM_SSM, check=True)
    assert settings(previewed) == {"ResolvedParameters.Delay": ("1", "2")}
    result = stack(FROM_SSM)
    assert (result["changed"], actions(result)) == (True, {"app": "unknown"})


def test_a_new_result_of_a_transform_is_deployed(cfn, stack):
    body = template({"Transform": "Expand"}, Jobs=queue())
    stack(body)
    assert is_unchanged(stack(body))
    cfn.macro = lambda parsed: parsed | {"Resources": {"Jobs": queue(DelaySeconds="5")}}
    cfn.detail = "nothing"
    assert fields(stack(body, check=True), "Jobs") == {"Properties.DelaySeconds": (None, "5")}
    assert stack(body)["changed"]


def test_a_transform_is_deployed_directly_where_change_sets_are_denied(aws, stack):
    body = template({"Transform": "Expand"}, Jobs=queue())
    stack(body)
    aws.on("CreateChangeSet", aws.denied)
    result = stack(body)
    assert (result["changed"], "cloudformation:CreateChangeSet" in result["warnings"][0]) == (True, True)
    stack.fail(body, deny=["remove"])


@pytest.mark.parametrize("options", [{"termination_protection": True}, {"tags": {"a": "b"}, "template_parameters": {}}])
@pytest.mark.parametrize("guard", [{}, {"deny": ["replace"]}])
def test_a_task_with_no_template_and_no_parameters_leaves_them_alone(cfn, stack, options, guard):
    stack(QUEUE, template_parameters={"Timeout": 60, "Name": "other"})
    for check in (True, False):
        result = stack(check=check, **options, **guard)
        assert (actions(result), len(settings(result))) == ({}, 1)
    assert cfn["app"].definition.parameters == {"Timeout": "60", "Name": "other"}


def test_what_the_stack_does_not_show_after_an_update_is_reported(aws, stack):
    def drop_tags(call, forward):
        call.body = b"&".join(field for field in call.body.split(b"&") if not field.startswith(b"Tags"))
        return forward(call)

    stack(QUEUE)
    assert "warnings" not in stack(QUEUE, tags={"a": "b"})
    aws.on("UpdateStack", drop_tags)
    (warning,) = stack(QUEUE, tags={"a": "c"}, template_parameters={"Timeout": 1})["warnings"]
    assert warning.endswith("does not show what was planned for Tags.a.")


def test_omitted_tags_topics_and_role_stay_and_empty_ones_go(cfn, stack):
    stack(QUEUE, tags={"a": "1", "b": "2"}, notification_arns=TOPICS, role_arn=ROLE)
    stack(QUEUE, template_parameters={"Timeout": 5})
    kept = cfn["app"].definition
    assert (kept.tags, kept.topics, kept.role) == ({"a": "1", "b": "2"}, TOPICS, ROLE)

    assert settings(stack(QUEUE, tags={"a": "1"}))["Tags.b"] == ("2", None)
    cleared = stack(QUEUE, tags={}, notification_arns="")
    assert settings(cleared) == {"Tags.a": ("1", None), "NotificationARNs": (TOPICS, [])}
    assert (cfn["app"].definition.tags, cfn["app"].definition.topics) == ({}, [])


def test_termination_protection_alone_is_a_change(aws, cfn, stack):
    stack(QUEUE)
    assert stack(QUEUE, termination_protection=True, check=True)["changed"]
    assert not cfn["app"].protected
    result = stack(QUEUE, termination_protection=True)
    assert (result["changed"], settings(result)) == (True, {"TerminationProtection": (False, True)})
    assert is_unchanged(stack(QUEUE, termination_protection=True))
    assert is_unchanged(stack(QUEUE))

    aws.calls.clear()
    assert "termination_protection: false" in stack.fail(state="absent")["msg"]
    assert writes(aws) == []


@pytest.mark.parametrize("form", ["stack_policy_body", "stack_policy", "stack_policy_url"])
def test_a_policy_alone_is_a_change(aws, cfn, stack, tmp_path, form):
    (tmp_path / "policy.json").write_text(json.dumps(STRICT_POLICY, indent=2), encoding="utf-16", newline="\r\n")
    aws.client("s3").create_bucket(Bucket=(bucket := f"policies-{aws.account}"))
    aws.client("s3").put_object(Bucket=bucket, Key="p.json", Body=json.dumps(STRICT_POLICY))
    url = f"https://{bucket}.s3.amazonaws.com/p.json"
    option = {form: {"stack_policy_body": STRICT_POLICY, "stack_policy": "policy.json", "stack_policy_url": url}[form]}
    stack(QUEUE, stack_policy_body=POLICY)
    assert settings(stack(QUEUE, **option))["StackPolicy.Statement[0].Effect"] == ("Allow", "Deny")
    assert json.loads(cfn["app"].policy) == STRICT_POLICY
    assert is_unchanged(stack(QUEUE, **option))


def test_a_policy_that_cannot_be_compared_travels_with_the_update(aws, cfn, stack):
    stack(QUEUE)
    aws.on("GetStackPolicy", aws.denied)
    result = stack(QUEUE, template_parameters={"Timeout": 1}, stack_policy_body=POLICY)
    assert ("GetStackPolicy" in result["warnings"][0], "StackPolicy.Statement[0].Effect" in settings(result)) == (
        True,
        True,
    )
    assert json.loads(cfn["app"].policy) == POLICY


@pytest.mark.parametrize(
    ("guard", "is_stored", "expected"),
    [
        ({}, True, ["UpdateTerminationProtection", "UpdateStack"]),
        ({}, False, ["UpdateTerminationProtection", "UpdateStack", "SetStackPolicy"]),
        (
            {"deny": ["remove"]},
            True,
            ["CreateChangeSet", "UpdateTerminationProtection", "ExecuteChangeSet", "SetStackPolicy"],
        ),
    ],
)
def test_protection_comes_before_an_update_and_a_policy_after_it(aws, cfn, stack, guard, is_stored, expected):
    def set_at_rest(call, forward):
        assert cfn["app"].status == "UPDATE_COMPLETE"
        return forward(call)

    stack(QUEUE)
    cfn.stepwise, cfn.update_stores_policy = True, is_stored
    aws.on("SetStackPolicy", set_at_rest)
    aws.calls.clear()
    result = stack(QUEUE, tags={"a": "b"}, stack_policy_body=STRICT_POLICY, termination_protection=True, **guard)
    assert (writes(aws), json.loads(cfn["app"].policy)) == (expected, STRICT_POLICY)
    assert {"TerminationProtection", "StackPolicy.Statement[0].Effect"} <= settings(result).keys()


def test_a_task_that_does_not_wait_sets_no_policy_during_its_update(aws, cfn, stack):
    stack(QUEUE)
    cfn.held = True
    result = stack(QUEUE, tags={"a": "b"}, stack_policy_body=STRICT_POLICY, wait=False, deny=["remove"])
    assert ("SetStackPolicy" in aws.actions, "may not store it" in result["warnings"][0]) == (False, True)
    assert json.loads(cfn.requests("UpdateStack")[0]["StackPolicyBody"]) == STRICT_POLICY


def test_a_policy_override_is_sent_directly_but_only_after_review(cfn, stack):
    stack(QUEUE)
    override = {"stack_policy_on_update_body": POLICY, "deny": ["replace"]}
    assert "REPLACE" in stack.fail(QUEUE, template_parameters={"Name": "other"}, **override)["msg"]
    stack(QUEUE, template_parameters={"Timeout": 1}, **override)
    (sent,) = cfn.requests("UpdateStack")
    assert json.loads(sent["StackPolicyDuringUpdateBody"]) == POLICY
    assert cfn.pending == []


def test_create_changeset_sets_protection_at_once_and_leaves_the_policy(cfn, stack):
    stack(QUEUE)
    options = {"template_parameters": {"Timeout": 1}, "create_changeset": True, "termination_protection": True}
    assert settings(stack(QUEUE, check=True, **options))["TerminationProtection"] == (False, True)
    assert not cfn["app"].protected
    result = stack(QUEUE, stack_policy_body=POLICY, **options)
    assert [s.id for s in cfn.pending] == [result["change_set_id"]]
    assert (cfn["app"].status, cfn["app"].protected, cfn["app"].policy) == ("CREATE_COMPLETE", True, None)
    assert "carries no stack policy" in result["warnings"][0]
    again = stack(QUEUE, **options)
    assert (again["changed"], again["change_set_id"]) == (False, result["change_set_id"])


def test_a_stack_in_review_is_created(cfn, stack, changeset):
    changeset(QUEUE, template_parameters={"Timeout": 1})
    assert stack(QUEUE, termination_protection=True)["output"] == "Stack CREATE complete"
    assert (len(cfn.stacks), cfn["app"].protected, cfn.pending) == (1, True, [])


def test_a_delete_lists_every_resource_through_nested_stacks(cfn, stack):
    cfn.urls["https://child"] = template(Data=queue())
    stack(template(Child=nested("https://child"), News=TOPIC))
    refused = stack.fail(state="absent", deny=["remove"], allow=["AWS::CloudFormation::Stack", "News"])
    assert "REMOVE AWS::SQS::Queue Child/Data" in refused["msg"]
    digest = stack(state="absent", check=True)["plan"]["digest"]
    result = stack(state="absent", expect_plan=digest, role_arn=ROLE)
    assert actions(result) == {"Child": "remove", "Child/Data": "remove", "News": "remove"}
    assert (cfn.live, cfn.requests("DeleteStack")[0]["RoleARN"]) == ({}, ROLE)
    assert is_unchanged(stack(state="absent", expect_plan=digest))


def test_a_large_template_needs_a_bucket_and_is_stored_under_its_hash(aws, cfn, stack):
    body = QUEUE + "# padding\n" * 6000
    assert "template_bucket" in stack.fail(body)["msg"]
    s3, bucket = aws.client("s3"), f"templates-{aws.account}"
    s3.create_bucket(Bucket=bucket)
    stack(body, template_bucket=bucket)
    (stored,) = s3.list_objects_v2(Bucket=bucket)["Contents"]
    assert stored["Key"] == f"gantry/{hashlib.sha256(body.encode()).hexdigest()}.template"
    assert cfn["app"].definition.body == body
    aws.calls.clear()
    assert is_unchanged(stack(body, template_bucket=bucket))
    assert len(aws.calls) == 3


def test_a_template_at_a_url_is_planned_by_its_content(aws, stack):
    s3, bucket = aws.client("s3"), f"templates-{aws.account}"
    s3.create_bucket(Bucket=bucket)
    url = f"https://s3.us-east-1.amazonaws.com/{bucket}/app.json"
    s3.put_object(Bucket=bucket, Key="app.json", Body=template(News=TOPIC))
    assert actions(stack(template_url=url, check=True)) == {"News": "add"}
    stack(template_url=url)
    assert is_unchanged(stack(template_url=url))
    s3.put_object(Bucket=bucket, Key="app.json", Body=template(News=TOPIC, More=TOPIC))
    assert actions(stack(template_url=url)) == {"More": "add"}


def test_a_bucket_in_another_region_is_followed(aws, cfn, stack):
    bucket = f"elsewhere-{aws.account}"
    aws.client("s3").create_bucket(Bucket=bucket)

    def redirect(call, forward):
        if "/us-east-1/s3/" not in call.headers["authorization"]:
            return forward(call)
        reply = error_reply(call, "PermanentRedirect", "Use the specified endpoint", 301)
        reply.headers["x-amz-bucket-region"] = "eu-west-1"
        return reply

    aws.use(redirect)
    stack(QUEUE + "# padding\n" * 6000, template_bucket=bucket)
    assert cfn.requests("CreateStack")[0]["TemplateURL"].startswith(f"https://{bucket}.s3.eu-west-1.amazonaws.com/")


def test_a_template_that_only_cloudformation_can_read_is_deployed(cfn, stack):
    url = "ssm-doc://arn:aws:ssm:us-east-1:123456789012:document/app"
    cfn.urls[url] = QUEUE
    assert actions(stack(template_url=url)) == {"app": "add"}
    assert is_unchanged(stack(template_url=url))
    cfn.urls[url] = QUEUE.replace("30", "31")
    assert fields(stack(template_url=url, check=True), "Jobs") == {"Properties.VisibilityTimeout": ("30", "31")}


def test_a_denied_read_is_not_an_absent_stack(aws, stack):
    stack(QUEUE)
    aws.on("DescribeStacks", aws.denied)
    for state in ("present", "absent"):
        assert "cloudformation:DescribeStacks" in stack.fail(QUEUE, state=state)["msg"]


def test_the_backoff_options_set_the_attempts(aws, stack):
    aws.on("DescribeStacks", aws.throttled)
    assert "Rate exceeded" in stack.fail(state="absent", backoff_retries=3, backoff_delay=0)["msg"]
    assert aws.actions == ["DescribeStacks"] * 3
