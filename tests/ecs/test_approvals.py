"""An approved plan holds for one state of each resource, and for those that it wrote itself."""

import itertools
import json

import pytest

from ecs.harness import BREAKER, NETWORK, Harness, container
from ecs.scripted import NEVER
from testbed.aws import Aws, json_reply

STAMP = "gantry.deploy/plan"
SERVICE = "ecs_service"
CPU = {"name": "cpu", "metric": "cpu", "target_value": 60}
INSIGHTS = [{"name": "containerInsights", "value": "enabled"}]
PAUSES = {
    "strategy": "BLUE_GREEN",
    "lifecycleHooks": [{"targetType": "PAUSE", "lifecycleStages": ["POST_SCALE_UP", "BAKE_TIME"]}],
}


def scaled(high, **more):
    return {"min_capacity": 1, "max_capacity": high, **more}


def applied(ecs, *tasks):
    """Plans and applies the tasks, and checks that a rerun writes nothing."""
    plan = ecs.pipeline.plan(tasks)
    results = ecs.pipeline.apply(plan, tasks)
    assert all(result["changed"] for result in results)
    assert STAMP not in json.dumps(results)
    ecs.aws.calls.clear()
    assert not any(result["changed"] for result in ecs.pipeline.apply(plan, tasks))
    assert ecs.writes == []
    return plan, tasks


def rerun(ecs, plan, tasks):
    """Applies the plan as a playbook's run does, which tries it in check mode first."""
    checked = ecs.pipeline.attempt(plan, tasks, check=True)[-1]
    assert not checked.get("failed"), checked["msg"]
    ecs.pipeline.apply(plan, tasks)


def stop(ecs):
    live = ecs.service("web")
    ecs.call("StopServiceDeployment", serviceDeploymentArn=live["currentServiceDeployment"], stopType="ROLLBACK")
    ecs.advance(live)
    ecs.settle(live)


def recreate(ecs):
    ecs.call("DeleteService", service="web", force=True)
    ecs.settle(ecs.service("web"))
    ecs.steady()


@pytest.mark.parametrize(
    ("meanwhile", "message"),
    [
        (lambda ecs: ecs.deploy("hotfix"), "it is at web:3 in deployment"),
        (lambda ecs: ecs.call("UpdateService", service="web", forceNewDeployment=True), "it is at web:1 in deployment"),
        (lambda ecs: ecs.call("UpdateService", service="web", desiredCount=5), "desiredCount is now 5, and was 2"),
        (recreate, "deleted and created again"),
    ],
    ids=["hotfix", "forced", "scaled", "recreated"],
)
def test_a_write_while_the_plan_waits_is_not_overwritten(ecs, meanwhile, message):
    ecs.steady()
    tasks = [ecs.task(SERVICE, desired_count=0), ecs.task(SERVICE, task_definition="web:2", desired_count=2)]
    plan = ecs.pipeline.plan(tasks)
    meanwhile(ecs)
    assert message in ecs.pipeline.refusal(plan, tasks)


def test_a_removal_is_for_the_service_that_was_planned(ecs):
    ecs.steady()
    tasks = [ecs.task(SERVICE, state="absent", force_deletion=True)]
    plan = ecs.pipeline.plan(tasks)
    recreate(ecs)
    assert "deleted and created again" in ecs.pipeline.refusal(plan, tasks)


def update(**params):
    return lambda ecs: ecs.call("UpdateService", service="web", **params)


@pytest.mark.parametrize(
    ("args", "undo"),
    [
        ({"task_definition": "web:2"}, update(taskDefinition="web:1")),
        ({"task_definition": "web:2"}, stop),
        ({"desired_count": 4}, update(desiredCount=2)),
        ({"desired_count": 4, "task_definition": "web:1"}, update(taskDefinition="web:2")),
        ({"tags": {"a": "b"}}, lambda ecs: ecs.tags[ecs.service("web")["serviceArn"]].pop("a")),
        ({"autoscaling": scaled(4)}, lambda ecs: ecs.scaling.clear()),
        (
            {"task_definition": {"containers": [container(environment=[{"name": "KEY", "value": "a"}])]}},
            lambda ecs: ecs.deploy("web:1"),
        ),
    ],
    ids=["redeployed", "stopped", "count", "revision beside a count", "tag", "autoscaling", "rotated"],
)
def test_a_plan_that_somebody_has_undone_is_spent(ecs, args, undo):
    ecs.steady()
    ecs.steps = NEVER
    plan, tasks = applied(ecs, ecs.task(SERVICE, **args))
    undo(ecs)
    ecs.pipeline.refusal(plan, tasks)


def test_a_first_install_does_not_bring_back_a_deleted_service(ecs):
    plan, tasks = applied(ecs, ecs.task(SERVICE, task_definition="web:1"))
    ecs.call("DeleteService", service="web", force=True)
    ecs.pipeline.refusal(plan, tasks)


