"""An undo puts back what a task changed in a stack, and destroys no data."""

import contextlib
import json

import pytest

from cfn.scripted import ScriptedCloudFormation
from cfn.support import POLICY, QUEUE, STRICT_POLICY, TOPIC, Tasks, nested, queue, settings, template, uploads, writes
from testbed.aws import Aws
from testbed.faults import UndoTrial
from testbed.pipeline import Pipeline
from testbed.proxy import Reply
from testbed.tasks import command

BUCKET = {"Type": "AWS::S3::Bucket"}
ROLE = "arn:aws:iam::123456789012:role/"
NO_ECHO = {"Type": "String", "NoEcho": True}


def topic(**properties):
    return TOPIC | {"Properties": properties}


OLD = template({"Parameters": {"Gone": {"Type": "String"}}}, Changed=topic(DisplayName={"Ref": "Gone"}), Removed=TOPIC)
NEW = template(Changed=topic(DisplayName="new"), Added=TOPIC)
SECRET = template(
    {"Parameters": {"Image": {"Type": "String"}, "Password": NO_ECHO}},
    News=topic(Image={"Ref": "Image"}, Login={"Ref": "Password"}),
)


@pytest.fixture
def pipeline(modules, cfn):
    return Pipeline(modules)


def task_for(aws, body=None, module="cfn_stack", **options):
    return module, {"stack_name": "app", "template_body": body, **aws.options, **options}


@pytest.fixture
def task(aws):
    return lambda *given, **options: task_for(aws, *given, **options)


def warned(plan):
    """What the plan says cannot be taken back."""
    return json.dumps(json.loads(plan.path.read_text()).get("irreversible") or "")


def told(plan):
    return json.dumps(plan.receipt)


def state(cfn):
    return cfn["app"].definition.body, cfn["app"].definition.effect, cfn["app"].protected


@pytest.mark.parametrize("when", ["in the run", "later"])
@pytest.mark.parametrize("module", ["cfn_stack", "cfn_changeset"])
def test_an_update_goes_back_whole(pipeline, task, stack, cfn, aws, module, when):
    stack(OLD, template_parameters={"Gone": "old"}, tags={"a": "1"}, role_arn=ROLE + "old")
    before = state(cfn)
    options = {"tags": {"b": "2"}, "notification_arns": ["arn:aws:sns:us-east-1:1:t"], "role_arn": ROLE + "new"}
    options |= {"termination_protection": True} if module == "cfn_stack" else {"state": "executed"}
    tasks = [task(NEW, module, **options)]
    plan = pipeline.plan(tasks, atomic=when == "in the run")
    assert warned(plan) == '""'
    if when == "later":
        pipeline.apply(plan, tasks)
        applied = state(cfn)
        (checked,) = pipeline.undo(plan, tasks, check=True).results
        assert (settings(checked)["Tags.a"], state(cfn)) == ((None, "1"), applied)
        assert pipeline.undo(plan, tasks).error is None
    else:
        pipeline.fail_atomically(plan, tasks)
    assert (state(cfn), cfn["app"].status, cfn.pending) == (before, "UPDATE_COMPLETE", [])

    assert (pipeline.undo(plan, tasks, before_undo=aws.calls.clear).error, writes(aws)) == (None, [])
    plan.lose_receipt()
    assert "has been written since" in pipeline.refusal(plan, tasks)


def test_the_origin_is_stored_as_the_first_release_with_undo_wrote_it(go_back, task, stack):
    stack(OLD, template_parameters={"Gone": "old"}, tags={"a": "1"}, stack_policy_body=POLICY, role_arn=ROLE + "old")
    safeguards = {"termination_protection": True, "stack_policy_body": STRICT_POLICY}
    plan, undone = go_back(task(NEW, tags={}, role_arn=ROLE + "new", **safeguards))
    values = {
        "parameter Gone": {"Gone": "old"},
        "the role": ROLE + "old",
        "the stack policy": {"before": POLICY, "after": STRICT_POLICY},
        "the tags": {"a": "1"},
        "the template": OLD,
    }
    origin = {"facts": {"protection": False, "values": list(values)}, "values": values}
    assert (undone.error, plan.receipt["entries"][0]["origin"]) == (None, origin)


def test_two_tasks_go_back_in_turn(pipeline, task, stack, cfn):
    stack(QUEUE)
    before, tasks = (
        state(cfn),
        [task(template_parameters={"Timeout": 1}), task(QUEUE + "Description: New\n", tags={"a": 1})],
    )
    plan = pipeline.plan(tasks)
    pipeline.apply(plan, tasks)
    checked = pipeline.undo(plan, tasks, check=True)
    assert [settings(result)["Parameters.Timeout"] for result in checked.results] == [("30", "1"), ("1", "30")]
    assert (checked.error, pipeline.undo(plan, tasks).error, state(cfn)) == (None, None, before)


