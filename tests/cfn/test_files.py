"""Templates that reach CloudFormation as they were written."""

import json

import pytest

from cfn.support import is_unchanged

pytestmark = pytest.mark.usefixtures("cfn")


def test_a_mapping_keeps_its_digits_and_characters(cfn, stack):
    body = {"Resources": {"A": {"Type": "Custom::A", "Properties": {"Big": 2**63 - 1, "Text": "<é&>"}}}}
    stack(body)
    assert json.loads(cfn["app"].definition.body) == body


@pytest.mark.parametrize("check", [True, False])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("Resources:\n\tA: 1\n", "app.yml, line 2: found character that cannot start any token"),
        ('{\n"Resources": {\n"A": 1 "B": 2}}', "app.yml, line 3: not valid JSON"),
    ],
)
def test_what_cloudformation_cannot_read_either_is_refused_with_file_and_line(
    cfn, stack, tmp_path, content, cause, check
):
    (tmp_path / "app.yml").write_text(content)
    message = stack.fail(template="app.yml", check=check)["msg"]
    assert ("not well-formed" in message, cause in message, cfn.stacks) == (True, True, [])


def test_what_only_cloudformation_can_read_is_sent_as_it_is(cfn, stack):
    body = r'{"Description": "in\/out", "Resources": {"News": {"Type": "AWS::SNS::Topic"},}}'
    assert stack(body, check=True)["changed"]
    stack(body)
    assert cfn["app"].definition.body == body
    assert is_unchanged(stack(body))
    assert is_unchanged(stack(body, check=True))
