"""Templates and policies as people save them."""

import json

import pytest

from cfn.support import QUEUE, fields, is_unchanged

pytestmark = pytest.mark.usefixtures("cfn")

ACCENTED = QUEUE + "Description: File d'attente à Zürich\n"
SAVED = {
    "bom": ACCENTED.encode("utf-8-sig"),
    "crlf": ACCENTED.replace("\n", "\r\n").encode(),
    "utf-16": ACCENTED.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a mark": ACCENTED.encode("utf-16-be"),
    "marked up": f"---\n# A comment\n{ACCENTED}...\n".encode(),
}


def test_however_it_is_saved_it_is_the_same_template(stack, tmp_path):
    stack(ACCENTED)
    for name, content in SAVED.items():
        (tmp_path / f"my {name}.yml").write_bytes(content)
        assert is_unchanged(stack(template=f"my {name}.yml")), name


def test_aliases_are_written_out_since_cloudformation_refuses_them(cfn, stack):
    body = """\
Resources:
  A: &queue
    Type: AWS::SQS::Queue
    Properties: &shared {DelaySeconds: 1, Version: 1.10, QueueName: !Ref AWS::StackName}
  B:
    <<: *queue
    Properties: {<<: *shared, DelaySeconds: 2}
"""
    stack(body)
    assert cfn["app"].definition.resources["B"] == {
        "Type": "AWS::SQS::Queue",
        "Properties": {"DelaySeconds": "2", "Version": "1.10", "QueueName": "app"},
    }
    assert is_unchanged(stack(body))


def test_scalars_keep_their_meaning(cfn, stack):
    values = {"Account": "012345678901", "Date": "2010-09-09", "Version": "1.10", "Big": "9223372036854775807"}
    body = "Resources:\n  A:\n    Type: Custom::A\n    Properties:\n" + "".join(
        f"      {k}: {v}\n" for k, v in values.items()
    )
    result = stack(body)
    assert cfn["app"].definition.body == body
    assert {path: str(after) for path, (_, after) in fields(result, "A").items()} == {
        f"Properties.{name}": value for name, value in values.items()
    }
    assert "line 5: quote this account ID" in result["warnings"][0]
    assert fields(stack(body.replace("1.10", "1.1")), "A") == {"Properties.Version": ("1.10", 1.1)}


def test_a_mapping_keeps_its_digits_and_characters(cfn, stack):
    body = {"Resources": {"A": {"Type": "Custom::A", "Properties": {"Big": 2**63 - 1, "Text": "<é&>"}}}}
    stack(body)
    assert json.loads(cfn["app"].definition.body) == body


BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12))
REFUSED = {
    "latin-1": (ACCENTED.encode("latin-1"), "line 14: not UTF-8"),
    "two documents": (b"Resources: {}\n---\nResources: {}\n", "line 2: a second YAML document"),
    "unrendered": (b"Resources:\n  A: {{ name }}\n", "line 2: a key must be text"),
    "empty": (b"", "is not a template"),
    "alias bomb": (BOMB.encode(), "with its aliases written out"),
    "deep": (b"a: " + b"[" * 200 + b"]" * 200, "nested more than 100 levels"),
    "huge": (b"#" * (3 << 20), "larger than"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_bad_template_is_refused_with_file_and_cause(aws, stack, tmp_path, case):
    content, cause = REFUSED[case]
    (tmp_path / "app.yml").write_bytes(content)
    message = stack.fail(template="app.yml")["msg"]
    assert ("app.yml" in message, cause in message, aws.calls) == (True, True, []), message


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


def test_a_bad_policy_is_refused_with_file_and_line(stack, tmp_path):
    (tmp_path / "policy.json").write_text('{\n"Statement": [],\n}')
    assert "policy.json, line 3: not valid JSON" in stack.fail(QUEUE, stack_policy="policy.json")["msg"]
    assert "limit of 16384 bytes" in stack.fail(QUEUE, stack_policy_body={"Statement": ["x" * 17000]})["msg"]
