"""One plan for a whole playbook: later tasks see what earlier ones would make."""

import json

import boto3
import pytest
from samtranslator.parser.parser import Parser
from samtranslator.translator.translator import Translator

from cfn.support import QUEUE, TOPIC, actions, fields, nested, queue, template, uploads, writes
from testbed.aws import ACCESS_KEY, REGION, SECRET_KEY
from testbed.processes import ROOT
from testbed.proxy import Reply

NETWORK = template(
    {
        "Outputs": {
            "Arn": {"Value": {"Fn::GetAtt": ["News", "Arn"]}, "Export": {"Name": "news"}},
            "Zone": {"Value": "a"},
        }
    },
    News=TOPIC,
)
PLACEHOLDER = "(known after apply: stack net, output Arn)"


@pytest.fixture(autouse=True)
def _connect(ansible, aws, cfn):
    ansible.env |= aws.env


def task(name, module="cfn_stack", body=None, register=None, **options):
    args = options | ({"template_body": json.loads(body) if body[0] == "{" else body} if body else {})
    return {"name": name, f"gantry.deploy.{module}": args} | ({"register": register} if register else {})


def lookup(term, keywords=""):
    return f"{{{{ lookup('gantry.deploy.cfn_output', '{term}'{keywords}) }}}}"


def show(name, value):
    return {"name": name, "ansible.builtin.debug": {"msg": value}}


NET = task("net", body=NETWORK, stack_name="net", register="net")


def consumer(value, **options):
    return task("app", body=QUEUE, stack_name="app", template_parameters={"Name": value}, **options)


def test_a_first_deploy_takes_one_plan_and_an_unknown_is_no_blank_cheque(ansible, aws, cfn):
    tasks = [
        NET,
        task("info", "cfn_stack_info", stack_name="net", all_facts=True, register="info"),
        consumer("x-{{ other | default(info.cloudformation.net.stack_outputs.Arn) }}", tags={"on": lookup("net.Arn")}),
        task("again", body=NETWORK, stack_name="net"),
        task("protect", stack_name="{{ net.stack_id }}", termination_protection=True),
    ]
    planned = ansible.plan(tasks)
    assert planned["net"]["stack_outputs"] == {"Arn": PLACEHOLDER, "Zone": "a"}
    assert fields(planned["app"], "Jobs")["Properties.QueueName"] == (None, f"app-x-{PLACEHOLDER}")
    assert ([result["changed"] for result in planned.results], writes(aws)) == ([True, False, True, False, True], [])

    assert ("holds something else" in ansible.refusal(tasks, "-e", "other=evil"), list(cfn.live)) == (True, [])
    ansible.apply(tasks)
    assert (cfn["app"].definition.parameters["Name"], cfn["net"].protected) == ("x-net-News/Arn", True)
    assert not any(result["changed"] for result in ansible.apply(tasks).results)


def test_an_update_with_an_unknown_input_is_planned_for_the_worst_case(ansible, aws, cfn, stack):
    def body(delay, **more):
        named = {"Parameters": {"Name": {"Type": "String"}}}
        return template(named, Jobs=queue(QueueName={"Ref": "Name"}), Other=queue(DelaySeconds=delay), **more)

    def importer(**more):
        return template(News=TOPIC, **more)

    stack(body(1), template_parameters={"Name": "old"})
    stack(importer(), stack_name="importer")
    added = queue(QueueName={"Ref": "Name"}, DelaySeconds=5, Peer={"Ref": "Jobs"})
    tasks = [
        NET,
        task(
            "app",
            body=body(2, New=added),
            stack_name="app",
            template_parameters={"Name": "{{ net.stack_outputs.Arn }}"},
        ),
        task("importer", body=importer(Feed=queue(From={"Fn::ImportValue": "news"})), stack_name="importer"),
    ]
    planned = ansible.plan(tasks)
    assert actions(planned["app"]) == {"Jobs": "unknown", "New": "add", "Other": "modify"}
    assert not any(b"known+after" in call.body for call in aws.calls)
    assert actions(ansible.apply(tasks)["app"]) == {"Jobs": "replace", "New": "add", "Other": "modify"}
    assert cfn["importer"].definition.resources["Feed"]["Properties"] == {"From": "net-News/Arn"}