def test_a_hotfix_stays(go_back, task, stack, cfn):
    stack(QUEUE)
    _, undone = go_back(task(tags={"a": "1"}), between=lambda: stack(tags={"hot": "fix"}))
    assert "somebody else has written to it" in undone.error
    assert (cfn["app"].definition.tags, cfn.pending) == ({"hot": "fix"}, [])


@pytest.mark.parametrize("earlier", [None, POLICY | {"Id": "earlier"}])
def test_a_new_policy_goes_before_the_update_that_it_would_forbid(go_back, task, stack, cfn, aws, earlier):
    stack(template(News=TOPIC), stack_policy_body=earlier)
    _, undone = go_back(task(NEW, stack_policy_body=STRICT_POLICY), between=aws.calls.clear)
    assert (undone.error, json.loads(cfn["app"].policy)) == (None, earlier or POLICY)
    assert writes(aws) == ["CreateChangeSet", "SetStackPolicy", "ExecuteChangeSet"]


def test_a_policy_that_somebody_has_changed_stays(go_back, task, stack, cfn):
    stack(QUEUE)
    hotfix = POLICY | {"Id": "hotfix"}
    changed = task(tags={"a": "1"}, stack_policy_body=STRICT_POLICY)
    _, undone = go_back(changed, between=lambda: stack(stack_policy_body=hotfix))
    assert "the policy of stack app stays" in undone.error
    assert (json.loads(cfn["app"].policy), cfn["app"].definition.tags) == (hotfix, {})


def test_a_first_role_stays(go_back, task, stack):
    stack(QUEUE)
    plan, undone = go_back(task(role_arn=ROLE + "new"))
    assert "keeps its role" in warned(plan)
    assert "keeps its role" in undone.error


@pytest.mark.parametrize(
    ("how", "status"),
    [
        ("denied", "CREATE_COMPLETE"),
        ("rolled back", "UPDATE_ROLLBACK_COMPLETE"),
        ("stuck", "UPDATE_ROLLBACK_COMPLETE"),
        ("halted", "UPDATE_COMPLETE"),
        ("under way", "UPDATE_COMPLETE"),
    ],
)
def test_an_update_that_did_not_succeed(pipeline, task, stack, cfn, aws, how, status):
    stack(SECRET, template_parameters={"Image": "1", "Password": "walnut-1"})
    before, parameters = (
        state(cfn),
        {"Image": "2", "Password": "walnut-1" if status == "UPDATE_COMPLETE" else "walnut-2"},
    )
    tasks = [task(SECRET, template_parameters=parameters, disable_rollback=how == "halted", wait_timeout=1)]
    plan = pipeline.plan(tasks)
    aws.on("ExecuteChangeSet", aws.denied, times=int(how == "denied"))
    cfn.failures = {"News": "No"} if how != "under way" else {}
    cfn.rollback_failures, cfn.held = {"News": "No"} if how == "stuck" else {}, how == "under way"
    assert pipeline.attempt(plan, tasks)[-1]["failed"]
    cfn.failures, cfn.rollback_failures, cfn.held = {}, {}, False
    assert (pipeline.undo(plan, tasks).error, state(cfn), cfn["app"].status) == (None, before, status)


@pytest.mark.parametrize("password", ["walnut-1", "walnut-2"], ids=["same", "changed"])
def test_a_no_echo_parameter_keeps_its_value(go_back, task, stack, cfn, password):
    stack(SECRET, template_parameters={"Image": "1", "Password": "walnut-1"})
    plan, undone = go_back(task(SECRET, template_parameters={"Image": "2", "Password": password}))
    assert cfn["app"].definition.parameters == {"Image": "1", "Password": password}
    said = ["nobody knows the earlier one" in text for text in (warned(plan), undone.error or "")]
    assert said == [password == "walnut-2"] * 2
    assert "walnut" not in told(plan)


def test_a_no_echo_parameter_that_is_gone_leaves_the_stack(go_back, task, stack, cfn):
    stack(SECRET, template_parameters={"Image": "1", "Password": "walnut-1"})
    plan, undone = go_back(task(NEW))
    assert all("NoEcho parameter Password" in text for text in (warned(plan), undone.error))
    assert cfn["app"].definition.body == NEW


