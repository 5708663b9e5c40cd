"""Every changing module under the fault sweep, two runs at once, and secrets."""

import base64
import contextlib
import itertools
import json
import threading

import pytest

from ecs.harness import Harness, container
from ecs.scripted import NEVER
from testbed.aws import ACCESS_KEY, SECRET_KEY, Aws
from testbed.faults import Trial
from testbed.proxy import Drop

INLINE = {"task_definition": {"containers": [container("web:3")]}, "wait": True, "tags": {"release": "3"}}
PROVIDERS = {"capacity_providers": ["FARGATE"], "settings": [{"name": "containerInsights", "value": "enabled"}]}


def deployed(ecs):
    live = ecs.service("web")
    states = [(d["taskDefinition"][-5:], d["rolloutState"]) for d in live["deployments"]]
    return states, ecs.tags[live["serviceArn"]], len(ecs.definitions["web"])


def configured(ecs):
    cluster = ecs.clusters["shop"]
    return cluster["capacityProviders"], cluster["settings"], ecs.tags[cluster["clusterArn"]]


def with_service(ecs):
    ecs.steady(tags=[{"key": "old", "value": "x"}])


def with_cluster(ecs):
    ecs.call("CreateCluster", clusterName="shop")


def with_task(ecs):
    ecs.steps = NEVER
    return {"task": ecs.call("RunTask", taskDefinition="web:1")["tasks"][0]["taskArn"]}


def with_history(ecs):
    live = ecs.steady()
    ecs.call("UpdateService", service="web", taskDefinition="web:2")
    ecs.settle(live)


def with_pause(ecs):
    pause = {"targetType": "PAUSE", "lifecycleStages": ["BAKE_TIME"]}
    live = ecs.steady(deploymentConfiguration={"strategy": "BLUE_GREEN", "lifecycleHooks": [pause]})
    ecs.call("UpdateService", service="web", taskDefinition="web:2")
    while live["_history"][0]["_stages"]:
        ecs.advance(live)


def history(ecs):
    return ecs.service("web")["taskDefinition"][-5:], [record["status"] for record in ecs.service("web")["_history"]]


def scaled(ecs):
    return [(target["MaxCapacity"], list(target["policies"])) for target in ecs.scaling.values()], deployed(ecs)


def task_states(ecs):
    return [task["lastStatus"] for task in ecs.tasks.values()]


def revisions(ecs):
    return [revision["status"] for revision in ecs.definitions["web"]]


DEPLOYED = [("web:3", "COMPLETED")], {"release": "3"}, 3
CONFIGURED = ["FARGATE"], PROVIDERS["settings"], {"a": "b"}
SCALED = {
    "images": {"web": "web:3"},
    "autoscaling": {
        "min_capacity": 1,
        "max_capacity": 4,
        "policies": [{"name": "a", "metric": "cpu", "target_value": 50}],
    },
    "wait": True,
}
ONCE = {"client_token": "once", "fail_on_nonzero_exit": True}

# The module and its arguments, what exists beforehand, and what must hold afterwards.
OPERATIONS = {
    "create service": ("ecs_service", INLINE, None, deployed, DEPLOYED),
    "update service": ("ecs_service", INLINE | {"purge_tags": True}, with_service, deployed, DEPLOYED),
    "images and autoscaling": (
        "ecs_service",
        SCALED,
        with_service,
        scaled,
        ([(4, ["a"])], ([("web:3", "COMPLETED")], {"old": "x"}, 3)),
    ),
    "continue": ("ecs_deployment", {"operation": "continue"}, with_pause, history, ("web:2", ["SUCCESSFUL"] * 2)),
    "stop deployment": (
        "ecs_deployment",
        {"operation": "stop"},
        with_pause,
        history,
        ("web:1", ["ROLLBACK_SUCCESSFUL", "SUCCESSFUL"]),
    ),
    "go back": ("ecs_deployment", {"operation": "rollback"}, with_history, history, ("web:1", ["SUCCESSFUL"] * 3)),
    "delete service": (
        "ecs_service",
        {"state": "absent", "force_deletion": True, "wait": True},
        with_service,
        lambda ecs: ecs.service("web")["status"],
        "INACTIVE",
    ),
    "create cluster": ("ecs_cluster", PROVIDERS | {"tags": {"a": "b"}}, None, configured, CONFIGURED),
    "update cluster": ("ecs_cluster", PROVIDERS | {"tags": {"a": "b"}}, with_cluster, configured, CONFIGURED),
    "delete cluster": (
        "ecs_cluster",
        {"state": "absent"},
        with_cluster,
        lambda ecs: ecs.clusters["shop"]["status"],
        "INACTIVE",
    ),
    "first revision": (
        "ecs_taskdefinition",
        {"containers": [container()]},
        None,
        lambda ecs: len(ecs.definitions["app"]),
        1,
    ),
    "next revision": (
        "ecs_taskdefinition",
        {"family": "web", "containers": [container()]},
        None,
        revisions,
        ["ACTIVE"] * 3,
    ),
    "deregister": (
        "ecs_taskdefinition",
        {"family": "web", "revision": 2, "state": "absent"},
        None,
        revisions,
        ["ACTIVE", "INACTIVE"],
    ),
    "run task": ("ecs_task", ONCE, None, task_states, ["STOPPED"]),
    "start task": (
        "ecs_task",
        ONCE | {"operation": "start", "container_instances": "i-1"},
        None,
        task_states,
        ["STOPPED"],
    ),
    "stop task": ("ecs_task", {"operation": "stop", "wait": True}, with_task, task_states, ["STOPPED"]),
}


