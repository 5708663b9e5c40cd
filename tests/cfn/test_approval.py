"""An approval holds for one state of a stack."""

import contextlib
import json
from collections import Counter

import pytest

from cfn.scripted import ScriptedCloudFormation
from cfn.support import POLICY, QUEUE, STRICT_POLICY, TOPIC, actions, nested, queue, settings, template, writes
from testbed.aws import Aws, error_reply
from testbed.history import Service, run_history
from testbed.pipeline import Pipeline
from testbed.proxy import Reply

SECRET = template(
    {"Parameters": {"Image": {"Type": "String"}, "Password": {"Type": "String", "NoEcho": True}}},
    Jobs=queue(Image={"Ref": "Image"}, Login={"Ref": "Password"}),
)


@pytest.fixture
def pipeline(modules, cfn):
    return Pipeline(modules)


@pytest.fixture
def task(aws):
    return lambda *given, **options: task_for(aws, *given, **options)


def task_for(aws, timeout=None, module="cfn_stack", body=QUEUE, **options):
    content = {"template_body": body, "template_parameters": {"Timeout": timeout}} if timeout else {}
    return module, {"stack_name": "app", **aws.options, **content, **options}


def timeout_of(cfn):
    return int(cfn["app"].definition.parameters["Timeout"])


def is_idle(results):
    return not any(result["changed"] for result in results)


def test_a_hotfix_refuses_every_task_of_the_plan(pipeline, task, stack):
    stack(QUEUE)
    tasks = [task(1), task(2)]
    plan = pipeline.plan(tasks)
    stack(QUEUE, template_parameters={"Timeout": 1}, tags={"hot": "fix"})
    assert "has been written since the plan was made: it is at UPDATE_COMPLETE of" in pipeline.refusal(plan, tasks)


@pytest.mark.parametrize("undo", ["update", "delete"])
def test_a_plan_that_was_applied_and_undone_is_spent(pipeline, task, stack, undo):
    if undo == "update":
        stack(QUEUE)
    plan = pipeline.plan([task(1)])
    pipeline.apply(plan, [task(1)])
    stack(QUEUE, state="present" if undo == "update" else "absent")
    assert "since the plan was made" in pipeline.refusal(plan, [task(1)])


def test_a_rotated_password_is_not_written_back(pipeline, task, stack):
    stack(SECRET, template_parameters={"Image": "1", "Password": "first-Secret-1"})
    tasks = [task(template_body=SECRET, template_parameters={"Image": "2", "Password": "second-Secret-2"})]
    plan = pipeline.plan(tasks)
    pipeline.apply(plan, tasks)
    assert is_idle(pipeline.apply(plan, tasks))
    stack(SECRET, template_parameters={"Image": "2", "Password": "third-Secret-3"})
    assert "has been written since" in pipeline.refusal(plan, tasks)


@pytest.mark.parametrize("is_deployed", [True, False])
def test_a_removal_is_for_the_stack_that_was_reviewed(pipeline, task, stack, changeset, is_deployed):
    make = stack if is_deployed else changeset
    make(QUEUE)
    plan = pipeline.plan([task(state="absent")])
    stack(state="absent")
    make(QUEUE)
    assert "deleted and created again" in pipeline.refusal(plan, [task(state="absent")])


def test_a_removal_is_for_the_change_set_that_was_reviewed(pipeline, task, stack, changeset):
    stack(QUEUE)
    changeset(QUEUE, changeset_name="next", tags={"a": "b"})
    tasks = [task(module="cfn_changeset", changeset_name="next", state="absent"), task(1)]
    plan = pipeline.plan(tasks)
    changeset(QUEUE, changeset_name="next", tags={"a": "c"})
    assert "ChangeSets.next is now" in pipeline.refusal(plan, tasks)


