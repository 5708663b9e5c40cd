"""The ECS modules in the plan of a whole playbook."""

import json

import pytest

from ecs.harness import container, fields
from ecs.scripted import ScriptedEcs
from testbed.aws import Aws
from testbed.tasks import command

NOT_APPROVED = "this change is not in the approved plan"
ARN = "{{ definition.taskdefinition.taskDefinitionArn }}"


@pytest.fixture
def site(ansible, ecs):
    ansible.env |= ecs.aws.env
    return ansible


def task(name, module, /, **args):
    defaults = {} if module.endswith(("info", "ecs_task", "deployment")) else {"state": "present"}
    return {"name": name, f"gantry.deploy.{module}": defaults | args, "register": name.replace(" ", "_")}


def definition(image="web:3", **more):
    return task("definition", "ecs_taskdefinition", family="web", containers=[container(image)], **more)


def service(name="service", /, **args):
    return task(name, "ecs_service", **{"service": "web"} | args)


def changes(run):
    return [result["changed"] for result in run.results]


def stack(**outputs):
    """Returns a task whose outputs depend on a new resource, so that no plan can tell them."""

    def hidden(value):
        return {"Fn::Select": [0, {"Fn::Split": ["|", {"Fn::Join": ["|", [value, {"Ref": "Queue"}]]}]}]}

    template = {
        "Resources": {"Queue": {"Type": "AWS::SQS::Queue"}},
        "Outputs": {key: {"Value": hidden(value)} for key, value in outputs.items()},
    }
    return task("net", "cfn_stack", stack_name="net", template_body=json.dumps(template))


def test_any_check_run_sees_what_earlier_tasks_would_have_done(site, ecs):
    ecs.steady()
    run = site.play(
        [
            definition(),
            task("definition info", "ecs_taskdefinition_info", task_definition="web"),
            service(task_definition="web", desired_count=0),
            service("same service", task_definition="{{ definition_info.task_definition_arn }}", desired_count=0),
            task("cluster", "ecs_cluster", name="shop", tags={"a": "b"}),
            task("same cluster", "ecs_cluster", name="shop", tags={"a": "b"}),
            service("new", cluster="shop", task_definition="web:{{ definition.taskdefinition.revision }}"),
            task("new info", "ecs_service_info", cluster="shop", details=True),
            service("delete", state="absent"),
            task("old info", "ecs_service_info"),
            task("deregister", "ecs_taskdefinition", state="absent", family="web", revision=2),
            task("deregistered info", "ecs_taskdefinition_info", task_definition="web:2"),
        ],
        "--check",
    )
    assert [result["_task"] for result in run.results if result["changed"]] == [
        *("definition", "service", "cluster", "new", "delete", "deregister")
    ]
    assert fields(run["service"])["taskDefinition"] == (
        "web:1",
        "web:(known after apply: task definition web, revision)",
    )
    assert run["definition info"]["container_definitions"][0]["image"] == "web:3"
    assert [(s["serviceName"], s["desiredCount"]) for s in run["new info"]["services"]] == [("web", 1)]
    assert (run["old info"]["services"], run["deregistered info"]["status"]) == ([], "INACTIVE")
    results = [
        {key: value for key, value in result.items() if key not in ("plan", "invocation")} for result in run.results
    ]
    assert "known after apply" not in json.dumps(results)
    assert ("WARNING" not in run.output, ecs.writes) == (True, [])


def test_what_is_planned_for_one_account_is_not_seen_in_another(site, ecs, moto_port):
    with Aws(moto_port) as other:
        ScriptedEcs(other)
        tasks = [definition(), definition(endpoint_url=other.url) | {"name": "elsewhere"}]
        assert changes(site.play(tasks, "--check")) == [True, True]