def written(ecs):
    services = [(s["status"], s["taskDefinition"], s["_history"]) for s in ecs.services.values()]
    tasks = [task["desiredStatus"] for task in ecs.tasks.values()]
    return json.dumps([ecs.clusters, ecs.definitions, ecs.tags, ecs.scaling, services, tasks])


@pytest.mark.faults
@pytest.mark.parametrize("operation", OPERATIONS)
def test_sweep(sweep, modules, moto_port, operation):
    module, args, prepare, look, expected = OPERATIONS[operation]

    @contextlib.contextmanager
    def arrange():
        with Aws(moto_port) as aws:
            ecs = Harness(aws, modules)
            more = (prepare and prepare(ecs)) or {}

            def verify():
                assert look(ecs) == expected

            all_args = ecs.args(module, args | more | {"aws_config": {"read_timeout": 0.5}})
            yield Trial(aws, module, all_args, verify, lambda: written(ecs))

    sweep(arrange)


@pytest.mark.faults
@pytest.mark.parametrize("fault", ["throttled", "broken", "lost reply", "denied"])
def test_sweep_of_a_rollback(modules, moto_port, fault):
    """One fault at each call after the deployment has failed. Only a denial may stop the rollback."""
    args = {"task_definition": "web:2", "desired_count": 3, "tags": {"release": "2"}, "rollback_on_failure": True}
    for position in itertools.count():
        with Aws(moto_port) as aws:
            ecs = Harness(aws, modules)
            live = ecs.steady(deploymentConfiguration={"deploymentCircuitBreaker": {"enable": True, "rollback": False}})
            ecs.exit_codes["web:2"] = 1
            struck = strike_after_failure(aws, live, position, fault)
            result = ecs.fail("ecs_service", args)
            assert "tasks failed to start" in result["msg"]
            if not result["rolled_back"]:
                assert (fault, "The rollback failed too" in result["msg"]) == ("denied", True), struck
                ecs.run(
                    "ecs_service",
                    args | {"task_definition": "web:1", "desired_count": 2, "tags": {}, "purge_tags": True},
                )
            assert (deployed(ecs), live["desiredCount"]) == (([("web:1", "COMPLETED")], {}, 2), 2), struck
        if not struck:
            assert position > 5, "the faults never reached the rollback"
            return


def strike_after_failure(aws, live, position, fault):
    counter, struck = itertools.count(), []

    def inject(call, forward):
        if not any(record["status"] == "STOPPED" for record in live["_history"]) or next(counter) != position:
            return forward(call)
        struck.append(call.action)
        return lose_reply(call, forward) if fault == "lost reply" else getattr(aws, fault)(call)

    aws.use(inject)
    return struck


def lose_reply(call, forward):
    forward(call)
    raise Drop


def test_a_lost_reply_forces_one_deployment(ecs):
    live = ecs.steady()
    ecs.steps = 5
    ecs.aws.on("UpdateService", lose_reply, times=1)
    assert ecs.run("ecs_service", {"force_new_deployment": True, "task_definition": "web:2"})["changed"]
    assert (ecs.writes, len(live["deployments"])) == (["UpdateService"], 2)


def test_a_lost_reply_runs_one_task_without_a_client_token(ecs):
    ecs.aws.on("RunTask", lose_reply, times=2)
    assert len(ecs.run("ecs_task")["task"]) == len(ecs.tasks) == 1


def race(ecs, action, *runs):
    """Runs ecs_service once for each set of arguments, and has all plan before any writes."""
    together = threading.Barrier(len(runs), timeout=30)

    def meet(call, forward):
        together.wait()
        return forward(call)

    ecs.aws.on(action, meet, times=len(runs))
    processes = [ecs.modules.start("ecs_service", ecs.args("ecs_service", args)) for args in runs]
    return sorted((ecs.modules.finish(process) for process in processes), key=lambda result: "failed" in result)


def test_of_two_deployments_at_once_only_the_one_that_stays_succeeds(ecs):
    live = ecs.steady()
    ecs.call("RegisterTaskDefinition", family="web", containerDefinitions=[container("web:3")])
    ecs.steps = 4
    runs = [{"task_definition": name, "rollback_on_failure": True} for name in ("web:2", "web:3")]
    won, lost = race(ecs, "UpdateService", *runs)
    assert "failed" not in won
    assert won["service"]["taskDefinition"] == live["taskDefinition"]
    assert "displaced" in lost["msg"]
    assert ecs.writes == ["UpdateService"] * 2


def test_two_creations_at_once_make_one_service(ecs):
    won, lost = race(ecs, "CreateService", *[{"task_definition": "web:1"}] * 2)
    assert won["changed"]
    assert not lost["changed"]
    assert "created by someone else" in lost["msg"]


def test_credentials_reach_no_output_even_through_events_and_logs(ecs):
    token = "marker-session-token"
    live = ecs.steady(deploymentConfiguration={"deploymentCircuitBreaker": {"enable": True, "rollback": True}})
    ecs.exit_codes["web:3"], ecs.log = 1, [f"key={SECRET_KEY}", base64.b64encode(token.encode()).decode()]
    ecs.at_read(2, lambda: ecs.event(live, f"was called by {ACCESS_KEY}"))
    leaky = container("web:3", environment=[{"name": "KEY", "value": SECRET_KEY}])
    args = {"session_token": token, "task_definition": {"containers": [leaky]}, "wait": True}
    output = json.dumps(ecs.fail("ecs_service", args, diff=True, progress=True))
    assert "key=********" in output
    for secret in (ACCESS_KEY, SECRET_KEY, token, ecs.log[1]):
        assert secret not in output