def test_a_plan_is_for_one_account_or_else_one_endpoint(pipeline, aws, cfn, task, moto_port):
    plan = pipeline.plan([task(1)])
    aws.account = "999999999999"
    assert "of account 999999999999" in pipeline.refusal(plan, [task(1)])
    aws.on("GetCallerIdentity", lambda call, _: error_reply(call, "InvalidAction", "No STS here"))
    plan = pipeline.plan([task(1)])
    with Aws(moto_port) as other:
        ScriptedCloudFormation(other)
        assert f"at {aws.url}" in pipeline.refusal(plan, [task_for(other, 1)])


def test_pacing_order_and_spelling_are_no_part_of_a_plan(pipeline, cfn, task):
    topics, capabilities = (
        ["arn:aws:sns:us-east-1:1:a", "arn:aws:sns:us-east-1:1:b"],
        ["CAPABILITY_IAM", "CAPABILITY_AUTO_EXPAND"],
    )
    plan = pipeline.plan([task(1, notification_arns=topics, capabilities=capabilities)])
    pacing = {"wait": False, "wait_timeout": 9000, "events_limit": 5, "backoff_retries": 2}
    pipeline.apply(
        plan, [task("1", notification_arns=",".join(topics[::-1]), capabilities=capabilities[::-1], **pacing)]
    )
    assert timeout_of(cfn) == 1


@pytest.mark.parametrize(
    ("is_new", "options", "status"),
    [
        (False, {}, "UPDATE_ROLLBACK_COMPLETE"),
        (False, {"disable_rollback": True}, "UPDATE_FAILED"),
        (False, {"recover": True}, "UPDATE_ROLLBACK_FAILED"),
        (True, {"recover": True}, "ROLLBACK_COMPLETE"),
        (True, {"disable_rollback": True}, "CREATE_FAILED"),
        (True, {"on_create_failure": "DELETE"}, "DELETE_COMPLETE"),
    ],
)
def test_a_failed_attempt_may_be_tried_again(pipeline, cfn, task, stack, is_new, options, status):
    if not is_new:
        stack(QUEUE)
    tasks = [task(1, **options)]
    plan = pipeline.plan(tasks)
    cfn.failures["Jobs"] = "Not yet"
    if status == "UPDATE_ROLLBACK_FAILED":
        cfn.rollback_failures["Jobs"] = "Nor back"
    assert pipeline.attempt(plan, tasks)[0]["stack_status"] == status
    cfn.failures, cfn.rollback_failures = {}, {}
    pipeline.apply(plan, tasks)
    assert (timeout_of(cfn), is_idle(pipeline.apply(plan, tasks))) == (1, True)


@pytest.mark.parametrize("token", ["Console-CancelUpdateStack-1", None, "the update's"])
def test_an_update_that_somebody_cancelled_is_spent(pipeline, cfn, task, stack, token):
    stack(QUEUE)
    app, reviewed = cfn["app"], cfn["app"].definition
    plan, cfn.held = pipeline.plan([task(1)]), True
    pipeline.apply(plan, [task(1, wait=False)])
    app.definition, app.token = reviewed, app.token if token == "the update's" else token
    app.steps = app.roll_back("UPDATE_ROLLBACK", "User Initiated")
    cfn.release()
    assert "it is at UPDATE_ROLLBACK_COMPLETE" in pipeline.refusal(plan, [task(1)])


def test_a_failed_deletion_may_be_tried_again_and_a_stack_made_anew(pipeline, aws, cfn, task, stack):
    stack(QUEUE)
    tasks = [task(state="absent"), task(1)]
    plan, cfn.delete_failures["Jobs"] = pipeline.plan(tasks), "In use"
    assert pipeline.attempt(plan, tasks)[-1]["stack_status"] == "DELETE_FAILED"
    cfn.delete_failures.clear()
    aws.on("CreateStack", aws.denied, times=1)
    assert [result["changed"] for result in pipeline.attempt(plan, tasks)] == [True, False]
    pipeline.apply(plan, tasks)
    assert (timeout_of(cfn), is_idle(pipeline.apply(plan, tasks))) == (1, True)


