"""For random live states and tasks, a real run writes exactly what its check run planned."""

import copy
import random

import pytest

from ecs.harness import container, fields

SERVICE, DEFINITION, CLUSTER = "AWS::ECS::Service", "AWS::ECS::TaskDefinition", "AWS::ECS::Cluster"
TARGET, POLICY = "AWS::ApplicationAutoScaling::ScalableTarget", "AWS::ApplicationAutoScaling::ScalingPolicy"
TAGGING = {"tags": [{}, {"a": "1"}, {"a": "2", "b": "1"}], "purge_tags": [True]}
DEFINITIONS = {
    "containers": [[container(f"web:{n}", environment=[{"name": "N", "value": str(n % 2)}])] for n in (1, 2, 3)],
    "memory": ["512", "1024"],
    "runtime_platform": [{"cpu_architecture": "ARM64"}],
    **TAGGING,
}
CPU, MEMORY = ({"name": name, "metric": name, "target_value": 50} for name in ("cpu", "memory"))
# For each module, the values that each option may take.
CHOICES = {
    "ecs_service": {
        "task_definition": ["web:1", "web:2", "web", *({"containers": c} for c in DEFINITIONS["containers"])],
        "images": [{"web": "web:2"}, {"web": "web:9"}],
        "desired_count": [0, 2, 5],
        "autoscaling": [
            {"state": "absent"},
            {"min_capacity": 1, "max_capacity": 4},
            {"min_capacity": 3, "max_capacity": 9, "policies": [CPU]},
            {"min_capacity": 1, "max_capacity": 9, "policies": [CPU | {"target_value": 70}, MEMORY]},
        ],
        "capacity_provider_strategy": [[{"capacity_provider": name, "weight": 1}] for name in ("a", "b")],
        "deployment_configuration": [{"maximum_percent": 150}, {"deployment_circuit_breaker": {"enable": True}}],
        "network_configuration": [{"subnets": ["subnet-0a"]}, {"subnets": ["subnet-0b"], "assign_public_ip": True}],
        "placement_strategy": [[], [{"type": "random"}]],
        "purge_placement_strategy": [True],
        "enable_execute_command": [False, True],
        **TAGGING,
    },
    "ecs_taskdefinition": DEFINITIONS,
    "ecs_cluster": {
        "capacity_providers": [[], ["a"], ["a", "b"]],
        "purge_capacity_providers": [False],
        "settings": [[{"name": "containerInsights", "value": value}] for value in ("enabled", "disabled")],
        "configuration": [{"execute_command_configuration": {"logging": "NONE"}}],
        **TAGGING,
    },
}
NEEDED = {"ecs_service": "task_definition", "ecs_taskdefinition": "containers"}
# What ECS changes on a service as a result of a write.
KEPT_BY_ECS = {"deployments", "events", "runningCount", "currentServiceDeployment", "launchType"}
# The kind of resource that each write is to, and the keys of its request that only say which one.
WRITES = {
    "CreateService": (SERVICE, {"cluster", "serviceName", "clientToken"}),
    "UpdateService": (SERVICE, {"cluster", "service"}),
    "CreateCluster": (CLUSTER, {"clusterName"}),
    "UpdateCluster": (CLUSTER, {"cluster"}),
}


def draw(dice, module, *, is_first):
    choices = CHOICES[module]
    needed = NEEDED.get(module) if is_first or module == "ecs_taskdefinition" else None
    return {name: dice.choice(values) for name, values in choices.items() if name == needed or dice.random() < 0.4}


def snapshot(ecs):
    """Returns every resource by kind and name, with the keys that a task can set."""
    resources = {
        (CLUSTER, name): cluster | {"tags": ecs.tags[cluster["clusterArn"]]} for name, cluster in ecs.clusters.items()
    }
    for family, revisions in ecs.definitions.items():
        for revision in revisions:
            resources[DEFINITION, f"{family}:{revision['revision']}"] = {
                "tags": ecs.tags[revision["taskDefinitionArn"]]
            }
    for (_, name), service in ecs.services.items():
        own = {key: value for key, value in service.items() if key[0] != "_" and key not in KEPT_BY_ECS}
        resources[SERVICE, name] = own | {"tags": ecs.tags[service["serviceArn"]]}
    for target in ecs.scaling.values():
        resources[TARGET, "web"] = {"minCapacity": target["MinCapacity"], "maxCapacity": target["MaxCapacity"]}
        for name, policy in target["policies"].items():
            configuration = policy["TargetTrackingScalingPolicyConfiguration"]
            resources[POLICY, name] = {key[0].lower() + key[1:]: value for key, value in configuration.items()}
    return copy.deepcopy(resources)


def happened(before, after):
    """Returns the changes as (action, kind, name, key), where only a modification has keys."""
    changes = {("remove", *resource, None) for resource in before.keys() - after.keys()}
    changes |= {("add", kind, name.partition(":")[0], None) for kind, name in after.keys() - before.keys()}
    for resource in before.keys() & after.keys():
        keys = before[resource].keys() | after[resource].keys()
        changes |= {("modify", *resource, key) for key in keys if before[resource].get(key) != after[resource].get(key)}
    return changes


def top(path):
    return path.partition(".")[0].partition("[")[0]


def planned(plan):
    changes = set()
    for change in plan["changes"]:
        resource, keys = (change["kind"], change["name"]), {top(field["path"]) for field in change["fields"]}
        if change["kind"] == TARGET and "desiredCount" in keys:
            changes.add(("modify", SERVICE, "web", "desiredCount"))
            keys.remove("desiredCount")
        if change["action"] == "modify":
            changes |= {("modify", *resource, key) for key in keys - {"forceNewDeployment"}}
        else:
            changes.add((change["action"], *resource, None))
    return changes


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("module", CHOICES)
def test_a_real_run_writes_exactly_what_its_check_planned(ecs, module, seed):
    dice = random.Random(seed)
    for step in range(10 if module == "ecs_service" else 4):
        args = draw(dice, module, is_first=step == 0)
        before = snapshot(ecs)
        plan = ecs.run(module, args, check=True)["plan"]
        assert ecs.writes == []
        assert ecs.run(module, args | {"expect_plan": plan["digest"]})["plan"] == plan
        assert happened(before, snapshot(ecs)) == planned(plan), args
        assert bool(ecs.writes) == bool(plan["changes"]), args
        for call in (call for call in ecs.aws.calls if call.action in WRITES):
            kind, identity = WRITES[call.action]
            shown = {
                top(field["path"]) for change in plan["changes"] if change["kind"] == kind for field in change["fields"]
            }
            if any(change["kind"] == TARGET for change in plan["changes"]):
                shown |= {"desiredCount"} & fields({"plan": plan}).keys()
            assert {key for key, value in call.params.items() if value} - identity <= shown, args
        assert not ecs.run(module, args)["changed"], args
