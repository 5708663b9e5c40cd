"""The example that deploys twenty services at once."""

import collections
import threading

import pytest

from ecs.fleet import FLAGS, NAMES, PLAYBOOK, make_fleet
from ecs.scripted import ScriptedEcs


@pytest.mark.slow
def test_all_deploy_at_once_under_one_plan_though_every_call_is_throttled(ansible, aws):
    ecs = ScriptedEcs(aws)
    make_fleet(ecs)
    ansible.env |= aws.env
    ansible.plan(PLAYBOOK, *FLAGS)
    assert "service-20:2" in (ansible.folder / "plan.md").read_text()

    together, seen = threading.Barrier(len(NAMES), timeout=120), collections.Counter()

    def meet(call, forward):
        together.wait()
        return forward(call)

    def throttle_every_other(call, forward):
        seen[call.action, call.body] += 1
        return aws.throttled(call) if seen[call.action, call.body] % 2 else forward(call)

    aws.on("UpdateService", meet)
    aws.use(throttle_every_other)
    ecs.steps = 1
    assert [result["changed"] for result in ansible.apply(PLAYBOOK, *FLAGS).results] == [True] * 20
    for name in NAMES:
        (deployment,) = ecs.service(name, "shop")["deployments"]
        assert (deployment["rolloutState"], len(ecs.definitions[name])) == ("COMPLETED", 2)
        assert ecs.definition(deployment["taskDefinition"])["containerDefinitions"][0]["image"].endswith(f"{name}:2")
