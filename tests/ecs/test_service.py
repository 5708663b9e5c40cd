"""ecs_service: what it compares, what it sends, and what it costs."""

import pytest

from ecs.harness import NETWORK, actions, container, fields
from ecs.scripted import NEVER
from testbed.aws import json_reply

SERVICE = "AWS::ECS::Service"
BALANCER = {"targetGroupArn": "arn:tg/blue", "containerName": "web", "containerPort": 80}
API_NETWORK = {"awsvpcConfiguration": {"subnets": ["subnet-0a"], "securityGroups": ["sg-0a"]}}
HOOK = {"hook_target_arn": "arn:fn", "lifecycle_stages": ["POST_SCALE_UP"], "hook_details": {"My_Key": [1, 2.5, True]}}
STAGES = {"strategy": "BLUE_GREEN", "lifecycle_hooks": [HOOK]}
ALARMS = {"alarm_names": ["5xx"], "enable": True}
CONNECT = {"enabled": True, "namespace": "shop", "services": [{"port_name": "http", "client_aliases": [{"port": 80}]}]}

# Each option, with a value that differs from a plain service's, and the API's name for it.
SETTINGS = [
    ("task_definition", "web:2", "taskDefinition"),
    ("desired_count", 0, "desiredCount"),
    ("availability_zone_rebalancing", "DISABLED", "availabilityZoneRebalancing"),
    ("deployment_configuration", STAGES | {"maximum_percent": "150", "alarms": ALARMS}, "deploymentConfiguration"),
    ("enable_ecs_managed_tags", True, "enableECSManagedTags"),
    ("enable_execute_command", True, "enableExecuteCommand"),
    ("gateway_connectors", [{"port_name": "http"}], "gatewayConnectors"),
    ("health_check_grace_period_seconds", 30, "healthCheckGracePeriodSeconds"),
    ("load_balancers", [BALANCER | {"containerPort": "80"}], "loadBalancers"),
    (
        "monitoring",
        {"metric_configurations": [{"metric_names": ["CPUUtilization"], "resolution_seconds": 20}]},
        "monitoring",
    ),
    ("network_configuration", NETWORK, "networkConfiguration"),
    ("placement_constraints", [{"type": "distinctInstance"}], "placementConstraints"),
    ("placement_strategy", [{"type": "binpack", "field": "memory"}, {"type": "random"}], "placementStrategy"),
    ("platform_version", "1.4.0", "platformVersion"),
    ("propagate_tags", "SERVICE", "propagateTags"),
    (
        "service_connect_configuration",
        CONNECT | {"container_configurations": [{"log_level": "DEBUG"}]},
        "serviceConnectConfiguration",
    ),
    ("service_registries", [{"registry_arn": "arn:registry"}], "serviceRegistries"),
    ("volume_configurations", [{"name": "data", "managed_ebs_volume": {"role_arn": "arn:r"}}], "volumeConfigurations"),
    (
        "vpc_lattice_configurations",
        [{"port_name": "http", "role_arn": "arn:r", "target_group_arn": "arn:tg"}],
        "vpcLatticeConfigurations",
    ),
]


def test_updates_every_setting(ecs):
    ecs.namespaces["ns-1"] = "shop"
    ecs.steady()
    result = ecs.converge("ecs_service", {option: value for option, value, _ in SETTINGS})
    assert actions(result) == [("modify", SERVICE, "web")]
    assert ecs.sent("UpdateService").keys() == {field for _, _, field in SETTINGS} | {"cluster", "service"}


def test_creates_a_service_with_every_setting(ecs):
    ecs.namespaces["ns-1"] = "shop"
    args = {option: value for option, value, _ in SETTINGS} | {
        "deployment_controller": {"type": "ECS"},
        "capacity_provider_strategy": [{"capacity_provider": "FARGATE", "weight": 1}],
        "scheduling_strategy": "REPLICA",
        "role": "ecsServiceRole",
        "client_token": "mine",
        "tags": {"Team_Name": "checkout"},
    }
    result = ecs.converge("ecs_service", args)
    assert actions(result) == [("add", SERVICE, "web")]
    assert result["service"]["tags"] == {"Team_Name": "checkout"}
    assert ecs.sent("CreateService").keys() == {field for _, _, field in SETTINGS} | {
        *("cluster", "serviceName", "clientToken", "deploymentController", "capacityProviderStrategy"),
        *("schedulingStrategy", "role", "tags"),
    }


def test_hook_details_keep_their_keys_and_types(ecs):
    ecs.steady()
    result = ecs.run("ecs_service", {"deployment_configuration": {"lifecycle_hooks": [HOOK]}})
    for document in (ecs.sent("UpdateService"), result["service"]):
        assert document["deploymentConfiguration"]["lifecycleHooks"][0]["hookDetails"] == HOOK["hook_details"]


