"""Real playbooks: the examples, the guide, and the same tasks through community.aws."""

import re

import pytest
import yaml

from ecs.harness import NETWORK, container, fields
from ecs.scripted import ScriptedEcs
from testbed.aws import ACCESS_KEY, REGION, Aws
from testbed.processes import ROOT

EXAMPLES = ("cluster", "taskdefinition", "taskdefinition_info", "service", "service_info", "task")


@pytest.mark.ansible("oldest", "newest")
def test_the_examples_run(ansible, aws):
    ecs = ScriptedEcs(aws)
    ansible.env |= aws.env
    texts = [(ROOT / f"modules/ecs_service/examples/ecs_{name}.yml").read_text() for name in EXAMPLES]
    texts += re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/ecs.md").read_text(), re.DOTALL)
    texts.append((ROOT / "modules/ecs_service/examples/ecs_deployment.yml").read_text())
    ansible.play([task for text in texts for task in yaml.safe_load(text)])
    service = ecs.service("web", "shop")
    images = [ecs.definition(name)["containerDefinitions"][0]["image"] for name in (service["taskDefinition"], "web")]
    assert images == ["nginx:1.29", "nginx:1.30"], "the last example goes back from the guide's last release"
    assert (service["runningCount"], len(ecs.scaling), len(ecs.tasks)) == (4, 1, 2)


@pytest.mark.slow
def test_the_fargate_example_plans_deploys_converges_and_stops_at_a_bad_migration(ansible, aws):
    ecs = ScriptedEcs(aws)
    ansible.env |= aws.env
    settings = {
        "region": REGION,
        "image": "shop",
        "execution_role": "run",
        "log_group": "shop",
        "target_group_arn": "a",
    }
    (ansible.folder / "production.yml").write_text(yaml.safe_dump(settings | NETWORK))

    def deploy(step, release, ok=True):
        return step(
            ROOT / "examples/ecs_fargate.yml", "-e", "@production.yml", "-e", f"release={release}", ok=ok
        ).results

    def changes(*args, **how):
        return [result["changed"] for result in deploy(*args, **how)]

    assert changes(ansible.plan, "1.10") == [True] * 4
    assert ecs.clusters == {}
    assert changes(ansible.apply, "1.10") == [True] * 4
    assert not any(changes(ansible.apply, "1.10"))

    migration = deploy(ansible.plan, "2")[2]
    assert fields(migration)["taskDefinition"][1] == "web:(known after apply: task definition web, revision)"
    ecs.exit_codes["shop:2"] = 1
    assert changes(ansible.apply, "2", ok=False) == [False, True, True]
    assert ecs.service("web", "shop")["taskDefinition"].endswith("/web:1")

    deploy(ansible.plan, "3")
    deploy(ansible.apply, "3")
    deploy(ansible.undo, "3")
    assert ecs.service("web", "shop")["taskDefinition"].endswith("/web:1")
    assert (ecs.definition("web:3")["status"], len(ecs.tasks)) == ("INACTIVE", 3)