@pytest.mark.parametrize("when", ["in the run", "later"])
@pytest.mark.parametrize("place", ["template", "default", "parameter"])
def test_only_the_run_remembers_a_secret(pipeline, task, stack, cfn, place, when):
    def content(secret):
        declared = {"Type": "String", "Default": secret if place == "default" else ""}
        body = template(
            {"Parameters": {"DbPassword": declared}}, News=topic(MasterPassword=secret * (place == "template"))
        )
        return {"template_body": body, "template_parameters": {"DbPassword": secret * (place == "parameter")}}

    stack(**content("Walnut-12345"))
    before, tasks = state(cfn), [task(tags={"a": "1"}, **content("Hazelnut-678"))]
    plan = pipeline.plan(tasks, atomic=when == "in the run")
    assert "Only an undo within the apply can restore" in warned(plan)
    if when == "in the run":
        pipeline.fail_atomically(plan, tasks)
        assert state(cfn) == before
    else:
        pipeline.apply(plan, tasks)
        assert "held a secret" in pipeline.undo(plan, tasks).error
        assert "Hazelnut-678" in json.dumps(state(cfn))
    assert "nut-" not in told(plan)


def licensed(task, place, licence):
    """Returns a playbook's task that has the value in one place, under a name that is not a credential's."""
    values = {each: licence if each == place else "plain" for each in ("template", "parameter", "tag")}
    body = template({"Parameters": {"Edition": {"Type": "String"}}}, News=topic(DisplayName=values["template"]))
    module, args = task(body, template_parameters={"Edition": values["parameter"]}, tags={"edition": values["tag"]})
    return {f"gantry.deploy.{module}": args}


@pytest.mark.parametrize("place", ["template", "parameter", "tag"])
def test_the_value_that_a_secret_replaces_is_a_secret(ansible, task, cfn, place):
    tasks = [licensed(task, place, "{{ shop_password }}"), command("smoke test", "false", changed_when=False)]
    ansible.play(tasks[:1], "-e", "shop_password=Walnut-12345")
    before, rotated = state(cfn), ("-e", "shop_password=Hazelnut-678")
    ansible.plan(tasks, *rotated, "-e", "gantry_atomic=true")
    assert "Only an undo within the apply can restore" in (ansible.folder / "plan.md").read_text()
    run = ansible.apply(tasks, *rotated, "--diff", ok=False)
    assert (state(cfn), ansible.receipt()["state"]) == (before, "undone")
    assert "nut-" not in json.dumps([run.results[-1], ansible.receipt()])


def test_an_undo_without_the_secret_masks_what_its_plan_has_masked(ansible, task, cfn):
    ansible.play([licensed(task, None, "")])
    module, args = licensed(task, None, "").popitem()
    tasks = [{module: args | {"tags": args["tags"] | {"added": "{{ shop_password }}"}}}]
    ansible.plan(tasks, "-e", "shop_password=Hazelnut-678")
    ansible.apply(tasks, "-e", "shop_password=Hazelnut-678")
    undone = ansible.undo(tasks, "--check", "-e", "shop_password=").results[-1]
    assert (undone["changed"], "Tags.added" in json.dumps(undone), "nut-" in json.dumps(undone)) == (True, True, False)


def test_an_undo_in_another_account_says_so_and_spends_nothing(pipeline, task, stack, cfn, moto_port):
    stack(OLD, template_parameters={"Gone": "a"})
    pipeline.apply(plan := pipeline.plan(tasks := [task(NEW)]), tasks)
    with Aws(moto_port) as other:
        ScriptedCloudFormation(other)
        error = pipeline.undo(plan, [task_for(other, NEW)]).error
    assert ("its login now leads to" in error, "deleted" in error, plan.receipt["state"]) == (True, False, "applied")
    assert (pipeline.undo(plan, tasks).error, cfn["app"].definition.body) == (None, OLD)


@pytest.mark.parametrize("has_bucket", [True, False])
def test_a_large_template_goes_back_through_the_bucket(go_back, task, stack, cfn, aws, bucket, has_bucket):
    large = template({"Description": "x" * 52000}, News=TOPIC)
    stack(large, template_bucket=bucket)
    s3 = aws.client("s3")
    s3.delete_object(Bucket=bucket, Key=s3.list_objects_v2(Bucket=bucket)["Contents"][0]["Key"])
    plan, undone = go_back(task(NEW, template_bucket=bucket if has_bucket else None), between=aws.calls.clear)
    assert (cfn["app"].definition.body, len(uploads(aws))) == ((large, 1) if has_bucket else (NEW, 0))
    assert ["too large" in text for text in (warned(plan), undone.error or "")] == [not has_bucket] * 2


