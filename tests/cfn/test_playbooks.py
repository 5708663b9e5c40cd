"""Through the real Ansible: the same tasks as the peer, the examples, and the guide."""

import json
import re
import shutil

import pytest
import yaml

from cfn.scripted import ScriptedCloudFormation
from cfn.support import POLICY, QUEUE, TOPIC, template
from testbed.aws import Aws
from testbed.processes import ROOT

GUIDE = ROOT / "examples/cfn_plan_approve_apply.yml"
BROKEN = template(Broken=TOPIC)
PROPOSAL = {"template_body": QUEUE, "create_changeset": True, "changeset_name": "next"}

# The module, its options, and whether it runs in check mode.
STEPS = {
    "check a new stack": ("cloudformation", {"template_body": QUEUE}, True),
    "create": ("cloudformation", {"template_body": QUEUE, "tags": {"Team": 1}, "stack_policy_body": POLICY}, False),
    "no change": ("cloudformation", {"template_body": QUEUE}, False),
    "check no change": ("cloudformation", {"template_body": QUEUE}, True),
    "empty change set": ("cloudformation", PROPOSAL, False),
    "check an update": ("cloudformation", {"template_body": QUEUE, "template_parameters": {"Name": True}}, True),
    "update": ("cloudformation", {"template_parameters": {"Name": True}}, False),
    "failed update": ("cloudformation", {"template_body": BROKEN}, False),
    "change set": ("cloudformation", PROPOSAL, False),
    "same change set": ("cloudformation", PROPOSAL, False),
    "info": ("cloudformation_info", {"all_facts": True}, False),
    "check a delete": ("cloudformation", {"state": "absent"}, True),
    "delete": ("cloudformation", {"state": "absent"}, False),
    "no stack": ("cloudformation", {"state": "absent"}, False),
    "failed create": ("cloudformation", {"template_body": BROKEN, "on_create_failure": "DELETE"}, False),
}
# The peer returns the stack's whole history for a change set, and finds no events for a delete.
DELIBERATE = {"change set": {"events", "log"}, "delete": {"events", "log"}}
NOT_RESULTS = {"invocation", "warnings", "deprecations", "exception", "failed", "msg"}


def run_steps(ansible, moto_port, collection):
    with Aws(moto_port) as aws:
        ScriptedCloudFormation(aws).failures["Broken"] = "It is broken"
        tasks = [
            {"name": name, f"{collection}.{module}": {"stack_name": "app", **aws.options, **options}}
            | {"check_mode": check, "ignore_errors": True}
            for name, (module, options, check) in STEPS.items()
        ]
        text = json.dumps(ansible.play(tasks).results).replace(aws.account, "ACCOUNT")
    text = re.sub(r"\d{4}-\d\d-\d\dT[\d:.]+\+00:00", "TIME", text)
    text = re.sub(r"gantry-[a-z0-9]{26}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "ID", text)
    return {result["_task"]: result for result in json.loads(text)}


@pytest.mark.ansible("main")
@pytest.mark.slow
def test_the_peer_returns_nothing_that_is_not_returned_here(ansible, moto_port):
    ansible.add_peers()
    theirs, ours = (run_steps(ansible, moto_port, collection) for collection in ("amazon.aws", "gantry.deploy"))
    for results in (theirs, ours):
        (change_set,) = results["info"]["cloudformation"]["app"]["stack_change_sets"]
        del change_set["description"]  # Our mark.
    for name, (_, _, check) in STEPS.items():
        skipped = (NOT_RESULTS - {"msg"} if check else NOT_RESULTS) | DELIBERATE.get(name, set())
        expected = {key: value for key, value in theirs[name].items() if key not in skipped and key[0] != "_"}
        assert {key: ours[name].get(key, "missing") for key in expected} == expected, name
        assert ours[name].get("failed", False) == theirs[name].get("failed", False), name


def test_the_examples_run(ansible, aws, cfn):
    shutil.copytree(ROOT / "examples/stacks", ansible.folder / "stacks")
    ansible.env |= aws.env
    order = [
        "cfn_stack",
        "cfn_template_info",
        "cfn_output_info",
        "cfn_stack_info",
        "cfn_changeset_info",
        "cfn_changeset",
    ]
    files = [ROOT / f"modules/cfn_changeset/examples/{module}.yml" for module in order]
    ansible.play([task for file in files for task in yaml.safe_load(file.read_text())])
    assert [stack.status for stack in cfn.stacks] == ["DELETE_COMPLETE", "UPDATE_COMPLETE"]
    assert cfn["jobs"].definition.parameters == {"VisibilityTimeout": "120"}


@pytest.mark.ansible("oldest", "newest")
def test_the_guide_plans_approves_and_applies(ansible, aws, cfn):
    ansible.env |= aws.env
    unanswered = ansible.run("ansible-playbook", GUIDE)
    assert "+ add AWS::SQS::Queue Jobs" in unanswered.stdout
    assert cfn.live == {}

    ansible.run("ansible-playbook", GUIDE, "-e", "answer=yes")
    assert cfn["workers"].definition.parameters == {"QueueUrl": cfn["jobs"].physical_id("Jobs")}
    assert "changed=0" in ansible.run("ansible-playbook", GUIDE).stdout


def test_the_guide_quotes_the_examples():
    quoted = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/cloudformation.md").read_text(), re.DOTALL)
    tasks = [task for path in ROOT.glob("examples/cfn_*.yml") for task in yaml.safe_load(path.read_text())[0]["tasks"]]
    assert quoted
    assert [task for block in quoted for task in yaml.safe_load(block) if task not in tasks] == []
