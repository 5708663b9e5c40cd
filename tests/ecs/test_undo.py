"""An undo takes services, clusters and task definitions back to what the plan found."""

import contextlib
import copy
import itertools
import json

import pytest

from ecs.harness import BREAKER, NETWORK, Harness, container
from ecs.scripted import NEVER
from ecs.scripted.account import without
from ecs.test_service import SETTINGS
from testbed.aws import Aws
from testbed.faults import UndoTrial

STAMP = "gantry.deploy/plan"
SERVICE, CLUSTER, DEFINITION = "ecs_service", "ecs_cluster", "ecs_taskdefinition"
TARGET = "service/default/web"
CPU = {"name": "cpu", "metric": "cpu", "target_value": 60}
MEMORY = {"name": "memory", "metric": "memory", "target_value": 70}
INSIGHTS = [{"name": "containerInsights", "value": "enabled"}]
PAUSES = {"strategy": "BLUE_GREEN", "lifecycleHooks": [{"targetType": "PAUSE", "lifecycleStages": ["POST_SCALE_UP"]}]}
RELEASE = {
    "images": {"web": "web:3"},
    "enable_execute_command": True,
    "tags": {"release": "3", "new": "x"},
    "purge_tags": True,
    "autoscaling": {"min_capacity": 4, "max_capacity": 8, "policies": [MEMORY]},
    "wait": True,
}
NEW = {"task_definition": {"containers": [container("web:3")]}, "wait": True}
DELETE = {"state": "absent", "force_deletion": True}
REVISION = {"family": "web", "containers": [container("web:3")]}
# What differs between two services that are alike.
INCIDENTAL = (
    *("createdAt", "deployments", "events", "runningCount", "taskDefinition"),
    *("currentServiceRevisions", "currentServiceDeployment"),
)


def listed(**tags):
    return [{"key": key, "value": value} for key, value in tags.items()]


def established(ecs):
    """Makes a service with tags, bounds, a policy and a scheduled action."""
    live = ecs.steady(tags=listed(release="1", old="x"))
    ecs.run(SERVICE, {"autoscaling": {"min_capacity": 1, "max_capacity": 3, "policies": [CPU]}})
    ecs.call(
        "PutScheduledAction",
        ResourceId=TARGET,
        ServiceNamespace="ecs",
        ScalableDimension="ecs:service:DesiredCount",
        ScheduledActionName="night",
        Schedule="cron(0 0 * * ? *)",
        StartTime=1900000000,
        ScalableTargetAction={"MinCapacity": 1},
    )
    return live


def image_of(ecs, name):
    return ecs.definition(name)["containerDefinitions"][0]["image"]


def state(ecs):
    """Returns all that an undo must restore."""

    def tags(arn):
        return without(ecs.tags[arn], STAMP)

    services = {
        key: (without(ecs._view(live), *INCIDENTAL), image_of(ecs, live["taskDefinition"]), tags(live["serviceArn"]))
        for key, live in ecs.services.items()
        if live["status"] == "ACTIVE"
    }
    clusters = {
        name: ({key: value for key, value in live.items() if value}, tags(live["clusterArn"]))
        for name, live in ecs.clusters.items()
        if live["status"] == "ACTIVE"
    }
    newest = {
        family: (image_of(ecs, family), tags(ecs.definition(family)["taskDefinitionArn"]))
        for family, revisions in ecs.definitions.items()
        if any(revision["status"] == "ACTIVE" for revision in revisions)
    }
    return copy.deepcopy((services, clusters, newest, ecs.scaling))


def tasks_of(ecs, *steps):
    return [ecs.task(module, **args) for module, args in steps]


def applied(ecs, *steps):
    tasks = tasks_of(ecs, *steps)
    plan = ecs.pipeline.plan(tasks)
    ecs.pipeline.apply(plan, tasks)
    return plan, tasks


def undo(ecs, plan, tasks, **how):
    ecs.aws.calls.clear()
    return ecs.pipeline.undo(plan, tasks, **how)


def irreversible(plan):
    return [item["reason"] for item in json.loads(plan.path.read_text()).get("irreversible", [])]