def test_a_plan_for_one_account_is_refused_in_another_at_the_same_url(ecs):
    tasks = [ecs.task("ecs_cluster")]
    plan = ecs.pipeline.plan(tasks)
    ecs.account = "999999999999"
    assert "no entry for cluster shop" in ecs.pipeline.refusal(plan, tasks)


def test_a_plan_that_knew_no_account_is_not_approved_for_any(ecs, moto_port):
    tasks = [ecs.task(SERVICE, cluster="shop", task_definition="later:1")]
    remove = ecs.aws.on("GetCallerIdentity", lambda *_: json_reply({}, 404))
    plan = ecs.pipeline.plan(tasks)
    remove()
    assert "account" not in plan.entries[0]["target"]
    with Aws(moto_port) as other:
        elsewhere = Harness(other, ecs.modules)
        tasks = [elsewhere.task(SERVICE, cluster="shop", task_definition="later:1")]
        assert "no entry for service shop/web" in elsewhere.pipeline.refusal(plan, tasks)


PLAYBOOKS = {
    "stop and deploy": [
        (SERVICE, {"desired_count": 0}),
        (
            SERVICE,
            {
                "images": {"web": "web:3"},
                "desired_count": 2,
                "tags": {"a": "b"},
                "autoscaling": scaled(4, policies=[CPU]),
            },
        ),
        (SERVICE, {"force_new_deployment": True}),
    ],
    "make again": [
        (SERVICE, {"state": "absent", "force_deletion": True}),
        (SERVICE, {"task_definition": "web:2", "force_new_deployment": True, "autoscaling": scaled(3, policies=[CPU])}),
        (SERVICE, {"enable_execute_command": True}),
    ],
    "the rest": [
        ("ecs_cluster", {"capacity_providers": ["FARGATE"]}),
        ("ecs_cluster", {"capacity_providers": ["FARGATE_SPOT"], "settings": INSIGHTS}),
        ("ecs_taskdefinition", {"family": "web", "containers": [container("web:3")]}),
        ("ecs_taskdefinition", {"family": "web", "containers": [container("web:3")], "force_create": True}),
        ("ecs_task", {}),
        ("ecs_task", {}),
    ],
}


def outcome(ecs):
    live = ecs.service("web")
    policies = [(target["MaxCapacity"], list(target["policies"])) for target in ecs.scaling.values()]
    return (
        ecs.running(),
        len(live["_history"]),
        len(ecs.definitions["web"]),
        len(ecs.tasks),
        policies,
        json.dumps(list(ecs.clusters)),
    )


@pytest.mark.parametrize("playbook", PLAYBOOKS)
@pytest.mark.slow
def test_a_rerun_finishes_an_apply_that_was_killed_after_any_write(modules, moto_port, playbook):
    outcomes = []
    for writes in itertools.count(1):
        with Aws(moto_port) as aws:
            ecs = Harness(aws, modules)
            ecs.steady()
            ecs.call("RegisterScalableTarget", ResourceId="service/default/web", MinCapacity=0, MaxCapacity=3)
            tasks = [ecs.task(module, **args) for module, args in PLAYBOOKS[playbook]]
            plan = ecs.pipeline.plan(tasks)
            with ecs.cut_off(writes) as refused:
                ecs.pipeline.attempt(plan, tasks)
            aws.calls.clear()
            rerun(ecs, plan, tasks)
            outcomes.append(outcome(ecs))
            if not refused:
                assert ecs.writes == []
                break
    assert outcomes == outcomes[-1:] * writes
    assert writes > len(tasks) - 1


@pytest.mark.parametrize(
    "meanwhile", [lambda ecs: ecs.deploy("hotfix"), update(desiredCount=5)], ids=["hotfix", "scaled"]
)
@pytest.mark.parametrize("writes", [2, 3, 4])
def test_a_half_done_apply_is_not_finished_over_somebody_elses_write(ecs, meanwhile, writes):
    ecs.steady()
    tasks = [ecs.task(SERVICE, desired_count=0), ecs.task(SERVICE, task_definition="web:2", desired_count=2)]
    plan = ecs.pipeline.plan(tasks)
    with ecs.cut_off(writes):
        ecs.pipeline.attempt(plan, tasks)
    meanwhile(ecs)
    ecs.pipeline.refusal(plan, tasks)


def test_a_rollback_is_seen_though_the_task_was_killed_before_its_second_tag(ecs):
    ecs.steady()
    tasks = [ecs.task(SERVICE, task_definition="web:2")]
    plan = ecs.pipeline.plan(tasks)
    with ecs.cut_off(2):
        ecs.pipeline.attempt(plan, tasks)
    stop(ecs)
    ecs.pipeline.refusal(plan, tasks)