def test_a_first_deploy_takes_one_plan_and_one_apply(site, ecs):
    network = {"subnets": "{{ net.stack_outputs.Subnets }}", "security_groups": ["{{ net.stack_outputs.Group }}"]}
    balancers = [
        {"target_group_arn": f"{{{{ net.stack_outputs.{name} }}}}", "container_name": "web", "container_port": port}
        for name, port in (("Admin", 81), ("Public", 80))
    ]
    url = [{"name": "QUEUE", "value": "sqs://{{ net.stack_outputs.Queue }}/x"}]
    tasks = [
        stack(Subnets="subnet-0b,subnet-0a", Group="sg-0a", Admin="arn:z", Public="arn:a", Queue={"Ref": "Queue"}),
        task("cluster", "ecs_cluster", name="shop"),
        service(
            service="app",
            cluster="{{ cluster.cluster.clusterArn }}",
            task_definition={
                "containers": [container(environment=url, portMappings=[{"containerPort": 80}, {"containerPort": 81}])]
            },
            network_configuration=network,
            load_balancers=balancers,
            autoscaling={"min_capacity": 2, "max_capacity": 4},
            wait=True,
        ),
        task(
            "job",
            "ecs_task",
            operation="run",
            cluster="shop",
            task_definition="{{ service.service.taskDefinition }}",
            started_by="{{ service.service.serviceArn }}",
            client_token="once",
        ),
    ]
    assert fields(site.plan(tasks)["service"])["loadBalancers"] == (None, "(known after apply)")
    assert changes(site.apply(tasks, "--check")) == [True] * 4
    assert ecs.services == {}
    assert changes(site.apply(tasks)) == [True] * 4
    assert ecs.definitions["app"][0]["containerDefinitions"][0]["environment"][0]["value"].startswith("sqs://http")
    assert not any(changes(site.apply(tasks)))


def test_a_service_in_a_cluster_that_only_the_apply_can_tell_is_planned_for_the_worst(site, ecs):
    live = ecs.steady()
    cluster = "{{ net.stack_outputs.Cluster }}"
    tasks = [
        stack(Cluster=live["clusterArn"]),
        service(cluster=cluster, images={"web": "web:3"}),
        task("info", "ecs_service_info", cluster=cluster),
        task("job", "ecs_task", operation="run", cluster=cluster, task_definition="web:1", client_token="once"),
    ]
    ecs.aws.calls.clear()
    assert {change["action"] for change in site.plan(tasks)["service"]["plan"]["changes"]} == {"unknown"}
    assert not any(b"known after" in call.body for call in ecs.aws.calls)
    site.apply(tasks)
    assert (live["taskDefinition"][-5:], len(ecs.tasks)) == ("web:3", 1)


@pytest.mark.parametrize(
    "deploy",
    [
        lambda image: [definition(image), service(task_definition=ARN)],
        lambda image: [service(task_definition={"containers": [container(image)]})],
        lambda image: [service(images={"web": image})],
    ],
    ids=["two tasks", "inline", "images"],
)
def test_another_image_is_refused_before_a_revision_is_registered_and_a_rerun_finishes(site, ecs, deploy):
    live = ecs.steady()
    site.plan(deploy("web:3"))
    assert NOT_APPROVED in site.refusal(deploy("web:666"))
    assert ecs.writes == []
    ecs.aws.on("UpdateService", ecs.aws.denied, times=1)
    site.apply(deploy("web:3"), ok=False)
    site.apply(deploy("web:3"))
    assert (live["taskDefinition"][-5:], len(ecs.definitions["web"])) == ("web:3", 3)


def test_a_family_means_only_the_revision_that_its_task_registered(site, ecs):
    def register_another(call, forward):
        reply = forward(call)
        ecs.call("RegisterTaskDefinition", family="web", containerDefinitions=[container("web:666")])
        return reply

    ecs.steady()
    tasks = [definition(), service(task_definition="web")]
    site.plan(tasks)
    ecs.aws.on("RegisterTaskDefinition", register_another)
    assert 'would become "web:4"' in site.apply(tasks, ok=False)["service"]["msg"]
    assert ecs.writes == ["RegisterTaskDefinition"]