def with_cluster(ecs):
    ecs.call("CreateCluster", clusterName="shop", capacityProviders=["FARGATE_SPOT"], tags=listed(team="a"))


def unstamped(ecs):
    ecs.short_arns = True
    ecs.steady()


def full(ecs):
    ecs.steady(tags=listed(**{f"key{number}": "x" for number in range(50)}))


def with_history(ecs):
    ecs.steady()
    ecs.deploy("web:3")


CONFIGURED = {
    "capacity_providers": ["FARGATE"],
    "capacity_provider_strategy": [{"capacity_provider": "FARGATE", "weight": 1}],
    "settings": INSIGHTS,
    "configuration": {"execute_command_configuration": {"logging": "NONE"}},
    "service_connect_defaults": {"namespace": "arn:aws:servicediscovery:us-east-1:1:namespace/ns-1"},
    "tags": {"team": "b", "new": "x"},
}
# What exists beforehand, and the tasks.
PLAYBOOKS = {
    "changed service": (established, [(SERVICE, RELEASE)]),
    "added service": (None, [(SERVICE, NEW | {"autoscaling": RELEASE["autoscaling"]})]),
    "removed service": (established, [(SERVICE, DELETE | {"wait": True})]),
    "autoscaling off": (established, [(SERVICE, {"autoscaling": {"state": "absent"}, "desired_count": 5})]),
    "autoscaling on": (Harness.steady, [(SERVICE, {"autoscaling": RELEASE["autoscaling"]})]),
    "two tasks": (Harness.steady, [(SERVICE, {"desired_count": 0}), (SERVICE, NEW | {"desired_count": 2})]),
    "made anew": (established, [(SERVICE, {"desired_count": 0}), (SERVICE, DELETE), (SERVICE, NEW)]),
    "short ARN": (unstamped, [(SERVICE, {"task_definition": "web:2"}), (SERVICE, NEW | {"desired_count": 3})]),
    "50 tags": (full, [(SERVICE, NEW | {"tags": {"a": "b"}, "purge_tags": True})]),
    "rollback": (with_history, [("ecs_deployment", {"operation": "rollback"})]),
    "changed cluster": (with_cluster, [(CLUSTER, CONFIGURED)]),
    "added cluster": (None, [(CLUSTER, CONFIGURED), (SERVICE, NEW | {"cluster": "shop", "wait": False})]),
    "removed cluster": (with_cluster, [(CLUSTER, {"state": "absent"})]),
    "added revision": (Harness.steady, [(DEFINITION, REVISION), (SERVICE, {"task_definition": "web"})]),
    "added family": (None, [(DEFINITION, REVISION | {"family": "app"})]),
    "tagged revision": (None, [(DEFINITION, REVISION | {"containers": [container("web:2")], "tags": {"a": "b"}})]),
}


def arranged(ecs, playbook):
    prepare, steps = PLAYBOOKS[playbook]
    if prepare:
        prepare(ecs)
    return state(ecs), tasks_of(ecs, *steps)


@pytest.mark.parametrize("playbook", PLAYBOOKS)
def test_a_later_undo_restores_what_the_plan_found_and_spends_it(ecs, playbook):
    before, tasks = arranged(ecs, playbook)
    plan = ecs.pipeline.plan(tasks)
    assert irreversible(plan) == []
    ecs.pipeline.apply(plan, tasks)
    assert state(ecs) != before

    checked = undo(ecs, plan, tasks, check=True)
    assert (checked.error, ecs.writes) == (None, [])
    done = undo(ecs, plan, tasks)
    assert (done.error, state(ecs)) == (None, before)
    assert [result["changed"] for result in checked.results + done.results] == [True] * 2 * len(tasks)
    assert (undo(ecs, plan, tasks).error, ecs.writes) == (None, [])

    if playbook != "added cluster":  # Nothing is left there to tell.
        plan.lose_receipt()
        ecs.pipeline.refusal(plan, tasks)