@pytest.mark.parametrize(
    ("configuration", "how"),
    [
        (BREAKER, {"wait": True}),
        (BREAKER, {"rollback_on_failure": True}),
        ({}, {"rollback_on_failure": True, "wait_timeout": 0.3}),
        (PAUSES, {"rollback_on_failure": True, "wait_timeout": 0.3}),
    ],
    ids=["breaker", "breaker and task", "task", "task, through ECS"],
)
def test_an_attempt_that_rolled_itself_back_may_be_made_again(ecs, configuration, how):
    live = ecs.steady(deploymentConfiguration=configuration)
    tasks = [ecs.task(SERVICE, task_definition="web:2", desired_count=3, **how), ecs.task(SERVICE, tags={"a": "b"})]
    plan = ecs.pipeline.plan(tasks)
    for _ in "12":
        ecs.exit_codes["web:2"] = 1
        assert ecs.pipeline.attempt(plan, tasks)[0]["changed"]
        ecs.settle(live)
        assert ecs.running()[0] == "web:1"
    ecs.exit_codes.clear()
    rerun(ecs, plan, [(module, args | {"wait_timeout": 60}) for module, args in tasks])
    assert ecs.running() == ("web:2", 3)


def test_a_finished_apply_that_the_breaker_rolled_back_later_is_spent_by_its_receipt(ecs):
    live = ecs.steady(deploymentConfiguration=BREAKER)
    tasks = [ecs.task(SERVICE, task_definition="web:2", desired_count=3), ecs.task(SERVICE, tags={"a": "b"})]
    plan = ecs.pipeline.plan(tasks)
    ecs.exit_codes["web:2"] = 1
    ecs.pipeline.apply(plan, tasks)
    ecs.settle(live)
    ecs.exit_codes.clear()
    ecs.pipeline.refusal(plan, tasks)
    plan.lose_receipt()
    rerun(ecs, plan, tasks)
    assert ecs.running() == ("web:2", 3)


def test_the_check_before_a_second_attempt_passes_the_tasks_that_follow_it(ecs):
    ecs.steady(deploymentConfiguration=BREAKER)
    tasks = [ecs.task(SERVICE, images={"web": "web:3"}, wait=True), ecs.task(SERVICE, desired_count=3)]
    plan = ecs.pipeline.plan(tasks)
    ecs.exit_codes["web:3"] = 1
    ecs.pipeline.attempt(plan, tasks)
    ecs.exit_codes.clear()
    rerun(ecs, plan, tasks)
    assert ecs.running() == ("web:3", 3)


def test_a_person_who_stops_the_deployment_during_the_wait_spends_the_plan(ecs):
    ecs.steady()
    tasks = [ecs.task(SERVICE, task_definition="web:2", desired_count=3, rollback_on_failure=True)]
    plan = ecs.pipeline.plan(tasks)

    def stop_it_soon():
        ecs.aws.calls.clear()
        ecs.at_read(2, lambda: stop(ecs))

    assert ecs.pipeline.attempt(plan, tasks, after_preflight=stop_it_soon)[0]["rolled_back"]
    ecs.pipeline.refusal(plan, tasks)


@pytest.mark.parametrize("wait", [True, False], ids=["finished", "under way"])
@pytest.mark.parametrize(
    ("module", "args", "is_approved"),
    [
        ("ecs_deployment", {"operation": "rollback"}, True),
        (SERVICE, {"task_definition": "web:1"}, True),
        (SERVICE, {"task_definition": "web:2"}, False),
        (SERVICE, {"task_definition": "web:1", "desired_count": 9}, False),
    ],
)
def test_a_rescue_may_go_back_to_the_pinned_revision_and_do_nothing_else(ecs, wait, module, args, is_approved):
    live = ecs.steady()
    ecs.steps = 0 if wait else 3
    tasks = [ecs.task(SERVICE, desired_count=3), ecs.task(SERVICE, images={"web": "web:3"}, wait=wait)]
    plan = ecs.pipeline.plan(tasks)
    rescue = ecs.pipeline.attempt(plan, tasks, rescue=[ecs.task(module, **args)])[-1]
    assert (rescue["changed"], "failed" not in rescue) == (is_approved, is_approved)
    assert ecs.running() == ("web:1" if is_approved else "web:3", 3)
    ecs.settle(live)
    rerun(ecs, plan, tasks)
    assert ecs.running() == ("web:3", 3)


def test_a_rescue_does_not_roll_back_a_hotfix(ecs):
    ecs.steady()
    plan, _ = applied(ecs, ecs.task(SERVICE, task_definition="web:2"))
    ecs.deploy("hotfix")
    ecs.pipeline.refusal(plan, [ecs.task(SERVICE, task_definition="web:1")])