def test_a_pause_that_is_yet_to_come_is_continued_under_the_same_plan(site, ecs):
    pause = {"targetType": "PAUSE", "lifecycleStages": ["POST_SCALE_UP"]}
    live = ecs.steady(deploymentConfiguration={"strategy": "BLUE_GREEN", "lifecycleHooks": [pause]})
    tasks = [
        service(images={"web": "web:3"}, wait=True),
        task("continue", "ecs_deployment", service="web", operation="continue"),
        service("scale", desired_count=3),
    ]
    site.plan(tasks)
    assert changes(site.apply(tasks)) == [True] * 3
    assert live["_history"][0]["status"] == "SUCCESSFUL"


@pytest.mark.parametrize("operation", ["continue", "stop", "rollback"])
def test_an_approval_does_not_pass_to_the_deployment_of_someone_else(site, ecs, operation):
    def displace(call, forward):
        ecs.call("UpdateService", service="web", taskDefinition="web:2")
        for _ in range(3):  # Each read takes it a stage on, as far as the pause.
            ecs.call("DescribeServices", services=["web"])
        return forward(call)

    pause = {"targetType": "PAUSE", "lifecycleStages": ["POST_SCALE_UP"]}
    live = ecs.steady(deploymentConfiguration={"strategy": "BLUE_GREEN", "lifecycleHooks": [pause]})
    tasks = [
        service(images={"web": "web:3"}, wait=True),
        task("meanwhile", "ecs_service_info"),
        task("steer", "ecs_deployment", service="web", operation=operation),
    ]
    site.plan(tasks)
    ecs.aws.on("ListServices", displace)
    assert "task-definition/web:2" in site.apply(tasks, ok=False).said
    assert live["_history"][0]["status"] == "IN_PROGRESS"


@pytest.mark.parametrize("operation", ["continue", "rollback"])
def test_later_tasks_see_what_becomes_of_a_paused_deployment(site, ecs, operation):
    pause = {"targetType": "PAUSE", "lifecycleStages": ["POST_SCALE_UP", "BAKE_TIME"]}
    ecs.steady(deploymentConfiguration={"strategy": "BLUE_GREEN", "lifecycleHooks": [pause]})
    ecs.run("ecs_service", {"task_definition": "web:2", "wait": True})
    steer = task("steer", "ecs_deployment", service="web", operation=operation)
    tasks = [steer, steer if operation == "continue" else service(task_definition="web:2")]
    assert changes(site.plan(tasks)) == changes(site.apply(tasks)) == [True, True]


def test_a_plan_does_not_know_whether_a_deployment_pauses(site, ecs):
    pause = {"targetType": "PAUSE", "lifecycleStages": ["POST_SCALE_UP"]}
    live = ecs.steady(deploymentConfiguration={"strategy": "BLUE_GREEN", "lifecycleHooks": [pause]})
    tasks = [
        service(task_definition="web:2", wait=True),
        task("steer", "ecs_deployment", service="web", operation="continue") | {"when": "service.paused"},
        command("tell", "touch told", when="not steer.paused"),
    ]
    site.plan(tasks)
    planned = json.loads((site.folder / "plan.json").read_text())
    assert [entry.get("may_run") for entry in planned["entries"] + planned["other_tasks"]] == [None, *["condition"] * 2]
    assert changes(site.apply(tasks)) == [True, True, True]
    assert live["_history"][0]["status"] == "SUCCESSFUL"


def test_a_plan_knows_that_a_service_without_a_hook_does_not_pause(site, ecs):
    ecs.steady()
    site.plan([service(task_definition="web:2", wait=True), command("tell", when="service.paused")])
    assert json.loads((site.folder / "plan.json").read_text())["other_tasks"] == []


def test_a_plan_does_not_know_how_a_task_ends(site, ecs):
    ecs.steady()
    tasks = [
        task("migrate", "ecs_task", operation="run", task_definition="web:1", wait_complete=True),
        command("tell", "echo {{ migrate.stopped_tasks | length }}"),
    ]
    site.plan(tasks)
    assert site.apply(tasks)["tell"]["stdout"] == "1"