def test_a_rerun_sets_the_policy_that_is_missing_and_no_other(pipeline, aws, cfn, task, stack):
    stack(QUEUE, stack_policy_body=POLICY)
    tasks = [task(1, stack_policy_body=STRICT_POLICY)]
    plan = pipeline.plan(tasks)
    aws.on("SetStackPolicy", aws.denied, times=1)
    assert pipeline.attempt(plan, tasks)[0]["failed"]
    pipeline.apply(plan, tasks)
    assert json.loads(cfn["app"].policy) == STRICT_POLICY
    stack(stack_policy_body={"Statement": [STRICT_POLICY["Statement"][0] | {"Action": "Update:Replace"}]})
    assert "StackPolicy.Statement[0].Action is now" in pipeline.refusal(plan, tasks)


def test_a_finished_repair_is_not_for_later_drift(pipeline, cfn, task, stack):
    stack(QUEUE)
    cfn["app"].edits, tasks = {"Jobs": {"VisibilityTimeout": "99"}}, [task(30, drift="repair")]
    plan = pipeline.plan(tasks)
    pipeline.apply(plan, tasks)
    cfn["app"].edits = {"Jobs": {"VisibilityTimeout": "5"}}
    assert "has been changed since the plan was applied" in pipeline.refusal(plan, tasks)


def test_a_finished_update_is_not_repeated_for_a_change_set_that_is_never_empty(pipeline, cfn, task, stack):
    cfn.urls["https://child"] = template(News=TOPIC)
    body = template({"Parameters": json.loads(SECRET)["Parameters"]}, Child=nested("https://child"))
    stack(body, template_parameters={"Image": "1", "Password": "first-Secret-1"})
    tasks = [task(template_body=body, template_parameters={"Image": "2", "Password": "first-Secret-1"})]
    plan = pipeline.plan(tasks)
    pipeline.apply(plan, tasks)
    assert (is_idle(pipeline.apply(plan, tasks)), is_idle(pipeline.plan(tasks).results)) == (True, False)


def test_one_run_needs_no_events_to_know_its_own_writes(pipeline, aws, cfn, task):
    aws.on("DescribeStackEvents", aws.denied)
    aws.on("ListStacks", aws.denied)
    tasks = [task(1), task(2)]
    plan = pipeline.plan(tasks)
    pipeline.apply(plan, tasks)
    assert (timeout_of(cfn), "has been created since" in pipeline.refusal(plan, tasks)) == (2, True)


def test_a_converged_task_asks_nothing_for_the_pin(pipeline, aws, task):
    plan = pipeline.plan([task(1)])
    pipeline.apply(plan, [task(1)])
    plan.lose_receipt()
    pipeline.apply(plan, [task(1)], after_preflight=aws.calls.clear)
    assert sorted(aws.actions) == ["DescribeStacks", "GetTemplate", "ListStackResources"]


@pytest.mark.parametrize("state", ["present", "executed"])
def test_a_failed_set_of_another_tool_goes_only_by_a_plan(aws, cfn, stack, changeset, state):
    stack(QUEUE)
    aws.client("cloudformation").create_change_set(StackName="app", ChangeSetName="next", TemplateBody=QUEUE)
    (theirs,) = cfn.pending
    options = {"changeset_name": "next", "state": state, "tags": {"a": "b"}}
    previewed = changeset(QUEUE, check=True, **options)
    changeset.fail(QUEUE, expect_plan="another", **options)
    assert (cfn.pending, "ReplacesChangeSet" in settings(previewed)) == ([theirs], state == "present")
    changeset(QUEUE, expect_plan=previewed["plan"]["digest"], **options)
    assert theirs not in cfn.pending