@pytest.mark.parametrize(
    ("args", "effect"),
    [({"images": {"web": "ours"}}, "displaced"), ({"desired_count": 3}, "changed the service under")],
)
def test_the_apply_that_displaces_another_deployment_fails_and_is_spent(ecs, args, effect):
    def get_ahead(call, forward):
        ecs.call("UpdateService", service="web", taskDefinition="web:2")
        return forward(call)

    ecs.steady()
    tasks = [ecs.task(SERVICE, rollback_on_failure=True, **args), ecs.task(SERVICE, tags={"a": "b"})]
    plan = ecs.pipeline.plan(tasks)
    ecs.aws.on("UpdateService", get_ahead)
    (result,) = ecs.pipeline.attempt(plan, tasks)
    assert (f"this task {effect} deployment ecs-svc/" in result["msg"], "of web:2" in result["msg"]) == (True, True)
    assert ecs.writes.count("UpdateService") == 1
    ecs.pipeline.refusal(plan, tasks)


def test_pacing_order_and_the_autoscalers_count_are_no_part_of_a_plan(ecs):
    live = ecs.steady()
    args = {"task_definition": "web:2", "autoscaling": scaled(4)}
    plan = ecs.pipeline.plan([ecs.task(SERVICE, network_configuration=NETWORK, wait_timeout=60, **args)])
    live["desiredCount"] = 7
    network = NETWORK | {"subnets": NETWORK["subnets"][::-1]}
    ecs.pipeline.apply(plan, [ecs.task(SERVICE, network_configuration=network, wait=True, wait_timeout="1h", **args)])
    assert ecs.running() == ("web:2", 4)


def test_a_read_from_before_the_plans_own_write_is_no_reason_to_refuse(ecs):
    ecs.steady()
    ecs.lag = 2
    tasks = [ecs.task(SERVICE, task_definition="web:2"), ecs.task(SERVICE, desired_count=3)]
    ecs.pipeline.apply(ecs.pipeline.plan(tasks), tasks)
    assert ecs.running() == ("web:2", 3)


def test_a_service_that_cannot_be_tagged_is_not_written(ecs):
    ecs.steady()
    tasks = [ecs.task(SERVICE, desired_count=0)]
    plan = ecs.pipeline.plan(tasks)
    ecs.aws.on("TagResource", ecs.aws.denied)
    (result,) = ecs.pipeline.attempt(plan, tasks)
    assert (STAMP in result["msg"], "ecs:TagResource" in result["msg"], result["changed"]) == (True, True, False)


def test_one_approval_continues_one_pause(ecs):
    live = ecs.steady(deploymentConfiguration=PAUSES)
    applied(
        ecs, ecs.task(SERVICE, task_definition="web:2", wait=True), ecs.task("ecs_deployment", operation="continue")
    )
    assert live["_history"][0]["lifecycleStage"] == "BAKE_TIME"


def test_a_cluster_setting_that_was_put_back_is_not_written_again(ecs):
    plan, tasks = applied(ecs, ecs.task("ecs_cluster", name="default", settings=INSIGHTS))
    ecs.call("UpdateCluster", settings=[{"name": "containerInsights", "value": "disabled"}])
    assert "changed since the plan was applied" in ecs.pipeline.refusal(plan, tasks)


@pytest.mark.parametrize(
    "undo",
    [lambda ecs: ecs.deploy("web:2"), lambda ecs: ecs.call("DeregisterTaskDefinition", taskDefinition="web:3")],
    ids=["copied with its tags", "deregistered"],
)
def test_a_revision_that_was_taken_back_is_not_registered_again(ecs, undo):
    ecs.steady()
    plan, tasks = applied(ecs, ecs.task("ecs_taskdefinition", family="web", containers=[container("web:3")]))
    undo(ecs)
    assert "the plan is for web:2" in ecs.pipeline.refusal(plan, tasks)


def test_a_forced_revision_is_registered_once_whatever_its_number(ecs):
    ecs.steady()
    ecs.call("DeregisterTaskDefinition", taskDefinition="web:2")
    forced = {"family": "web", "containers": [container()], "force_create": True}
    applied(ecs, ecs.task("ecs_taskdefinition", **forced))
    applied(ecs, ecs.task(SERVICE, task_definition=forced))


def test_a_task_is_run_again_only_if_it_failed(ecs):
    tasks = [ecs.task("ecs_task", fail_on_nonzero_exit=True)]
    plan = ecs.pipeline.plan(tasks)
    ecs.exit_codes["web:1"] = 1
    assert "exited with 1" in ecs.pipeline.attempt(plan, tasks)[0]["msg"]
    ecs.exit_codes.clear()
    (first,), (again,) = ecs.pipeline.apply(plan, tasks), ecs.pipeline.apply(plan, tasks)
    assert (first["changed"], again["changed"], len(ecs.tasks)) == (True, False, 2)
    assert again["stopped_tasks"] == first["stopped_tasks"]
