"""Holds docs/permissions.md to the calls that the modules make."""

import re

import pytest

from cfn.scripted import ScriptedCloudFormation
from cfn.support import QUEUE, Tasks
from ecs.harness import Harness, container
from testbed.processes import ROOT

PAGE = (ROOT / "docs/permissions.md").read_text()
# The SDK's packages that IAM names otherwise, and the calls that need the permission of another.
PREFIXES = {
    "applicationautoscaling": "application-autoscaling",
    "cloudwatchlogs": "logs",
    "elasticloadbalancingv2": "elasticloadbalancing",
}
ALLOWED_BY = {"s3:HeadObject": "s3:GetObject"}
# What AWS asks of a caller for work that it does on that caller's behalf.
IMPLIED = {
    "iam:PassRole",
    "sts:AssumeRole",
    "kms:GenerateDataKey",
    "kms:Decrypt",
    "cloudformation:DetectStackResourceDrift",
    "cloudformation:BatchDescribeTypeConfigurations",
}


def called(*folders):
    """Returns the IAM action of each call whose input the Go source in those folders names."""
    actions = set()
    for path in (path for folder in folders for path in (ROOT / "modules").glob(f"{folder}/**/*.go")):
        source = "" if path.name.endswith("_test.go") else path.read_text()
        for alias, package in re.findall(r'(\w*) ?"github.com/aws/aws-sdk-go-v2/service/(\w+)"', source):
            operations = re.findall(rf"\b{alias or package}\.([A-Z]\w+)Input\b", source)
            actions |= {f"{PREFIXES.get(package, package)}:{operation}" for operation in operations}
    return {ALLOWED_BY.get(action, action) for action in actions}


def named(text, prefix):
    return {
        f"{service or prefix}:{operation}"
        for service, operation in re.findall(r"`(?:([a-z0-9-]+):)?([A-Z][a-z]+(?:[A-Z][a-z]*)+|Decrypt)`", text)
    }


def section(title):
    return PAGE.partition(f"## IAM for {title}\n")[2].partition("\n## ")[0]


@pytest.mark.parametrize(
    ("title", "prefix", "folders"),
    [("ECS", "ecs", ["ecs_service", "internal/ecs"]), ("CloudFormation", "cloudformation", ["internal/cfn"])],
)
def test_the_page_names_each_call_and_no_other(title, prefix, folders):
    on_page = named(section(title), prefix)
    assert called(*folders) - on_page == set()
    assert on_page - called("internal") - IMPLIED == set()


def allow_only(aws, title, prefix, *rows):
    """Has the proxy deny all but the rows that begin with those words, as IAM would. Returns the denied actions."""
    lines = section(title).splitlines()
    allowed = {"sts:GetCallerIdentity"}
    for row in rows:
        allowed |= named(next(line for line in lines if line.startswith(f"| {row} |")), prefix)
    denied = []

    def iam(call, forward):
        service = re.search(r"/([\w-]+)/aws4_request", call.headers["authorization"])[1]
        needed = {f"{service}:{call.action}"} | ({"ecs:TagResource"} if call.params.get("tags") else set())
        denied.extend(needed - allowed)
        return aws.denied(call) if needed - allowed else forward(call)

    aws.use(iam)
    return denied


def test_the_rows_for_images_are_enough_for_a_tagged_revision(aws, modules):
    ecs = Harness(aws, modules)
    tags = [{"key": "team", "value": "shop"}]
    ecs.call("RegisterTaskDefinition", family="web", containerDefinitions=[container()], tags=tags)
    ecs.steady(taskDefinition="web:3")
    denied = allow_only(aws, "ECS", "ecs", "`ecs_service`", "`images`")
    assert ecs.run("ecs_service", {"images": {"web": "web:9"}, "wait": True})["changed"]
    assert (ecs.sent("RegisterTaskDefinition")["tags"], denied) == (tags, [])


def test_the_rows_for_drift_are_enough_to_repair_it(aws, modules):
    cfn, stack = ScriptedCloudFormation(aws), Tasks(modules, aws, "cfn_stack")
    denied = allow_only(aws, "CloudFormation", "cloudformation", "`cfn_stack`", "A change set", "`drift`")
    stack(QUEUE)
    cfn["app"].edits = {"Jobs": {"VisibilityTimeout": "99"}}
    assert (stack(QUEUE, drift="repair")["changed"], cfn["app"].edits, denied) == (True, {}, [])