@pytest.mark.slow
def test_an_unknown_input_is_followed_through_transforms_nested_stacks_tags_and_secrets(ansible, aws, cfn, stack):
    named, hidden = ({"Parameters": {"Name": {"Type": "String", "NoEcho": hide}}} for hide in (False, True))
    jobs, arn = queue(Peer={"Ref": "Name"}), "{{ net.stack_outputs.Arn }}"
    cfn.urls["https://s3/b/child"] = child = template(named, Jobs=jobs, News=TOPIC)
    cfn.macro = lambda parsed: parsed | {"Resources": {"Made": jobs}}
    aws.on("GET /b/child", Reply(200, child.encode()))
    bodies = {
        "macro": template(named | {"Transform": "Expand"}, Source=TOPIC),
        "parent": template(named, Child=nested("https://s3/b/child", Name={"Ref": "Name"})),
        "secret": template(hidden, Jobs=jobs),
    }
    for name, body in bodies.items():
        stack(body, stack_name=name, template_parameters={"Name": "old"})
    stack(QUEUE)
    tasks = [
        NET,
        *(task(name, body=bodies[name], stack_name=name, template_parameters={"Name": arn}) for name in bodies),
    ]
    tasks.append(task("app", stack_name="app", tags={"on": arn}, notification_arns=[arn, "arn:z"]))
    planned = ansible.plan(tasks)
    assert [list(actions(result)) for result in planned.results[1:]] == [
        ["Made"],
        ["Child", "Child/Jobs"],
        ["Jobs"],
        ["Jobs"],
    ]
    assert all(result["changed"] for result in ansible.apply(tasks).results)


def test_a_stack_that_only_gains_protection_is_still_planned_exactly(ansible, stack):
    stack(QUEUE)
    protect = task("protect", stack_name="app", termination_protection=True)
    gone = task("gone", stack_name="app", state="absent") | {"ignore_errors": True}
    checked = ansible.play([protect, consumer("b"), gone], "--check")
    assert (actions(checked["app"]), "termination protection" in checked["gone"]["msg"]) == ({"Jobs": "replace"}, True)


def test_a_stack_is_created_updated_deleted_and_created_again_in_one_plan(ansible, cfn):
    gone = task("gone", stack_name="app", state="absent")
    tasks = [consumer("a"), consumer("b") | {"name": "rename"}, gone, gone | {"name": "still"}, consumer("c")]
    planned = ansible.plan(tasks)
    assert [actions(result).get("Jobs") for result in planned.results] == ["add", "unknown", "remove", None, "add"]
    ansible.apply(tasks)
    assert cfn["app"].definition.parameters["Name"] == "c"


@pytest.mark.parametrize("is_new", [True, False])
def test_a_kept_set_and_its_execution_are_one_plan(ansible, cfn, stack, is_new):
    if not is_new:
        stack(template=ROOT / "examples/stacks/jobs.yml", stack_name="jobs")
    playbook = ROOT / "examples/cfn_plan_approve_apply.yml"
    planned = ansible.plan(playbook, "-e", "answer=yes")
    assert planned["Apply"]["plan"] == planned["Plan"]["plan"]
    ansible.apply(playbook, "-e", "answer=yes")
    assert cfn["workers"].definition.parameters == {"QueueUrl": cfn["jobs"].physical_id("Jobs")}


def test_a_plain_check_run_sees_earlier_plans_and_keeps_its_results_free_of_placeholders(ansible):
    tasks = [NET, task("info", "cfn_stack_info"), NET | {"name": "again"}, show("zone", lookup("net.Zone"))]
    checked = ansible.play(tasks, "--check")
    assert (checked["net"]["stack_outputs"], checked["again"]["changed"], checked["zone"]["msg"]) == ({}, False, "a")
    assert checked["info"]["cloudformation"]["net"]["stack_outputs"] == {"Zone": "a"}
    assert "known after apply" not in json.dumps([checked["info"], checked["again"]])