@pytest.mark.parametrize("playbook", PLAYBOOKS)
def test_an_atomic_apply_that_fails_restores_it_too(ecs, playbook):
    before, tasks = arranged(ecs, playbook)
    plan = ecs.pipeline.plan(tasks, atomic=True)
    assert len(ecs.pipeline.fail_atomically(plan, tasks).results) == len(tasks)
    assert state(ecs) == before


@pytest.mark.parametrize("playbook", [name for name in PLAYBOOKS if name not in ("short ARN", "50 tags")])
@pytest.mark.slow
def test_an_apply_that_was_killed_after_any_write_is_undone(modules, moto_port, playbook):
    for writes in itertools.count(1):
        with Aws(moto_port) as aws:
            ecs = Harness(aws, modules)
            before, tasks = arranged(ecs, playbook)
            plan = ecs.pipeline.plan(tasks)
            with ecs.cut_off(writes) as refused:
                ecs.pipeline.attempt(plan, tasks)
            assert (undo(ecs, plan, tasks).error, state(ecs)) == (None, before), writes
        if not refused:
            return


@pytest.mark.faults
@pytest.mark.parametrize(
    "playbook",
    [f"{action} {kind}" for kind in ("service", "cluster") for action in ("added", "changed", "removed")]
    + ["added revision", "autoscaling off"],
)
def test_sweep(undo_sweep, modules, moto_port, playbook):
    @contextlib.contextmanager
    def arrange():
        with Aws(moto_port) as aws:
            ecs = Harness(aws, modules)
            before, tasks = arranged(ecs, playbook)

            def verify():
                assert state(ecs) == before

            yield UndoTrial(aws, [(name, args | {"aws_config": {"read_timeout": 0.5}}) for name, args in tasks], verify)

    undo_sweep(arrange)


def every_setting(ecs):
    ecs.namespaces["ns-1"] = "shop"
    return {option: value for option, value, _ in SETTINGS}


def test_every_setting_goes_back(ecs):
    found = {"network_configuration": NETWORK | {"subnets": ["subnet-0z"]}, "platform_version": "1.3.0"}
    ecs.run(SERVICE, {"task_definition": "web:1", "desired_count": 2} | found)
    wanted = every_setting(ecs)
    plan, tasks = applied(ecs, (SERVICE, wanted))
    changes = plan.results[0]["plan"]["changes"]
    assert undo(ecs, plan, tasks).error is None
    assert ecs.run(SERVICE, wanted, check=True)["plan"]["changes"] == changes


def test_a_deleted_service_comes_back_with_every_setting(ecs):
    args = every_setting(ecs) | {"role": "ecsServiceRole", "launch_type": "FARGATE"}
    ecs.run(SERVICE, args)
    before = state(ecs)
    assert undo(ecs, *applied(ecs, (SERVICE, DELETE))).error is None
    assert (state(ecs), ecs.run(SERVICE, args)["changed"]) == (before, False)


def test_a_daemon_comes_back(ecs):
    ecs.run(SERVICE, {"task_definition": "web:1", "scheduling_strategy": "DAEMON"})
    before = state(ecs)
    assert (undo(ecs, *applied(ecs, (SERVICE, DELETE))).error, state(ecs)) == (None, before)


def with_step_policy(ecs):
    established(ecs)
    ecs.call("PutScalingPolicy", ResourceId=TARGET, PolicyName="steps", PolicyType="StepScaling")


def unreadable(ecs):
    ecs.steady()
    ecs.aws.on("DescribeScalableTargets", ecs.aws.denied)


@pytest.mark.parametrize(
    ("prepare", "reason"),
    [
        (lambda ecs: ecs.steady(deploymentController={"type": "CODE_DEPLOY"}), "another controller"),
        (lambda ecs: ecs.steady(tags=listed(**{"aws:cloudformation:stack-name": "a"})), "only AWS can set"),
        (with_step_policy, "step or predictive"),
        (unreadable, "may not read"),
    ],
)
def test_the_plan_says_which_deleted_service_does_not_come_back(ecs, prepare, reason):
    prepare(ecs)
    plan, tasks = applied(ecs, (SERVICE, DELETE))
    (said,) = irreversible(plan)
    undo(ecs, plan, tasks)
    assert (reason in said, ecs.writes) == (True, [])


