"""What was changed by hand: reported, and repaired inside the plan."""

import json

import pytest

from cfn.support import QUEUE, TOPIC, actions, fields, is_unchanged, nested, queue, template, writes

pytestmark = pytest.mark.usefixtures("cfn")


@pytest.fixture
def drifted(aws, cfn, stack):
    stack(QUEUE)
    cfn["app"].edits = {"Jobs": {"VisibilityTimeout": "99"}}
    aws.calls.clear()
    return cfn["app"]


@pytest.mark.usefixtures("drifted")
def test_drift_is_reported_with_values_only_when_asked_for(aws, stack):
    assert (stack(QUEUE)["drift"], "DetectStackDrift" in aws.actions) == ([], False)
    result = stack(QUEUE, drift="report")
    field = {"path": "Properties.VisibilityTimeout", "live": "99", "declared": "30"}
    assert result["drift"] == [{"name": "Jobs", "kind": "AWS::SQS::Queue", "deleted": False, "fields": [field]}]
    assert (is_unchanged(result), writes(aws), "changed by hand: Jobs" in result["warnings"][0]) == (True, [], True)


@pytest.mark.parametrize(
    ("module", "options"),
    [("stack", {"template_body": QUEUE}), ("stack", {}), ("changeset", {"state": "executed"})],
)
def test_a_repair_is_planned_and_held_to_its_plan(aws, request, drifted, module, options):
    task, options = request.getfixturevalue(module), options | {"drift": "repair"}
    previewed = task(check=True, **options)
    assert (previewed["changed"], fields(previewed, "Jobs")) == (True, {"Properties.VisibilityTimeout": ("99", "30")})
    drifted.edits["Jobs"]["VisibilityTimeout"] = "98"
    task.fail(expect_plan=previewed["plan"]["digest"], **options)
    drifted.edits["Jobs"]["VisibilityTimeout"] = "99"
    assert task(expect_plan=previewed["plan"]["digest"], **options)["changed"]
    aws.calls.clear()
    assert (drifted.edits, is_unchanged(task(**options)), writes(aws)) == ({}, True, [])


def test_a_kept_set_repairs_drift_and_deny_sees_it(drifted, changeset):
    drifted.edits["Jobs"]["QueueName"] = "other"
    assert "REPLACE AWS::SQS::Queue Jobs" in changeset.fail(QUEUE, drift="revert", deny=["replace"])["msg"]
    changeset(state="executed", change_set_id=changeset(QUEUE, drift="revert")["change_set_id"])
    assert drifted.edits == {}


def test_drift_is_found_in_nested_stacks_and_shows_no_secret(cfn, stack):
    cfn.urls["https://child"] = template(
        {"Parameters": {"Login": {"Type": "String"}}}, Data=queue(Login={"Ref": "Login"}, Colour="red"), News=TOPIC
    )
    secret = {"Parameters": {"Password": {"Type": "String", "NoEcho": True}}}
    body = template(secret, Child=nested("https://child", Login={"Ref": "Password"}))
    stack(body, template_parameters={"Password": "marker-old-5f1c9a"})
    cfn["app-Child"].edits = {"Data": {"Login": "marker-by-hand", "Colour": "blue"}, "News": None}
    result = stack(drift="repair", check=True, diff=True)
    assert [(drift["name"], drift["deleted"]) for drift in result["drift"]] == [
        ("Child/Data", False),
        ("Child/News", True),
    ]
    assert [field["live"] for field in result["drift"][0]["fields"]] == ["********", "blue"]
    assert actions(result) == {"Child": "modify", "Child/Data": "modify", "Child/News": "add"}
    assert "marker" not in json.dumps(result)


@pytest.mark.parametrize("beside", [{}, {"News": None}])
@pytest.mark.parametrize("drift", ["report", "repair"])
def test_what_was_not_checked_never_reads_as_in_sync(cfn, stack, drift, beside):
    cfn.urls["https://child"] = template(Data=queue(), News=TOPIC, Seed={"Type": "Custom::Seed"})
    stack(template(Child=nested("https://child"), Jobs=queue()))
    cfn.unchecked["Data"], cfn["app-Child"].edits = "Rate exceeded", beside
    result = stack(drift=drift, check=True)
    assert {entry["name"]: entry.get("unknown") for entry in result["drift"]}["Child/Data"] == "Rate exceeded"
    assert "Child/Data could not be checked for drift: Rate exceeded" in result["warnings"]
    assert result["drift_not_checked"] == ["Child/Seed"]


@pytest.mark.parametrize("drift", ["report", "repair"])
def test_a_plan_counts_a_check_that_failed(ansible, aws, cfn, stack, drift):
    ansible.env |= aws.env
    stack(QUEUE)
    cfn.unchecked["Jobs"] = "Rate exceeded"
    ansible.plan([{"gantry.deploy.cfn_stack": {"stack_name": "app", "template_body": QUEUE, "drift": drift}}])
    summary = json.loads((ansible.folder / "plan.json").read_text())["summary"]
    comment = (ansible.folder / "plan.md").read_text()
    assert (summary["drift"], summary["drift_unknown"]) == (2, 2), "the queue, and its stack"
    assert comment.startswith("## Plan: 2 not checked for drift\n")
    assert ("drift could not be checked in AWS::SQS::Queue Jobs" in comment, "found drift" in comment) == (True, False)
