"""The modules that only read."""

import pytest

from cfn.support import QUEUE, TOPIC, actions, queue, template, writes

pytestmark = pytest.mark.usefixtures("cfn")


@pytest.fixture
def info(modules, aws):
    return lambda module, **options: modules.run(module, aws.options | options)


def test_every_stack_and_resource_is_read(cfn, stack, info):
    for name in "abc":
        stack(template(One=TOPIC, Two=TOPIC, Three=TOPIC), stack_name=name)
    cfn.page_size = 2
    stacks = info("cloudformation_info", stack_resources=True)["cloudformation"]
    assert list(stacks) == ["a", "b", "c"]
    assert stacks["c"]["stack_resources"] == {"One": "c-One", "Two": "c-Two", "Three": "c-Three"}
    assert info("cfn_stack_info", stack_name="missing")["cloudformation"] == {}


def test_a_deleted_stack_is_not_mixed_up_with_its_successor(stack, info):
    old = stack(template(Old=TOPIC))["stack_id"]
    stack(state="absent")
    stack(template(New=TOPIC))
    facts = info("cfn_stack_info", stack_name=old, all_facts=True)["cloudformation"]["app"]
    assert (facts["stack_description"]["stack_status"], list(facts["stack_resources"])) == ("DELETE_COMPLETE", ["Old"])


def test_events_after_returns_only_newer_events(aws, cfn, stack, info):
    def events(**options):
        return info("cfn_stack_info", stack_name="app", **options)["cloudformation"]["app"]["stack_events"]

    stack(QUEUE)
    cfn.page_size = 2
    earlier = events(stack_events=True)
    assert events(events_after=earlier[0]["event_id"]) == []
    stack(QUEUE, template_parameters={"Timeout": 1})
    aws.calls.clear()
    newer = events(events_after=earlier[0]["event_id"])
    assert aws.actions.count("DescribeStackEvents") == 3
    assert newer + earlier == events(stack_events=True)


def test_change_sets_are_listed_and_one_is_shown_with_its_plan(aws, cfn, stack, changeset, info):
    stack(QUEUE)
    cfn.page_size, cfn.macro = 1, lambda parsed: parsed | {"Resources": {"Made": queue()}}
    planned = changeset(template({"Transform": "Expand"}, Source=TOPIC), changeset_name="one")
    changeset(QUEUE, tags={"a": "b"}, changeset_name="two")
    aws.calls.clear()
    assert [s["change_set_name"] for s in info("cfn_changeset_info", stack_name="app")["change_sets"]] == ["one", "two"]

    shown = info("cfn_changeset_info", stack_name="app", changeset_name="one", deny=["remove"])
    assert (shown["changed"], shown["plan"], actions(shown)) == (
        False,
        planned["plan"],
        {"Jobs": "remove", "Made": "add"},
    )
    assert shown["template"] == {"Resources": {"Made": queue()}}
    assert (len(shown["change_set"]["changes"]), writes(aws)) == (2, [])
    assert info("cfn_changeset_info", stack_name="app", changeset_name="none")["change_set"] is None
    assert info("cfn_changeset_info", stack_name="missing")["change_sets"] == []


def test_a_template_is_validated(aws, modules, info):
    body = QUEUE.replace("Outputs:", "  Role: {Type: AWS::IAM::Role}\nOutputs:")
    result = info("cfn_template_info", template_body=body)
    assert result["capabilities"] == ["CAPABILITY_IAM"]
    assert [(p["parameter_key"], p["parameter_type"], p["default_value"]) for p in result["parameters"]] == [
        ("Name", "String", "jobs"),
        ("Timeout", "Number", "30"),
    ]
    assert "At least one Resources" in modules.fail("cfn_template_info", aws.options | {"template_body": "a: b"})["msg"]