DEFINITION = {
    "state": "present",
    "family": "web",
    "launch_type": "FARGATE",
    "network_mode": "awsvpc",
    "cpu": 256,
    "memory": 512,
    "containers": [{"name": "web", "image": "web:1", "portMappings": [{"containerPort": 80, "hostPort": 80}]}],
}
SERVICE = {
    "state": "present",
    "name": "web",
    "cluster": "shop",
    "task_definition": "web:1",
    "desired_count": 2,
    "scheduling_strategy": "REPLICA",
    "launch_type": "FARGATE",
    "network_configuration": {"subnets": ["subnet-0a"], "security_groups": ["sg-0a1b2c3d"]},
    "deployment_configuration": {"maximum_percent": "150", "minimum_healthy_percent": 75},
    "load_balancers": [{"targetGroupArn": "arn:tg", "containerName": "web", "containerPort": 80}],
}
TASK = {"cluster": "shop", "task_definition": "web:1"}
# What the peer gets right, in an order that builds up and tears down.
TASKS = {
    "cluster": ("ecs_cluster", {"state": "present", "name": "shop", "capacity_providers": ["FARGATE"]}),
    "definition": ("ecs_taskdefinition", DEFINITION),
    "same definition": ("ecs_taskdefinition", DEFINITION),
    "definition info": ("ecs_taskdefinition_info", {"task_definition": "web"}),
    "service": ("ecs_service", SERVICE),
    "same service": ("ecs_service", SERVICE),
    "scale": ("ecs_service", SERVICE | {"desired_count": 3}),
    "list": ("ecs_service_info", {"cluster": "shop"}),
    "describe": ("ecs_service_info", {"cluster": "shop", "details": True, "name": ["web", "gone"]}),
    "run": ("ecs_task", TASK | {"operation": "run", "count": 1, "started_by": "ci"}),
    "stop": ("ecs_task", TASK | {"operation": "stop", "task": "{{ run.task[0].taskArn }}"}),
    "delete": ("ecs_service", SERVICE | {"state": "absent", "force_deletion": True, "wait": True, "delay": 1}),
    "deregister": ("ecs_taskdefinition", DEFINITION | {"state": "absent", "revision": 1}),
    "delete cluster": ("ecs_cluster", {"state": "absent", "name": "shop"}),
}
# The peer leaves these as empty lists. Ours are a mapping and the cluster's real settings.
EMPTY_FROM_THE_PEER = ("service.tags", "cluster.settings")


def lacking(theirs, ours, path):
    """Yields what the peer's result has and ours has not. Times only have to be there."""
    if isinstance(theirs, dict) and isinstance(ours, dict):
        for key in theirs:
            if key not in ours:
                yield f"{path}.{key} is missing"
            elif not key.endswith(("At", "_at")):
                yield from lacking(theirs[key], ours[key], f"{path}.{key}")
    elif isinstance(theirs, list) and isinstance(ours, list) and len(theirs) == len(ours):
        for number, pair in enumerate(zip(theirs, ours, strict=True)):
            yield from lacking(*pair, f"{path}[{number}]")
    elif theirs != ours and not (theirs == [] and path.endswith(EMPTY_FROM_THE_PEER)):
        yield f"{path} is {ours!r}, not {theirs!r}"


@pytest.mark.ansible("main")
@pytest.mark.slow
def test_the_peers_tasks_give_the_peers_results(ansible, moto_port):
    ansible.add_peers()
    runs = []
    for collection in ("community.aws", "gantry.deploy"):
        with Aws(moto_port) as aws:
            aws.account = "123456789012"
            ScriptedEcs(aws).steps = 1  # So that the task is still there to be stopped.
            tasks = [
                {"name": name, f"{collection}.{module}": aws.options | args, "register": name.replace(" ", "_")}
                for name, (module, args) in TASKS.items()
            ]
            runs.append(ansible.play(tasks))
    theirs, ours = runs
    for name in TASKS:
        own = {key: value for key, value in theirs[name].items() if not key.startswith(("_", "invocation", "deprec"))}
        assert list(lacking(own, ours[name], name)) == []


def test_the_happy_path_also_works_on_plain_moto(modules, aws):
    """moto knows less of ECS than the script does, but was written by someone else."""
    steps = [
        ("ecs_cluster", {"name": "default"}, {}),
        ("ecs_taskdefinition", {"family": "web", "containers": [container()]}, {"revision": 1}),
        ("ecs_service", {"name": "web", "task_definition": "web", "desired_count": 1}, {"force_deletion": True}),
    ]
    for module, args, _ in steps:
        assert [modules.run(module, aws.options | args | {"state": "present"})["changed"] for _ in "12"] == [
            True,
            False,
        ]
    for module, args, more in reversed(steps):
        absent = aws.options | args | more | {"state": "absent"}
        assert [modules.run(module, absent)["changed"] for _ in "12"] == [True, False]


def test_the_example_of_a_role_runs(ansible, aws):
    ecs = ScriptedEcs(aws)
    ansible.env |= aws.env
    (playbook,) = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/credentials.md").read_text(), re.DOTALL)
    (ansible.folder / "role.yml").write_text(playbook)
    ansible.run("ansible-playbook", "role.yml")
    assert aws.calls[0].params["RoleSessionName"] == "release-1.29"
    assert ACCESS_KEY not in aws.calls[-1].headers["authorization"]
    assert "shop" in ecs.clusters