@pytest.mark.parametrize("state", ["present", "executed"])
def test_a_new_stacks_set_is_held_to_the_plan(pipeline, aws, cfn, task, state):
    tasks = [task(1, "cfn_changeset", state=state, import_existing_resources=True)]
    plan, cfn.importable = pipeline.plan(tasks), {"Jobs"}
    assert "import AWS::SQS::Queue Jobs was planned as add" in pipeline.attempt(plan, tasks)[0]["msg"]
    assert (cfn.live, "ExecuteChangeSet" in writes(aws)) == ({}, False)
    cfn.importable = set()
    assert pipeline.apply(plan, tasks)[0]["changed"]


def keep_and_execute(aws, **options):
    def execute(results):
        return task_for(aws, module="cfn_changeset", state="executed", change_set_id=results[-1]["change_set_id"])

    return [task_for(aws, module="cfn_changeset", **options), execute]


def test_the_plan_says_where_a_transform_may_add_resources(pipeline, aws, cfn):
    child = template({"Transform": "Expand"}, Source=TOPIC)
    cfn.urls["https://s3/b/child"], cfn.macro = child, lambda parsed: parsed | {"Resources": {"Made": queue()}}
    aws.on("GET /b/child", Reply(200, child.encode()))
    tasks = keep_and_execute(aws, template_body=template(Child=nested("https://s3/b/child")))
    plan = pipeline.plan(tasks)
    assert list(settings(plan.results[0])) == ["Child/UnlistedResources"]
    assert [list(actions(result)) for result in pipeline.apply(plan, tasks)] == [["Child", "Child/Made"]] * 2


class Stack(Service):
    """A stack that each plan deploys in one of three ways. It has no queue, for which an undo would keep it."""

    BODY = QUEUE.replace("AWS::SQS::Queue", "AWS::SNS::Topic")

    def __init__(self, aws, modules):
        self.aws, self.cfn, self.earlier = aws, ScriptedCloudFormation(aws), None
        self.deploy = lambda *given, **options: modules.run(
            *task_for(aws, *given, body=self.BODY, recover=True, **options)
        )

    def tasks(self, version):
        content = {"template_body": self.BODY, "template_parameters": {"Timeout": version}, "recover": True}
        return [
            [task_for(self.aws, **content)],
            [task_for(self.aws, 1000 + version, body=self.BODY, recover=True), task_for(self.aws, **content)],
            keep_and_execute(self.aws, **content),
        ][version % 3]

    def content(self):
        return timeout_of(self.cfn) if self.cfn.live.get("app", "").startswith(("CREATE", "UPDATE")) else None

    def runs(self, version):
        return self.content() == version

    def writes(self):
        return [e["EventId"] for s in self.cfn.stacks for e in s.events if e["ResourceStatus"] != "REVIEW_IN_PROGRESS"]

    @contextlib.contextmanager
    def interrupted(self, chance):
        """The first or the second operation is denied, or fails and is rolled back."""
        left, is_denied = [chance.randrange(2)], chance.random() < 0.4

        def hurdle(call, forward):
            if call.action in ("CreateStack", "UpdateStack", "ExecuteChangeSet"):
                left[0] -= 1
                if left[0] < 0 and is_denied:
                    return self.aws.denied(call)
                self.cfn.failures = {"Jobs": "Interrupted"} if left[0] < 0 else {}
            return forward(call)

        remove = self.aws.use(hurdle)
        yield
        remove()
        self.cfn.failures = {}

    def hotfix(self, version):
        self.earlier = self.content()
        self.deploy(version)

    def roll_back(self):
        if self.content():
            self.hotfix(self.earlier or 999)

    def recreate(self):
        if running := self.content():
            self.deploy(state="absent")
            self.deploy(running)


@pytest.mark.slow
def test_no_write_lands_unreviewed_and_no_undisturbed_plan_is_refused(modules, moto_port):
    seen = Counter()
    for seed in range(4):
        with Aws(moto_port) as aws:
            seen += run_history(Stack(aws, modules), Pipeline(modules), seed)
    assert seen.keys() == {"refused", "written", "unchanged", "undone"}
