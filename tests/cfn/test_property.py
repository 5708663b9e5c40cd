"""For random stacks and tasks, a real run does exactly what its check run planned."""

import json
import random

import pytest

from cfn.support import POLICY, STRICT_POLICY, actions, is_unchanged, queue, settings, template, writes

ROUNDS = 8
SCRATCH = {"CreateChangeSet", "DeleteChangeSet"}
PARAMETERS = {
    "Delay": {"Type": "String", "Default": "0"},
    "Password": {"Type": "String", "NoEcho": True, "Default": "none-yet"},
}


def random_options(draw, module, is_new):
    values = {"QueueName": ["a", "b"], "DelaySeconds": ["1", {"Ref": "Delay"}], "Login": [{"Ref": "Password"}]}
    resources = {
        name: queue(**{key: draw.choice(choices) for key, choices in values.items() if draw.random() < 0.6})
        for name in draw.sample("ABCD", draw.randint(1, 4))
    }
    choices = {
        "template_body": [template({"Parameters": PARAMETERS}, **resources)],
        "template_parameters": [{"Delay": "1"}, {"Delay": "2"}, {"Delay": {"use_previous_value": True}}],
        "tags": [{}, {"a": "1"}, {"a": "2", "b": "1"}],
        "notification_arns": [[], ["arn:aws:sns:us-east-1:123456789012:a"]],
        "role_arn": ["arn:aws:iam::123456789012:role/a", "arn:aws:iam::123456789012:role/b"],
    }
    if module == "stack":
        choices |= {"termination_protection": [True, False], "stack_policy_body": [POLICY, STRICT_POLICY]}
    options = {key: draw.choice(among) for key, among in choices.items() if draw.random() < 0.5}
    if is_new or not options:
        options["template_body"] = choices["template_body"][0]
    return options | ({"state": "executed"} if module == "changeset" else {})


def snapshot(cfn):
    """Returns the resources by name, and the settings by the first word of their paths in a plan."""
    if "app" not in cfn.live:
        return {}, {}
    stack, definition = cfn["app"], cfn["app"].definition
    held = {"Parameters": definition.parameters, "Tags": definition.tags, "NotificationARNs": definition.topics}
    held |= {
        "RoleARN": definition.role,
        "TerminationProtection": stack.protected,
        "StackPolicy": json.loads(stack.policy or "{}"),
    }
    return definition.resources, held


def differing(before, after):
    return {key for key in before.keys() | after.keys() if (before.get(key) or None) != (after.get(key) or None)}


@pytest.mark.parametrize("seed", range(6))
def test_the_writes_of_a_real_run_are_those_of_its_plan(aws, cfn, request, seed):
    draw = random.Random(seed)
    for _ in range(ROUNDS):
        module = draw.choice(["stack", "stack", "changeset"])
        task, options = request.getfixturevalue(module), random_options(draw, module, "app" not in cfn.live)
        before = snapshot(cfn)
        aws.calls.clear()
        planned = task(check=True, **options)
        assert (set(writes(aws)) - SCRATCH, snapshot(cfn), cfn.pending) == (set(), before, [])

        applied = task(**options, **draw.choice([{}, {"expect_plan": planned["plan"]["digest"]}]))
        after = snapshot(cfn)
        assert applied["changed"] == planned["changed"] == (before != after), options
        assert actions(applied) == actions(planned)
        assert actions(planned).keys() == differing(before[0], after[0]), options
        assert {path.partition(".")[0] for path in settings(planned)} == differing(before[1], after[1]), options
        assert ("warnings" in applied, cfn.pending) == (False, [])
        assert is_unchanged(task(**options))
