"""ecs_service: what it compares, what it sends, and what it costs."""

import pytest

from ecs.harness import NETWORK, actions, container, fields
from ecs.scripted import NEVER
from testbed.aws import json_reply

SERVICE = "AWS::ECS::Service"
BALANCER = {"targetGroupArn": "arn:tg/blue", "containerName": "web", "containerPort": 80}
API_NETWORK = {"awsvpcConfiguration": {"subnets": ["subnet-0a"], "securityGroups": ["sg-0a"]}}
HOOK = {"hook_target_arn": "arn:fn", "lifecycle_stages": ["POST_SCALE_UP"], "hook_details": {"My_Key": [1, 2.5, True]}}
CONNECT = {"enabled": True, "namespace": "shop", "services": [{"port_name": "http", "client_aliases": [{"port": 80}]}]}

# Each option, with a value that differs from a plain service's, and the API's name for it.
SETTINGS = [
    ("task_definition", "web:2", "taskDefinition"),
    ("desired_count", 0, "desiredCount"),
    ("availability_zone_rebalancing", "DISABLED", "availabilityZoneRebalancing"),
    ("deployment_configuration", {"maximum_percent": "150"}, "deploymentConfiguration"),
    ("deployment_configuration", {"strategy": "BLUE_GREEN", "lifecycle_hooks": [HOOK]}, "deploymentConfiguration"),
    ("deployment_configuration", {"alarms": {"alarm_names": ["5xx"], "enable": True}}, "deploymentConfiguration"),
    ("deployment_controller", {"type": "CODE_DEPLOY"}, "deploymentController"),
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
    ("service_connect_configuration", CONNECT, "serviceConnectConfiguration"),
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


@pytest.mark.parametrize(("option", "value", "field"), SETTINGS, ids=[setting[0] for setting in SETTINGS])
def test_a_change_to_one_setting_is_sent_alone_and_converges(ecs, option, value, field):
    ecs.namespaces["ns-1"] = "shop"
    ecs.steady()
    result = ecs.converge("ecs_service", {option: value})
    assert actions(result) == [("modify", SERVICE, "web")]
    assert ecs.sent("UpdateService").keys() == {"cluster", "service", field}


def test_creates_a_service_with_every_setting(ecs):
    ecs.namespaces["ns-1"] = "shop"
    args = {option: value for option, value, _ in SETTINGS} | {
        "deployment_controller": {"type": "ECS"},
        "capacity_provider_strategy": [{"capacity_provider": "FARGATE", "weight": 1}],
        "scheduling_strategy": "REPLICA",
        "role": "ecsServiceRole",
        "tags": {"Team_Name": "checkout"},
    }
    result = ecs.converge("ecs_service", args)
    assert actions(result) == [("add", SERVICE, "web")]
    assert result["service"]["tags"] == {"Team_Name": "checkout"}
    assert ecs.sent("CreateService").keys() == {field for _, _, field in SETTINGS} | {
        *("cluster", "serviceName", "clientToken", "capacityProviderStrategy", "schedulingStrategy", "role", "tags")
    }


def test_percentages_reach_the_api_as_integers(ecs):
    args = {
        "task_definition": "web:1",
        "deployment_configuration": {"maximum_percent": "150", "minimum_healthy_percent": 75},
    }
    ecs.converge("ecs_service", args | {"client_token": "mine", "role": "", "load_balancers": []})
    assert ecs.sent("CreateService") == {
        "cluster": "default",
        "serviceName": "web",
        "clientToken": "mine",
        "taskDefinition": "web:1",
        "desiredCount": 1,
        "deploymentConfiguration": {"maximumPercent": 150, "minimumHealthyPercent": 75},
    }


def test_hook_details_keep_their_keys_and_types(ecs):
    ecs.steady()
    result = ecs.run("ecs_service", {"deployment_configuration": {"lifecycle_hooks": [HOOK]}})
    for document in (ecs.sent("UpdateService"), result["service"]):
        assert document["deploymentConfiguration"]["lifecycleHooks"][0]["hookDetails"] == HOOK["hook_details"]


def test_omitted_keys_keep_their_live_values(ecs):
    breaker = {"deploymentCircuitBreaker": {"enable": True, "rollback": False}, "maximumPercent": 150}
    live = ecs.steady(deploymentConfiguration=breaker, networkConfiguration=API_NETWORK)
    args = {
        "deployment_configuration": {"deployment_circuit_breaker": {"rollback": True}},
        "network_configuration": {"assign_public_ip": True},
    }
    assert fields(ecs.converge("ecs_service", args)) == {
        "deploymentConfiguration.deploymentCircuitBreaker.rollback": (False, True),
        "networkConfiguration.awsvpcConfiguration.assignPublicIp": ("DISABLED", "ENABLED"),
    }
    assert live["deploymentConfiguration"]["deploymentCircuitBreaker"]["enable"]
    assert live["deploymentConfiguration"]["maximumPercent"] == 150
    assert live["networkConfiguration"]["awsvpcConfiguration"]["securityGroups"] == ["sg-0a"]


def test_a_new_strategy_leaves_the_old_ones_settings_behind(ecs):
    ecs.steady(deploymentConfiguration={"strategy": "CANARY", "canaryConfiguration": {"canaryPercent": 20}})
    ecs.converge("ecs_service", {"deployment_configuration": {"strategy": "ROLLING"}})
    assert "canaryConfiguration" not in ecs.sent("UpdateService")["deploymentConfiguration"]


def test_a_converged_service_costs_one_call(ecs):
    args = {"task_definition": "web:1", "network_configuration": NETWORK, "tags": {"a": "b"}, "wait": True}
    ecs.run("ecs_service", args)
    result = ecs.run("ecs_service", args, progress=True)
    assert not result["changed"]
    assert ecs.aws.actions == ["DescribeServices"]
    assert "_gantry_progress" not in result


@pytest.mark.parametrize("name", ["web:2", "web", "{arn}:2", "{arn}"])
def test_every_spelling_of_a_task_definition_converges(ecs, name):
    ecs.steady()
    result = ecs.converge("ecs_service", {"task_definition": name.format(arn=ecs.arn("task-definition/web"))})
    assert fields(result)["taskDefinition"][1].endswith("web:2")


def test_order_counts_only_where_it_means_something(ecs):
    strategy = [{"type": "spread", "field": "instanceId"}, {"type": "random"}]
    balancers = [BALANCER, BALANCER | {"targetGroupArn": "arn:tg/green"}]
    ecs.steady(loadBalancers=balancers, placementStrategy=strategy)
    assert not ecs.run("ecs_service", {"load_balancers": balancers[::-1], "placement_strategy": strategy})["changed"]
    assert ecs.run("ecs_service", {"placement_strategy": strategy[::-1]})["changed"]


@pytest.mark.parametrize(
    ("option", "field", "value"),
    [
        ("load_balancers", "loadBalancers", [BALANCER]),
        ("service_registries", "serviceRegistries", [{"registryArn": "arn:registry"}]),
        ("placement_constraints", "placementConstraints", [{"type": "distinctInstance"}]),
        ("placement_strategy", "placementStrategy", [{"type": "random"}]),
    ],
)
def test_only_a_purge_empties_a_list_that_the_peer_ignores(ecs, option, field, value):
    live = ecs.steady(**{field: value})
    assert not ecs.run("ecs_service", {option: []})["changed"]
    ecs.converge("ecs_service", {f"purge_{option}": True})
    assert live[field] == []


def test_service_connect_is_turned_on_and_off_only_in_so_many_words(ecs):
    ecs.namespaces |= {"ns-1": "shop", "ns-2": "other"}
    ecs.steady()
    unsaid = {"service_connect_configuration": {"namespace": "other"}}
    assert "needs enabled: true" in ecs.fail("ecs_service", unsaid)["msg"]
    ecs.run("ecs_service", {"service_connect_configuration": CONNECT})
    assert fields(ecs.converge("ecs_service", unsaid))["serviceConnectConfiguration.namespace"][1] == "other"
    ecs.converge("ecs_service", {"service_connect_configuration": CONNECT | {"enabled": False}})
    assert ecs.sent("UpdateService")["serviceConnectConfiguration"] == {"enabled": False}


def test_tags_change_without_a_deployment(ecs):
    live = ecs.steady(tags=[{"key": key, "value": "old"} for key in ("a", "b", "aws:cloudformation:stack-name")])
    assert fields(ecs.converge("ecs_service", {"tags": {"a": "new"}})) == {"tags.a": ("old", "new")}
    assert ecs.writes == ["TagResource"]
    assert not ecs.run("ecs_service", {"purge_tags": True})["changed"]
    result = ecs.converge("ecs_service", {"tags": {"a": "new"}, "purge_tags": True})
    assert (
        result["service"]["tags"]
        == ecs.tags[live["serviceArn"]]
        == {"a": "new", "aws:cloudformation:stack-name": "old"}
    )


def test_moves_to_capacity_providers_and_back(ecs):
    live = ecs.steady(launchType="FARGATE", networkConfiguration=API_NETWORK)
    ecs.converge("ecs_service", {"capacity_provider_strategy": [{"capacity_provider": "FARGATE_SPOT", "weight": 1}]})
    assert "launchType" not in live
    ecs.converge("ecs_service", {"launch_type": "FARGATE"})
    assert live["launchType"] == "FARGATE"


def test_a_return_to_another_launch_type_is_no_success(ecs):
    ecs.steady(capacityProviderStrategy=[{"capacityProvider": "FARGATE"}])
    result = ecs.fail("ecs_service", {"launch_type": "FARGATE"})
    assert result["changed"]
    assert "went back to launch type EC2" in result["msg"]


def test_a_forced_deployment_needs_nothing_else(ecs):
    live = ecs.steady()
    result = ecs.run("ecs_service", {"force_new_deployment": True})
    assert fields(result) == {"forceNewDeployment": (False, True)}
    assert len(live["deployments"]) == 2


@pytest.mark.parametrize("check", [False, True])
@pytest.mark.parametrize(
    ("option", "value"), [("launch_type", "FARGATE"), ("role", "other"), ("scheduling_strategy", "DAEMON")]
)
def test_what_cannot_be_updated_fails_with_that_reason(ecs, option, value, check):
    ecs.steady()
    result = ecs.fail("ecs_service", {option: value, "desired_count": 5}, check=check)
    assert f"ECS cannot change {option} on an existing service" in result["msg"]
    assert ecs.writes == []


@pytest.mark.parametrize(
    ("controller", "withheld"),
    [("CODE_DEPLOY", []), ("EXTERNAL", ["deployment_configuration"])],
)
def test_other_controllers_get_only_what_they_allow(ecs, controller, withheld):
    live = ecs.steady(deploymentController={"type": controller})
    args = {
        "task_definition": "web:2",
        "desired_count": 3,
        "network_configuration": NETWORK,
        "deployment_configuration": {"maximum_percent": 150},
        "force_new_deployment": True,
        "wait": True,
    }
    result = ecs.converge("ecs_service", args)
    assert result["withheld"] == [*withheld, "network_configuration", "task_definition", "force_new_deployment"]
    assert f"task_definition was not applied: under the {controller} controller" in " ".join(result["warnings"])
    assert live["desiredCount"] == 3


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
    assert "needs a task_definition" in ecs.fail("ecs_service", {"desired_count": 2}, check=True)["msg"]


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


def test_a_spent_client_token_is_no_success(ecs):
    args = {"task_definition": "web:1", "client_token": "mine"}
    ecs.run("ecs_service", args)
    ecs.call("DeleteService", service="web", force=True)
    assert "client_token belongs to an earlier service" in ecs.fail("ecs_service", args)["msg"]
