"""In a rescue, going back to what the plan found needs no approval of its own."""

import copy
import itertools

import pytest

from k8s.objects import METHODS, config_map, deployment, secret
from testbed.kube import next_second

OLD = [config_map(a="1"), secret(password="MARK-old"), deployment("web:1")]
NEW = [config_map(a="2"), secret(password="MARK-new"), deployment("web:2")]
KINDS = {"ConfigMap": "configmaps", "Secret": "secrets", "Deployment": "deployments"}
READ = "{{ found.results | map(attribute='resources') | flatten }}"
ABSENT = {"state": "absent"}
# The options of the task that makes the objects, of the one in the block and of the one in the rescue.
CASES = {
    "the old definition": [
        *(
            ({"definition": OLD} | how, {"definition": NEW} | how, {"definition": OLD} | how)
            for how in METHODS.values()
        ),
        ({"definition": OLD}, {"definition": OLD} | ABSENT, {"definition": OLD}),
    ],
    "what was read": [
        ({"definition": OLD}, {"definition": NEW} | block, {"definition": READ} | how)
        for block in ({}, ABSENT)
        for how in ({}, {"force": True})
    ],
    "nothing": [({"definition": []}, {"definition": NEW}, {"definition": NEW} | ABSENT)],
}


def content(space):
    return [live and (live.get("data"), live.get("spec")) for live in map(space.get, KINDS.values())]


@pytest.mark.slow
@pytest.mark.parametrize("cases", CASES.values(), ids=CASES)
@pytest.mark.parametrize("has_written", [True, False], ids=["after its write", "before its write"])
def test_a_rescue_restores(ansible, space, cases, has_written):
    def roll_out(call, forward):
        reply = forward(call)
        if "/deployments" in call.path and call.method != "GET" and "dryRun" not in call.path:
            numbered = {"metadata": {"annotations": {"deployment.kubernetes.io/revision": str(next(revisions))}}}
            path = call.path.partition("/deployments")[0] + "/deployments/web?fieldManager=kube-controller-manager"
            space.cluster.request("PATCH", path, numbered)
        return reply

    spaces, tasks, revisions = [], [], itertools.count(1)
    space.api.use(roll_out)
    for first, block, rescue in cases:
        spaces.append(own := copy.copy(space))
        own.name = space.cluster.new_namespace()
        own.run(**first)
        if rescue["definition"] == READ:
            search = {"kubeconfig": own.api.kubeconfig, "namespace": own.name, "name": "web", "kind": "{{ item }}"}
            tasks.append({"gantry.deploy.k8s_info": search, "loop": list(KINDS), "register": "found"})
        steps = [{"gantry.deploy.k8s": own.args(**block)}, {"ansible.builtin.command": "false"}]
        tasks.append(
            {"block": steps[:: 1 if has_written else -1], "rescue": [{"gantry.deploy.k8s": own.args(**rescue)}]}
        )
    before = list(map(content, spaces))
    ansible.plan(tasks)
    for own in spaces:  # What is read at apply is never quite what the plan read.
        own.edit("deployments", {"status": {"replicas": 1}}, "web/status")
    assert ansible.apply(tasks).results[-1]["changed"] == has_written
    assert list(map(content, spaces)) == before


@pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
def test_a_rescue_that_has_gone_back_leaves_an_undo_nothing_to_do(space, pipeline, method):
    old, new = ([objects[0], objects[2]] for objects in (OLD, NEW))
    space.run(old, **method)
    plan = pipeline.plan(tasks := [("k8s", space.args(new, **method))])
    next_second()
    assert pipeline.apply(plan, tasks, rescue=[("k8s", space.args(old, **method))])[-1]["changed"]
    space.api.calls.clear()
    assert (pipeline.undo(plan, tasks).error, space.writes()) == (None, [])