@pytest.mark.ansible("oldest", "newest")
def test_the_lookup_connects_as_the_modules_do_and_lists_what_there_is(ansible, aws, stack):
    stack(NETWORK, stack_name="net")
    ansible.env["AWS_URL"] = "http://127.0.0.1:9"
    environment = {"AWS_URL": "{{ url }}", "AWS_PROFILE": "{{ unset | default(omit) }}", "ZONE": lookup("net.Zone")}
    from_play = {"environment": environment, "ignore_errors": True}
    tasks = [
        show("keyword", lookup("net.Arn", ", endpoint_url=url, profile=unset | default(omit)")),
        *(show(term, lookup(term)) | from_play for term in ("net.Zone", "net.Arm", "nett.Arn", "net")),
    ]
    run = ansible.play(tasks, vars={"url": aws.url})
    assert (run["keyword"]["msg"], run["net.Zone"]["msg"]) == ("net-News/Arn", "a"), run.output
    assert "stack net has no output Arm. Its outputs are: Arn, Zone" in run.output
    assert "stack nett does not exist in us-east-1. The stacks there are: net" in run.output
    assert "write it as stack.Key" in run.output


def test_the_sam_example_deploys_from_an_empty_account_with_one_plan(ansible, aws, cfn):
    def make_bucket(call, forward):
        if call.params["StackName"] == "artifacts":
            aws.client("s3").create_bucket(Bucket="artifacts-Artifacts")
        return forward(call)

    sam = Translator({}, Parser(), boto_session=boto3.Session(ACCESS_KEY, SECRET_KEY, region_name=REGION))
    cfn.macro = lambda parsed: sam.translate(parsed, {})
    aws.on("CreateStack", make_bucket)
    playbook = ROOT / "examples/cfn_sam.yml"
    assert list(actions(ansible.plan(playbook).results[1])) == ["Api", "Queues", "Queues/Orders"]
    ansible.apply(playbook)
    code = cfn["shop"].definition.resources["Api"]["Properties"]["Code"]
    assert b"index.mjs" in aws.client("s3").get_object(Bucket=code["S3Bucket"], Key=code["S3Key"])["Body"].read()
    assert list(cfn.live) == ["artifacts", "shop", "shop-Queues"]

    aws.calls.clear()
    assert not any(result["changed"] for result in ansible.run("ansible-playbook", playbook).results)
    assert (uploads(aws), cfn.pending) == ([], [])


def test_a_rerun_after_only_the_set_was_made_passes_the_outputs_on(ansible, aws, cfn):
    ansible.env |= aws.env
    body = template({"Outputs": {"Url": {"Value": {"Ref": "Jobs"}}}}, Jobs=queue())
    by_name = {"stack_name": "app", "changeset_name": "release"}
    consumer = {"stack_name": "other", "template_body": body, "tags": {"queue": "{{ app.stack_outputs.Url }}"}}
    tasks = [
        {"gantry.deploy.cfn_changeset": by_name | {"template_body": body}},
        {"gantry.deploy.cfn_changeset": by_name | {"state": "executed"}, "register": "app"},
        {"gantry.deploy.cfn_stack": consumer},
    ]
    ansible.plan(tasks)
    ansible.apply([tasks[0], {"ansible.builtin.fail": {}, "when": "not ansible_check_mode"}, *tasks[1:]], ok=False)
    assert [result["changed"] for result in ansible.apply(tasks).results] == [False, True, True]
    assert cfn["other"].definition.tags == {"queue": cfn["app"].definition.outputs["Url"]}


@pytest.mark.parametrize(("approved", "tried"), [("present", "executed"), ("executed", "present")])
def test_keeping_a_set_and_executing_it_are_approved_apart(ansible, aws, cfn, approved, tried):
    def tasks(state):
        return [task("set", "cfn_changeset", template(Jobs=queue()), stack_name="app", state=state)]

    ansible.plan(tasks(approved))
    aws.calls.clear()
    assert "to be kept for review" in ansible.refusal(tasks(tried))
    assert writes(aws) == []


@pytest.mark.parametrize("exists", [False, True])
def test_a_set_that_is_kept_and_then_executed_counts_once(ansible, exists):
    if exists:
        ansible.play([task("first", body=template(News=TOPIC), stack_name="app")])
    tasks = [
        task("keep", "cfn_changeset", template(Jobs=queue()), "kept", stack_name="app"),
        task("run", "cfn_changeset", stack_name="app", change_set_id="{{ kept.change_set_id }}", state="executed"),
    ]
    ansible.plan(tasks)
    comment = (ansible.folder / "plan.md").read_text()
    assert comment.startswith(f"## Plan: {'**1 to remove**, ' * exists}1 to add\n")
    assert comment.count("does not execute it") == 1
    assert [result["changed"] for result in ansible.apply(tasks).results] == [True, True]