def test_a_converged_service_costs_one_call(ecs):
    args = {"task_definition": "web:1", "network_configuration": NETWORK, "tags": {"a": "b"}, "wait": True}
    ecs.run("ecs_service", args)
    result = ecs.run("ecs_service", args, progress=True)
    assert not result["changed"]
    assert ecs.aws.actions == ["DescribeServices"]
    assert "_gantry_progress" not in result


@pytest.mark.parametrize("name", ["web", "{arn}"])
def test_a_bare_family_means_its_latest_revision(ecs, name):
    ecs.steady()
    result = ecs.converge("ecs_service", {"task_definition": name.format(arn=ecs.arn("task-definition/web"))})
    assert fields(result)["taskDefinition"][1].endswith("web:2")


def test_a_namespace_is_compared_by_name_though_ecs_shows_its_arn(ecs):
    ecs.namespaces |= {"ns-1": "shop", "ns-2": "other"}
    ecs.steady()
    ecs.run("ecs_service", {"service_connect_configuration": CONNECT})
    result = ecs.converge("ecs_service", {"service_connect_configuration": {"namespace": "other"}})
    assert fields(result)["serviceConnectConfiguration.namespace"][1] == "other"


def test_moves_to_capacity_providers_and_back(ecs):
    live = ecs.steady(launchType="FARGATE", networkConfiguration=API_NETWORK)
    ecs.converge("ecs_service", {"capacity_provider_strategy": [{"capacity_provider": "FARGATE_SPOT", "weight": 1}]})
    assert "launchType" not in live
    ecs.converge("ecs_service", {"launch_type": "FARGATE"})
    assert live["launchType"] == "FARGATE"


def test_the_result_names_what_another_controller_withholds(ecs):
    live = ecs.steady(deploymentController={"type": "CODE_DEPLOY"})
    result = ecs.converge("ecs_service", {"task_definition": "web:2", "desired_count": 3, "wait": True})
    assert (result["withheld"], live["desiredCount"]) == (["task_definition"], 3)
    assert "task_definition was not applied" in result["warnings"][0]


def test_an_external_service_needs_only_a_name(ecs):
    ecs.converge("ecs_service", {"deployment_controller": {"type": "EXTERNAL"}})
    assert "taskDefinition" not in ecs.sent("CreateService")