def test_a_service_that_somebody_else_deleted_does_not_come_back(ecs):
    ecs.steady()
    tasks = tasks_of(ecs, (SERVICE, DELETE))
    plan = ecs.pipeline.plan(tasks)
    ecs.aws.on("TagResource", ecs.aws.denied, times=1)
    ecs.pipeline.attempt(plan, tasks)
    ecs.call("DeleteService", service="web", force=True)
    undo(ecs, plan, tasks)
    assert ecs.writes == []


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        (("ecs_task", {}), "what it does stays done"),
        ((DEFINITION, {"state": "absent", "family": "web", "revision": 2}), "active again"),
        ((SERVICE, {"force_new_deployment": True}), "forced deployment"),
        ((SERVICE, {"network_configuration": NETWORK}), "cannot unset its network_configuration"),
        ((SERVICE, {"autoscaling": {"policies": [CPU | {"name": "steps"}]}}), "its alarms"),
        ((SERVICE, {"autoscaling": {"state": "absent"}}), "its alarms"),
        ((CLUSTER, {"service_connect_defaults": {"namespace": "shop"}}), "Cloud Map"),
    ],
)
def test_the_plan_says_what_cannot_be_taken_back(ecs, step, reason):
    with_step_policy(ecs)
    (said,) = irreversible(ecs.pipeline.plan(tasks_of(ecs, step)))
    assert reason in said


@pytest.mark.parametrize("operation", ["continue", "stop"])
def test_the_plan_says_that_steering_the_deployment_of_another_is_final(ecs, operation):
    ecs.steady(deploymentConfiguration=PAUSES)
    ecs.run(SERVICE, {"task_definition": "web:2", "wait": True})
    (said,) = irreversible(ecs.pipeline.plan([ecs.task("ecs_deployment", operation=operation)]))
    assert "did not start" in said


@pytest.mark.parametrize(
    "playbook", ["changed service", "added service", "short ARN", "50 tags", "added revision", "made anew"]
)
def test_a_hotfix_stays_and_is_named(ecs, playbook):
    _, tasks = arranged(ecs, playbook)
    plan = ecs.pipeline.plan(tasks)
    ecs.pipeline.apply(plan, tasks)
    ecs.deploy("hotfix")
    error = undo(ecs, plan, tasks).error
    assert (ecs.definition("web")["taskDefinitionArn"].rpartition("/")[2] in error, ecs.writes) == (True, [])


def test_a_service_that_a_later_plan_has_written_stays(ecs):
    ecs.steady()
    plan, tasks = applied(ecs, (SERVICE, NEW))
    applied(ecs, (SERVICE, {"desired_count": 0}))
    assert ("another plan" in undo(ecs, plan, tasks).error, ecs.writes) == (True, [])


def test_a_setting_tag_or_bound_that_somebody_changed_stays_and_the_rest_goes_back(ecs):
    live = established(ecs)
    plan, tasks = applied(ecs, (SERVICE, RELEASE | {"health_check_grace_period_seconds": 30}))
    ecs.call("UpdateService", service="web", healthCheckGracePeriodSeconds=90)
    ecs.call("TagResource", resourceArn=live["serviceArn"], tags=listed(release="theirs"))
    ecs.scaling[TARGET]["MaxCapacity"] = 20
    error = undo(ecs, plan, tasks).error
    assert all(f"its {name}," in error for name in ("health_check_grace_period_seconds", "tag release", "autoscaling"))
    assert (ecs.running()[0], live["healthCheckGracePeriodSeconds"]) == ("web:1", 90)
    assert without(ecs.tags[live["serviceArn"]], STAMP) == {"release": "theirs", "old": "x"}
    assert (ecs.scaling[TARGET]["MaxCapacity"], list(ecs.scaling[TARGET]["policies"])) == (20, ["cpu"])
    assert ecs.running()[1] >= 4