def test_a_template_goes_back_as_it_was_before_its_transform(go_back, task, stack, cfn):
    cfn.macro = lambda parsed: parsed | {"Resources": parsed["Resources"] | {"Made": TOPIC}}
    stack(earlier := template({"Transform": "Expand"}, News=TOPIC))
    _, undone = go_back(task(template({"Transform": "Expand"}, News=topic(DisplayName="new"))))
    assert (undone.error, cfn["app"].definition.body) == (None, earlier)


@pytest.mark.parametrize("moved", ["the key", "the value", "the value, later"])
def test_a_parameter_from_systems_manager(go_back, task, stack, cfn, moved):
    declared = {"Parameters": {"Image": {"Type": "AWS::SSM::Parameter::Value<String>"}}}
    body, cfn.ssm = template(declared, News=topic(Image={"Ref": "Image"})), {"/one": "1", "/two": "2"}
    stack(body, template_parameters={"Image": "/one"})
    cfn.ssm["/one"] = "2" if moved == "the value" else "1"
    changed = task(body, template_parameters={"Image": "/one" if moved == "the value" else "/two"})
    plan, undone = go_back(changed, between=lambda: moved == "the value, later" and cfn.ssm.update({"/one": "3"}))
    assert cfn["app"].definition.resolved == {"Image": "1" if moved == "the key" else "2"}
    assert ("Systems Manager" in (undone.error or "")) == (moved != "the key")
    assert ("Systems Manager" in warned(plan)) == (moved == "the value")


@pytest.fixture
def publish(aws, cfn):
    """Puts a template at a URL, and returns the resource that nests it."""

    def put(name, **resources):
        url = f"https://s3/b/{name}"
        cfn.urls[url] = template(**resources)
        aws.on(f"GET /b/{name}", lambda *_: Reply(200, cfn.urls[url].encode()))
        return nested(url)

    return put


@pytest.mark.parametrize(
    ("url", "added", "problem"),
    [("new", TOPIC, None), ("old", TOPIC, "no longer at its URL"), ("new", BUCKET, "going back may destroy")],
)
def test_a_nested_stack(go_back, task, stack, cfn, publish, url, added, problem):
    stack(template(Child=publish("old", News=TOPIC)))
    plan, undone = go_back(task(template(Child=publish(url, News=TOPIC, Added=added))))
    assert ("Added" in cfn["app-Child"].definition.resources) == bool(problem)
    assert all(problem in text for text in (warned(plan), undone.error)) if problem else undone.error is None


@pytest.mark.parametrize("store", ["none", "retained", "bucket", "custom", "nested", "nested and retained"])
def test_a_new_stack_is_deleted_unless_it_may_hold_data(go_back, task, cfn, publish, store):
    retained = BUCKET | {"DeletionPolicy": "Retain"}
    stores = {"retained": retained, "bucket": BUCKET, "custom": {"Type": "Custom::Thing"}}
    stores |= {"nested": publish("a", Files=BUCKET), "nested and retained": publish("b", Files=retained)}
    created = task(template(News=TOPIC, Store=stores.get(store, TOPIC)), termination_protection=True)
    plan, undone = go_back(created)
    stays = store in ("bucket", "custom", "nested")
    assert (undone.error, "app" in cfn.live, "stack app stays" in told(plan)) == (None, stays, stays)
    assert ("the whole stack stays" in warned(plan)) == stays
    assert ("DeletionPolicy" in warned(plan)) == ("DeletionPolicy" in told(plan)) == ("retained" in store)


def test_a_new_stack_whose_resources_cannot_be_listed_stays(go_back, task, cfn, aws):
    _, undone = go_back(task(NEW), between=lambda: aws.on("ListStackResources", aws.denied))
    assert ("not authorized" in undone.error, "app" in cfn.live) == (True, True)


def test_a_new_stack_that_was_rolled_back_is_deleted(pipeline, task, cfn):
    plan, cfn.failures = pipeline.plan([task(QUEUE)]), {"Jobs": "No"}
    assert pipeline.attempt(plan, [task(QUEUE)])[-1]["failed"]
    assert (pipeline.undo(plan, [task(QUEUE)]).error, cfn.live) == (None, {})


def test_a_new_database_stays_in_the_stack_and_the_rest_goes_back(go_back, task, stack, cfn):
    stack(QUEUE)
    database = {"Type": "AWS::RDS::DBInstance", "Properties": {"Group": {"Ref": "Group"}, "Login": {"Ref": "Login"}}}
    later = template(
        {"Parameters": {"Login": NO_ECHO}},
        Jobs=queue(QueueName="app-jobs", VisibilityTimeout=60),
        Database=database,
        Group={"Type": "AWS::EC2::SecurityGroup"},
        News=TOPIC,
    )
    plan, undone = go_back(task(later, template_parameters={"Login": "walnut-1"}))
    resources = cfn["app"].definition.resources
    assert (undone.error, sorted(resources)) == (None, ["Database", "Group", "Jobs"])
    assert resources["Database"]["Properties"] == {"Group": "app-Group", "Login": "walnut-1"}
    assert resources["Jobs"]["Properties"]["VisibilityTimeout"] == "30"
    assert "so it stays in the stack" in warned(plan)
    assert "resource Database stays in stack app" in told(plan)


