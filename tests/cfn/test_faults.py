"""The fault sweep, and two runs at once."""

import contextlib

import pytest

from cfn.scripted import ScriptedCloudFormation
from cfn.support import POLICY, QUEUE, Tasks
from testbed.aws import Aws
from testbed.faults import Trial

WANTED = {"template_body": QUEUE, "template_parameters": {"Timeout": 60}}
EXECUTED = {"state": "executed"}


def nothing(cfn, stack, changeset):
    pass


def deployed(cfn, stack, changeset):
    stack(QUEUE)


def rolled_back(cfn, stack, changeset):
    stack(QUEUE)
    cfn["app"].status = "ROLLBACK_COMPLETE"


def stuck(cfn, stack, changeset):
    stack(QUEUE)
    cfn["app"].status = "UPDATE_ROLLBACK_FAILED"


def planned(cfn, stack, changeset):
    changeset(changeset_name="release", **WANTED)


def is_deployed(cfn):
    assert list(cfn.live.values()) in (["CREATE_COMPLETE"], ["UPDATE_COMPLETE"])
    assert (cfn["app"].definition.outputs, cfn.pending) == ({"Timeout": "60"}, [])
    assert [event["ResourceStatus"] for event in cfn["app"].events].count("UPDATE_COMPLETE_CLEANUP_IN_PROGRESS") <= 1


def is_protected(cfn):
    is_deployed(cfn)
    assert cfn["app"].protected
    assert cfn["app"].policy


def is_planned(cfn):
    assert len(cfn.live) == 1
    assert [(s.execution, s.definition.outputs) for s in cfn.pending] == [("AVAILABLE", {"Timeout": "60"})]


def is_gone(cfn):
    assert (cfn.live, cfn.pending) == ({}, [])


SAFEGUARDS = {"termination_protection": True, "stack_policy_body": POLICY}
OPERATIONS = {
    "stack create": (nothing, "cfn_stack", WANTED, is_deployed),
    "stack update": (deployed, "cfn_stack", WANTED | SAFEGUARDS, is_protected),
    "stack guarded update": (deployed, "cfn_stack", WANTED | SAFEGUARDS | {"deny": ["remove"]}, is_protected),
    "recover and create": (rolled_back, "cfn_stack", WANTED | {"recover": True}, is_deployed),
    "recover and update": (stuck, "cfn_stack", WANTED | {"recover": True, "deny": ["replace"]}, is_deployed),
    "stack delete": (deployed, "cfn_stack", {"state": "absent"}, is_gone),
    "set for a new stack": (nothing, "cfn_changeset", WANTED, is_planned),
    "set for an update": (deployed, "cfn_changeset", WANTED, is_planned),
    "plan and create": (nothing, "cfn_changeset", WANTED | EXECUTED, is_deployed),
    "plan and update": (deployed, "cfn_changeset", WANTED | EXECUTED, is_deployed),
    "execute by name": (planned, "cfn_changeset", EXECUTED | {"changeset_name": "release"}, is_deployed),
    "set delete": (planned, "cfn_changeset", {"state": "absent", "changeset_name": "release"}, is_gone),
}


@pytest.mark.faults
@pytest.mark.parametrize("operation", OPERATIONS)
def test_sweep(moto_port, modules, sweep, operation):
    prepare, module, options, verify = OPERATIONS[operation]

    @contextlib.contextmanager
    def arrange():
        with Aws(moto_port) as aws:
            cfn = ScriptedCloudFormation(aws)
            prepare(cfn, Tasks(modules, aws, "cfn_stack"), Tasks(modules, aws, "cfn_changeset"))

            def snapshot():
                stacks = [(s.status, s.protected, s.policy) for s in cfn.stacks if s.name in cfn.live]
                return stacks, [s.id for s in cfn.pending]

            args = aws.options | options | {"stack_name": "app", "aws_config": {"read_timeout": 0.5}}
            yield Trial(aws, module, args, lambda: verify(cfn), snapshot)

    sweep(arrange)


@pytest.mark.parametrize("operation", OPERATIONS)
def test_runs_at_once_do_the_work_once(aws, cfn, modules, stack, changeset, operation):
    prepare, module, options, verify = OPERATIONS[operation]
    prepare(cfn, stack, changeset)
    cfn.stepwise = True
    task = Tasks(modules, aws, module)
    results = [modules.finish(process) for process in [task.start(**options) for _ in range(3)]]
    assert [result["msg"] for result in results if result.get("failed")] == []
    assert any(result["changed"] for result in results)
    verify(cfn)


def test_a_set_that_another_run_executes_between_two_reads(aws, cfn, stack, changeset):
    def execute_first(call, forward):
        changeset(**options)
        return forward(call)

    prepare, _, options, verify = OPERATIONS["execute by name"]
    prepare(cfn, stack, changeset)
    aws.on("DescribeChangeSet", execute_first, times=1)
    assert not changeset(**options)["changed"]
    verify(cfn)


def test_runs_at_once_with_other_inputs_take_turns(cfn, modules, stack):
    stack(QUEUE)
    cfn.stepwise = True
    guards = {1: {}, 2: {"deny": ["remove"]}, 3: {"deny": ["remove"]}}
    processes = {n: stack.start(QUEUE, template_parameters={"Timeout": n}, **guard) for n, guard in guards.items()}
    assert [modules.finish(process)["output"] for process in processes.values()] == ["Stack UPDATE complete"] * 3
    assert (cfn["app"].status, cfn.pending) == ("UPDATE_COMPLETE", [])