@pytest.mark.parametrize(
    ("prepare", "args", "count", "is_hotfix"),
    [
        (Harness.steady, {"desired_count": 3}, 7, True),
        (established, {"desired_count": 3}, 7, False),
        (established, {"autoscaling": RELEASE["autoscaling"]}, 3, False),
        (Harness.steady, {"autoscaling": {"min_capacity": 1, "max_capacity": 8}}, 2, False),
    ],
    ids=["by hand", "by autoscaling", "within new bounds", "by new autoscaling"],
)
def test_a_count_that_autoscaling_has_moved_is_no_hotfix(ecs, prepare, args, count, is_hotfix):
    live = prepare(ecs)
    live["_reads_to_bounds"] = 0
    plan, tasks = applied(ecs, (SERVICE, args | {"task_definition": "web:2"}))
    live["desiredCount"] = 7
    error = undo(ecs, plan, tasks).error
    assert (ecs.running(), error is not None) == (("web:1", count), is_hotfix)


@pytest.mark.parametrize("scales", [False, True])
def test_a_new_service_stays_if_a_person_has_scaled_it(ecs, scales):
    plan, tasks = applied(ecs, (SERVICE, NEW | ({"autoscaling": RELEASE["autoscaling"]} if scales else {})))
    ecs.service("web")["desiredCount"] = 7
    error = undo(ecs, plan, tasks).error
    assert (ecs.service("web")["status"], error is None) == (("INACTIVE", True) if scales else ("ACTIVE", False))


def test_a_rerun_of_an_undo_with_a_hotfix_does_not_repeat_the_steps_between(ecs):
    live = ecs.steady()
    plan, tasks = applied(ecs, (SERVICE, {"desired_count": 0}), (SERVICE, {"desired_count": 2, "tags": {"a": "b"}}))
    ecs.call("TagResource", resourceArn=live["serviceArn"], tags=listed(a="theirs"))
    assert "tag a" in undo(ecs, plan, tasks).error
    undo(ecs, plan, tasks)
    assert (ecs.running(), ecs.writes) == (("web:1", 2), [])


@pytest.mark.parametrize("wait", [True, False])
def test_ecs_rolls_back_a_deployment_with_stages_that_is_under_way(ecs, wait):
    live = ecs.steady(deploymentConfiguration=PAUSES)
    steps = (SERVICE, {"tags": {"a": "b"}}), (SERVICE, NEW | {"desired_count": 3, "wait": wait})
    before = state(ecs)
    assert undo(ecs, *applied(ecs, *steps)).error is None
    assert "taskDefinition" not in ecs.sent("UpdateService")
    ecs.advance(live)
    ecs.settle(live)
    assert (state(ecs), live["_history"][0]["status"]) == (before, "ROLLBACK_SUCCESSFUL")


def test_an_undo_that_pauses_says_so_and_a_rerun_finishes_it(ecs):
    ecs.steady(deploymentConfiguration=PAUSES)
    before = state(ecs)
    plan, tasks = applied(ecs, (SERVICE, NEW), ("ecs_deployment", {"operation": "continue"}))
    (said,) = irreversible(plan)
    assert "pauses until somebody continues it" in said
    assert "paused at a hook" in undo(ecs, plan, tasks).error
    assert "paused at a hook" in undo(ecs, plan, tasks).error
    ecs.run("ecs_deployment", {"operation": "continue"})
    assert (undo(ecs, plan, tasks).error, state(ecs)) == (None, before)


def test_an_undo_waits_as_the_task_did_and_a_rerun_waits_on(ecs):
    live = ecs.steady()
    plan, tasks = applied(ecs, (SERVICE, NEW | {"wait_timeout": 0.5}))
    ecs.steps = NEVER
    for _ in "12":
        assert "raise wait_timeout" in undo(ecs, plan, tasks).error
        assert image_of(ecs, "web") == "web:3"
    ecs.steps = 0
    assert undo(ecs, plan, tasks).error is None
    assert (live["deployments"][0]["rolloutState"], image_of(ecs, "web")) == ("COMPLETED", "web:2")
    assert len(live["_history"]) == 3


