"""What a playbook's plan says is at stake in a stack."""

import json

import pytest

from cfn.support import TOPIC, template

BUCKET = {"Type": "AWS::S3::Bucket"}
STORES = template(News=TOPIC, Scratch=BUCKET, Archive=BUCKET | {"DeletionPolicy": "Retain"})


def lost(plan):
    dangers = json.loads(plan.path.read_text())["dangers"]
    return [(danger["names"], danger["reason"], danger.get("detail")) for danger in dangers if danger["risk"] == "data"]


@pytest.mark.parametrize("change", [{"template_body": template(News=TOPIC)}, {"state": "absent"}])
def test_a_retained_bucket_is_no_loss(cfn, aws, modules, pipeline, change):
    stack = {"stack_name": "app", **aws.options}
    modules.run("cfn_stack", stack | {"template_body": STORES})
    plan = pipeline.plan([("cfn_stack", stack | change)])
    assert lost(plan) == [(["Scratch"], "its data is lost", None)]
    assert "`Bucket Archive` (`retained: it only leaves the stack`)" in plan.path.with_suffix(".md").read_text()
    pipeline.apply(plan, [("cfn_stack", stack | change)])


def test_a_shorter_retention_is_a_loss(cfn, aws, modules, pipeline):
    def keeping(days):
        logs = {"Type": "AWS::Logs::LogGroup", "Properties": {"RetentionInDays": days}}
        return "cfn_stack", {"stack_name": "app", "template_body": template(Logs=logs), **aws.options}

    modules.run(*keeping(3653))
    ((names, _, detail),) = lost(pipeline.plan([keeping(1)]))
    assert (names, detail.replace('"', "")) == (["Logs"], "RetentionInDays: 3653 → 1")