def test_security_groups_are_found_by_name_in_the_subnets_vpc(ecs):
    ec2 = ecs.aws.client("ec2")
    vpcs = [ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"] for _ in range(2)]
    groups = [ec2.create_security_group(GroupName="web", Description="web", VpcId=vpc)["GroupId"] for vpc in vpcs]
    subnet = ec2.create_subnet(VpcId=vpcs[0], CidrBlock="10.0.0.0/24")["Subnet"]["SubnetId"]
    live = ecs.steady()

    def network(*names):
        return {"network_configuration": {"subnets": [subnet], "security_groups": names}}

    ecs.converge("ecs_service", network("web", "sg-0a"))
    assert live["networkConfiguration"]["awsvpcConfiguration"]["securityGroups"] == [groups[0], "sg-0a"]
    assert 'no security group named "wbe"' in ecs.fail("ecs_service", network("wbe"))["msg"]
    ecs.converge("ecs_service", network())
    (default,) = live["networkConfiguration"]["awsvpcConfiguration"]["securityGroups"]
    assert ec2.describe_security_groups(GroupIds=[default])["SecurityGroups"][0]["GroupName"] == "default"


def test_one_plan_registers_and_deploys(ecs):
    live = ecs.steady()
    args = {"task_definition": {"state": "present", "containers": [container("web:3")]}, "wait": True}
    result = ecs.converge("ecs_service", args)
    assert actions(result) == [("add", "AWS::ECS::TaskDefinition", "web"), ("modify", SERVICE, "web")]
    assert fields(result) == {
        "containerDefinitions[web].image": ("web:1", "web:3"),
        "taskDefinition": ("web:1", "web:(new revision)"),
    }
    assert live["taskDefinition"].endswith("/web:3")


def test_an_inline_definition_reuses_the_running_or_the_latest_revision(ecs):
    ecs.steady()
    assert not ecs.run("ecs_service", {"task_definition": {"containers": [container("web:1")]}})["changed"]
    ecs.converge("ecs_service", {"task_definition": {"containers": [container("web:2")]}})
    assert ecs.writes == ["UpdateService"]


def test_a_denied_plan_registers_nothing(ecs):
    result = ecs.fail("ecs_service", {"task_definition": {"containers": [container("web:3")]}, "deny": ["add"]})
    assert "AWS::ECS::TaskDefinition" in result["msg"]
    assert ecs.writes == []


def test_check_mode_plans_what_earlier_tasks_have_yet_to_make(ecs):
    args = {"cluster": "new", "task_definition": "unregistered"}
    assert actions(ecs.run("ecs_service", args, check=True)) == [("add", SERVICE, "web")]
    assert "unregistered has no active revision" in ecs.fail("ecs_service", args)["msg"]
    assert (
        "there is no cluster new"
        in ecs.fail("ecs_service", args | {"task_definition": "web", "wait_timeout": 0})["msg"]
    )


def test_the_digest_follows_what_the_task_manages(ecs):
    live = ecs.steady()

    def digest(**more):
        args = {"task_definition": "web", "health_check_grace_period_seconds": 9} | more
        return ecs.run("ecs_service", args, check=True)["plan"]["digest"]

    reviewed = digest()
    live |= {"desiredCount": 7, "enableExecuteCommand": True}
    assert digest(wait=True, access_key="AKIAOTHERMACHINE", cluster=live["clusterArn"]) == reviewed
    assert digest(region="eu-west-1") != reviewed
    live["healthCheckGracePeriodSeconds"] = 5
    drifted = digest()
    ecs.call("RegisterTaskDefinition", family="web", containerDefinitions=[container("web:3")])
    assert len({reviewed, drifted, digest()}) == 3
    assert "no longer the one" in ecs.fail("ecs_service", {"task_definition": "web", "expect_plan": reviewed})["msg"]
    assert ecs.writes == []


@pytest.mark.parametrize("state", ["present", "absent", "deleting"])
def test_only_not_found_means_absent(ecs, state):
    args = {"state": state, "task_definition": "web:1"}
    ecs.aws.on("DescribeServices", ecs.aws.denied)
    assert "ecs:DescribeServices" in ecs.fail("ecs_service", args)["msg"]
    ecs.aws.on("DescribeServices", json_reply({"failures": [{"arn": "web", "reason": "INTERNAL_ERROR"}]}))
    assert "INTERNAL_ERROR" in ecs.fail("ecs_service", args)["msg"]
    assert ecs.writes == []


def test_deletes_and_waits(ecs):
    live = ecs.steady()
    ecs.steps = 2
    assert "force_deletion" in ecs.run("ecs_service", {"state": "absent"}, check=True)["warnings"][0]
    assert "force_deletion" in ecs.fail("ecs_service", {"state": "absent"})["msg"]
    args = {"state": "absent", "force_deletion": True, "wait": True}
    assert "deny forbids" in ecs.fail("ecs_service", args | {"deny": ["remove"]})["msg"]
    result = ecs.converge("ecs_service", args)
    assert actions(result) == [("remove", SERVICE, "web")]
    assert result["ansible_facts"]["serviceName"] == "web"
    assert live["status"] == "INACTIVE"


@pytest.mark.parametrize("args", [{"state": "absent", "wait": True}, {"state": "deleting"}])
def test_a_draining_service_is_waited_for_and_not_deleted_again(ecs, args):
    live = ecs.steady()
    ecs.call("DeleteService", service="web", force=True)
    ecs.steps = NEVER
    assert not ecs.run("ecs_service", args, check=True)["changed"]
    assert "still DRAINING: timed out" in ecs.fail("ecs_service", args | {"delay": 0})["msg"]
    ecs.steps = live["_reads"] + 2
    assert not ecs.run("ecs_service", args)["changed"]
    assert live["status"] == "INACTIVE"
    for gone in ({}, {"name": "other"}, {"cluster": "other"}):
        assert not ecs.run("ecs_service", args | gone)["changed"]


@pytest.mark.parametrize("steps", [0, 3], ids=["inactive", "draining"])
def test_a_deleted_service_is_created_anew(ecs, steps):
    ecs.steady()
    ecs.call("DeleteService", service="web", force=True)
    ecs.steps = steps
    assert actions(ecs.converge("ecs_service", {"task_definition": "web:2"})) == [("add", SERVICE, "web")]
    assert ecs.service("web")["status"] == "ACTIVE"


def test_a_client_token_serves_for_any_number_of_services(ecs):
    args = {"task_definition": "web:1", "client_token": "mine"}
    ecs.run("ecs_service", args)
    ecs.call("DeleteService", service="web", force=True)
    for name in ("web", "other"):
        ecs.run("ecs_service", args | {"name": name})
        assert ecs.service(name)["status"] == "ACTIVE"


def test_two_runs_at_once_with_one_client_token_create_one_service(ecs):
    ecs.aws.on("DescribeServices", lambda *_: json_reply({"services": [], "failures": [{"reason": "MISSING"}]}))
    args = {"task_definition": "web:1", "client_token": "mine"}
    first, second = (ecs.run("ecs_service", args)["service"]["createdAt"] for _ in "12")
    assert first == second