@pytest.mark.parametrize(
    ("configuration", "how"),
    [(BREAKER, {}), (BREAKER, {"rollback_on_failure": True}), ({}, {"rollback_on_failure": True, "wait_timeout": 0.3})],
    ids=["breaker", "breaker and task", "task"],
)
def test_a_service_that_has_gone_back_is_not_deployed_again(ecs, configuration, how):
    live = ecs.steady(deploymentConfiguration=configuration)
    before = state(ecs)
    tasks = tasks_of(ecs, (SERVICE, NEW | {"desired_count": 3} | how))
    plan = ecs.pipeline.plan(tasks)
    ecs.exit_codes["web:3"] = 1
    assert ecs.pipeline.attempt(plan, tasks)[0]["failed"]
    deployments = len(live["_history"])
    assert (undo(ecs, plan, tasks).error, state(ecs), len(live["_history"])) == (None, before, deployments)
    plan.lose_receipt()
    ecs.pipeline.refusal(plan, tasks)


@pytest.mark.parametrize("playbook", ["two tasks", "added service", "removed service"])
def test_a_stale_read_hides_nothing_from_an_undo(ecs, playbook):
    before, tasks = arranged(ecs, playbook)
    tasks = [(module, args | {"wait": False}) for module, args in tasks]
    plan = ecs.pipeline.plan(tasks)
    ecs.lag = 2
    ecs.pipeline.apply(plan, tasks)
    assert (undo(ecs, plan, tasks).error, state(ecs)[0]) == (None, before[0])


@pytest.mark.parametrize(
    "steps",
    [[(SERVICE, NEW)], [(DEFINITION, REVISION), (SERVICE, {"task_definition": "web"})], [(DEFINITION, REVISION)]],
    ids=["by the service", "by its own task", "not deployed"],
)
def test_a_copy_takes_the_place_of_an_earlier_revision_that_was_deregistered(ecs, steps):
    ecs.steady(taskDefinition="web:2")
    before = state(ecs)
    plan, tasks = applied(ecs, *steps, (DEFINITION, {"state": "absent", "family": "web", "revision": 2}))
    assert undo(ecs, plan, tasks, check=True).error is None
    assert (undo(ecs, plan, tasks).error, state(ecs)) == (None, before)
    assert [revision["status"] for revision in ecs.definitions["web"]] == ["ACTIVE", "INACTIVE", "INACTIVE", "ACTIVE"]


@pytest.mark.parametrize("tags", [0, 50])
def test_a_release_can_be_undone_twice(ecs, tags):
    for _ in "12":
        plan, tasks = applied(ecs, (DEFINITION, REVISION | {"tags": {f"key{n}": "x" for n in range(tags)}}))
        assert (undo(ecs, plan, tasks).error, image_of(ecs, "web")) == (None, "web:2")
        plan.lose_receipt()
        ecs.pipeline.refusal(plan, tasks)


@pytest.mark.parametrize("obstacle", ["restarted", "denied"])
def test_a_revision_stays_active_while_the_service_runs_it(ecs, obstacle):
    before, tasks = arranged(ecs, "added revision")
    ecs.pipeline.apply(plan := ecs.pipeline.plan(tasks), tasks)
    if obstacle == "restarted":
        ecs.call("UpdateService", service="web", forceNewDeployment=True)
    else:
        ecs.aws.on("UpdateService", ecs.aws.denied, 1)
    assert "stays active, since service web still runs it" in undo(ecs, plan, tasks).error
    assert ecs.definition(ecs.running()[0])["status"] == "ACTIVE"
    if obstacle == "denied":
        assert (undo(ecs, plan, tasks).error, state(ecs)) == (None, before)


def test_a_receipt_names_the_revision_that_the_family_means_again(ecs):
    for _ in "12":
        plan, tasks = applied(ecs, (DEFINITION, REVISION))
        undo(ecs, plan, tasks)
        assert plan.receipt["entries"][0]["undo"]["version"]["revision"] == "web:2"


def test_a_role_that_may_not_deregister_still_gets_its_service_back(ecs):
    ecs.steady()
    plan, tasks = applied(ecs, (SERVICE, NEW))
    ecs.aws.on("DeregisterTaskDefinition", ecs.aws.denied)
    assert ("ecs:DeregisterTaskDefinition" in undo(ecs, plan, tasks).error, ecs.running()[0]) == (True, "web:1")


