"""The tasks of one run share sessions and identities, each with those that have the same credentials."""

import re

from ecs.harness import container
from ecs.scripted import ScriptedEcs
from testbed.aws import SECRET_KEY


def test_each_role_is_assumed_once_with_each_key(ansible, aws):
    ScriptedEcs(aws)
    logins = [
        {"access_key": key, "assume_role": f"arn:aws:iam::{aws.account}:role/{role}"}
        for key in ("FIRSTKEY", "SECONDKEY")
        for role in ("reader", "writer")
    ]
    sessions, secrets = [], [SECRET_KEY]

    def assume(call, forward):
        reply = forward(call)
        issued = dict(re.findall(r"<(AccessKeyId|SecretAccessKey|SessionToken)>([^<]+)", reply.body.decode()))
        sessions.append(issued["AccessKeyId"])
        secrets.extend(issued.values())
        return reply

    aws.on("AssumeRole", assume)
    definition = aws.options | {"state": "present", "containers": [container()]}
    tasks = [
        {"gantry.deploy.ecs_taskdefinition": definition | login | {"family": f"web{number}"}}
        for number, login in enumerate(logins * 2)
    ]
    ansible.plan(tasks)
    for made in (aws.calls, sessions):
        made.clear()
    run = ansible.apply(tasks, "-vvvv")

    def signers(action):
        calls = (call for call in aws.calls if call.action == action)
        return [re.search(r"Credential=(\w+)", call.headers["authorization"])[1] for call in calls]

    assert signers("AssumeRole") == [login["access_key"] for login in logins]
    assert signers("GetCallerIdentity") == sessions
    assert signers("RegisterTaskDefinition") == sessions * 2
    assert [secret for secret in secrets if secret in run.output + str(run.results)] == []