def test_an_imported_resource_is_not_deleted(go_back, task, stack, cfn):
    stack(template(News=TOPIC))
    cfn.importable = {"Theirs"}
    imports = task(
        template(News=TOPIC, Theirs=TOPIC), "cfn_changeset", state="executed", import_existing_resources=True
    )
    plan, undone = go_back(imports)
    assert (undone.error, sorted(cfn["app"].definition.resources)) == (None, ["News", "Theirs"])
    assert "Theirs" in warned(plan)


def test_a_replaced_queue_is_not_replaced_again(go_back, task, stack, cfn):
    stack(QUEUE)
    plan, undone = go_back(task(QUEUE, template_parameters={"Name": "other"}))
    assert all("going back may destroy" in text for text in (warned(plan), undone.error))
    assert (cfn["app"].definition.parameters["Name"], cfn.pending) == ("other", [])


def test_a_deleted_stack_is_not_made_again(go_back, task, stack, cfn):
    stack(NEW)
    plan, _ = go_back(task(state="absent"))
    assert ("has no undo" in warned(plan), cfn.live) == (True, {})


@pytest.mark.parametrize("is_executed", [False, True], ids=["stored", "executed"])
@pytest.mark.parametrize("earlier", [None, template(News=TOPIC)], ids=["new", "existing"])
@pytest.mark.parametrize("name", [None, "release"])
def test_a_change_set(go_back, task, stack, cfn, name, earlier, is_executed):
    if earlier:
        stack(earlier)
    tasks = [task(NEW, "cfn_changeset", changeset_name=name)]
    tasks += [
        lambda results: task(None, "cfn_changeset", change_set_id=results[0]["change_set_id"], state="executed")
    ] * is_executed
    plan, undone = go_back(*tasks)
    assert (undone.error, cfn.pending, "gantry-" in told(plan)) == (None, [], False)
    assert [cfn[name].definition.body for name in cfn.live] == ([earlier] if earlier else [])


@pytest.mark.faults
@pytest.mark.parametrize("operation", ["create", "update", "store"])
def test_sweep(moto_port, modules, undo_sweep, operation):
    @contextlib.contextmanager
    def arrange():
        with Aws(moto_port) as aws:
            cfn, options = ScriptedCloudFormation(aws), {"aws_config": {"read_timeout": 0.5}}
            if operation == "update":
                Tasks(modules, aws, "cfn_stack")(OLD, template_parameters={"Gone": "old"}, stack_policy_body=POLICY)
            if operation != "store":
                options |= {"termination_protection": True, "stack_policy_body": STRICT_POLICY}

            def everything():
                stacks = [cfn[name] for name in cfn.live]
                return [(s.definition.effect, s.protected, json.loads(s.policy or "0")) for s in stacks]

            before = everything()

            def verify():
                assert everything() == before

            yield UndoTrial(
                aws, [task_for(aws, NEW, "cfn_changeset" if operation == "store" else "cfn_stack", **options)], verify
            )

    undo_sweep(arrange)


@pytest.mark.slow
@pytest.mark.parametrize("fails", ["before", "after"])
def test_a_rescue_may_restore_what_the_plan_found(ansible, aws, cfn, stack, fails):
    ansible.env |= aws.env
    earlier = {"template_body": OLD, "template_parameters": {"Gone": "old"}, "tags": {"a": "1"}}
    stack(**earlier)
    before = state(cfn)
    deploy = {
        "name": "deploy",
        "gantry.deploy.cfn_stack": {"stack_name": "app", "template_body": NEW, "tags": {"a": "2"}},
    }
    smoke_test = {"name": "smoke test", "ansible.builtin.command": "false"}
    restore = {"name": "restore", "gantry.deploy.cfn_stack": {"stack_name": "app", **earlier}}
    tasks = [{"block": [smoke_test, deploy] if fails == "before" else [deploy, smoke_test], "rescue": [restore]}]
    ansible.plan(tasks)
    restored = ansible.apply(tasks)["restore"]
    assert (restored.get("failed", False), restored["changed"], state(cfn)) == (False, fails == "after", before), (
        restored
    )