@pytest.mark.parametrize(
    ("action", "params", "contents"),
    [
        ("CreateService", {"serviceName": "theirs", "desiredCount": 0}, "services"),
        ("RunTask", {}, "running tasks"),
    ],
)
def test_a_new_cluster_stays_unless_it_is_empty(ecs, action, params, contents):
    plan, tasks = applied(ecs, (CLUSTER, {}))
    ecs.steps = NEVER
    ecs.call(action, cluster="shop", taskDefinition="web:1", **params)
    assert (undo(ecs, plan, tasks).error, ecs.writes) == (None, [])
    assert f"Cluster shop stays, since it has {contents}" in json.dumps(plan.receipt)


def test_a_cluster_that_somebody_made_again_stays(ecs):
    plan, tasks = applied(ecs, (CLUSTER, {}))
    ecs.call("DeleteCluster", cluster="shop")
    ecs.call("CreateCluster", clusterName="shop")
    assert ("Cluster shop stays" in undo(ecs, plan, tasks).error, ecs.writes) == (True, [])


def test_a_cluster_setting_that_somebody_changed_stays(ecs):
    with_cluster(ecs)
    plan, tasks = applied(ecs, (CLUSTER, CONFIGURED))
    enhanced = [{"name": "containerInsights", "value": "enhanced"}]
    ecs.call("UpdateCluster", cluster="shop", settings=enhanced)
    assert "its settings," in undo(ecs, plan, tasks).error
    assert (ecs.clusters["shop"]["settings"], ecs.clusters["shop"]["capacityProviders"]) == (enhanced, ["FARGATE_SPOT"])


@pytest.mark.parametrize("atomic", [True, False])
def test_only_the_run_itself_restores_a_secret(ecs, atomic):
    live = ecs.steady(tags=listed(db_password="marker-old-secret"))
    tasks = tasks_of(ecs, (SERVICE, NEW | {"tags": {"db_password": "marker-new-secret"}}))
    plan = ecs.pipeline.plan(tasks, atomic=atomic)
    if atomic:
        ecs.pipeline.fail_atomically(plan, tasks)
    else:
        ecs.pipeline.apply(plan, tasks)
        assert "tag db_password" in undo(ecs, plan, tasks).error
    assert ecs.tags[live["serviceArn"]]["db_password"] == ("marker-old-secret" if atomic else "marker-new-secret")
    assert (ecs.running()[0], "marker-" in json.dumps(plan.receipt)) == ("web:1", False)


@pytest.mark.parametrize("operation", ["rollback", "stop"])
@pytest.mark.parametrize("exists", [True, False])
def test_a_rescue_does_not_roll_back_a_service_that_the_plan_has_not_written(ecs, operation, exists):
    if exists:
        with_history(ecs)
        ecs.steps = NEVER
        ecs.call("UpdateService", service="web", taskDefinition="web:2")
    tasks = tasks_of(ecs, (CLUSTER, {}))
    plan = ecs.pipeline.plan(tasks)
    rescue = ecs.pipeline.attempt(plan, tasks, rescue=[ecs.task("ecs_deployment", operation=operation)])[-1]
    assert (rescue["changed"], rescue.get("failed"), ecs.writes) == (False, None, ["CreateCluster"])


def test_a_rescue_does_not_roll_back_a_deployment_that_never_began(ecs):
    with_history(ecs)
    tasks = tasks_of(ecs, (SERVICE, {"images": {"web": "web:4"}}))
    plan = ecs.pipeline.plan(tasks)
    ecs.aws.on("UpdateService", ecs.aws.denied, times=1)
    ecs.pipeline.attempt(plan, tasks)
    (rescue,) = ecs.pipeline.attempt(plan, tasks, until=0, rescue=[ecs.task("ecs_deployment", operation="rollback")])
    assert (rescue["changed"], rescue.get("failed"), rescue.get("warnings")) == (False, None, None)
