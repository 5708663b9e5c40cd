import pytest

from ecs.harness import actions, container
from testbed.aws import error_reply

MODULE = "ecs_taskdefinition"
KIND = "AWS::ECS::TaskDefinition"
APP = container(
    portMappings=[{"containerPort": "80"}, {"container_port": 443}],
    environment=[{"name": "A", "value": 1}, {"name": "B", "value": ""}],
    healthCheck={"command": ["CMD", "true"]},
    dockerLabels={"Own_Key.x": "y"},
    command=["serve", "now"],
)
FARGATE = {
    "launch_type": "FARGATE",
    "network_mode": "awsvpc",
    "cpu": ".25 vCPU",
    "memory": "1 GB",
    "execution_role_arn": "ecsTaskExecutionRole",
    "containers": [APP, container(name="sidecar", essential=False)],
    "volumes": [{"name": "scratch"}, {"name": "shared", "efsVolumeConfiguration": {"fileSystemId": "fs-1"}}],
}


@pytest.mark.parametrize("args", [FARGATE, {"containers": [APP]}, {"containers": [APP], "network_mode": "default"}])
def test_converges_after_the_servers_defaults(ecs, args):
    result = ecs.converge(MODULE, args)
    assert actions(result) == [("add", KIND, "app")]
    assert result["taskdefinition"]["revision"] == 1
    assert result["taskdefinition"]["containerDefinitions"][0]["dockerLabels"] == {"Own_Key.x": "y"}


def test_a_converged_definition_costs_one_call_however_many_revisions_exist(ecs):
    for number in range(3, 301):
        ecs.call("RegisterTaskDefinition", family="web", containerDefinitions=[container(f"web:{number}")])
    assert not ecs.run(MODULE, {"family": "web", "containers": [container("web:300")]})["changed"]
    assert ecs.aws.actions == ["DescribeTaskDefinition"]


def test_tags_change_in_place(ecs):
    ecs.run(MODULE, FARGATE | {"tags": {"a": "1", "b": "1"}})
    result = ecs.converge(MODULE, FARGATE | {"tags": {"a": "2"}, "purge_tags": True})
    assert actions(result) == [("modify", KIND, "app:1")]
    assert ecs.tags[result["taskdefinition"]["taskDefinitionArn"]] == {"a": "2"}


def test_a_numbered_revision_must_match_or_be_next(ecs):
    def numbered(revision, image):
        return {"family": "web", "revision": revision, "containers": [container(image)]}

    assert not ecs.run(MODULE, numbered(1, "web:1"))["changed"]
    assert "differs in containerDefinitions[web].image" in ecs.fail(MODULE, numbered(1, "web:2"))["msg"]
    assert "there is no web:4" in ecs.fail(MODULE, numbered(5, "web:2"), check=True)["msg"]
    assert ecs.converge(MODULE, numbered(3, "web:2"))["taskdefinition"]["revision"] == 3
    ecs.call("DeregisterTaskDefinition", taskDefinition="web:1")
    assert "web:1 is INACTIVE" in ecs.fail(MODULE, numbered(1, "web:1"))["msg"]


def test_deregisters_one_revision(ecs):
    assert "names no revision" in ecs.fail(MODULE, {"state": "absent", "family": "web"})["msg"]
    assert actions(ecs.converge(MODULE, {"state": "absent", "family": "web", "revision": 1})) == [
        ("remove", KIND, "web:1")
    ]
    ecs.converge(MODULE, {"state": "absent", "arn": ecs.arn("task-definition/web:2")})
    assert [revision["status"] for revision in ecs.definitions["web"]] == ["INACTIVE", "INACTIVE"]
    assert not ecs.run(MODULE, {"state": "absent", "family": "web", "revision": 9})["changed"]


@pytest.mark.parametrize(
    ("module", "args"),
    [
        (MODULE, {"containers": [APP]}),
        (MODULE, {"state": "absent", "revision": 1}),
        ("ecs_taskdefinition_info", {"task_definition": "web"}),
    ],
)
def test_a_denied_describe_is_not_absence(ecs, module, args):
    ecs.aws.on("DescribeTaskDefinition", lambda call, _: error_reply(call, "ClientException", "User is not authorized"))
    assert "not authorized" in ecs.fail(module, args)["msg"]
    assert ecs.writes == []


def test_info_is_in_snake_case_but_for_the_users_keys(ecs):
    ecs.run(MODULE, FARGATE | {"tags": {"Team": "a"}})
    result = ecs.run("ecs_taskdefinition_info", {"task_definition": "app"})
    assert (result["revision"], result["network_mode"], result["tags"]) == (1, "awsvpc", {"Team": "a"})
    assert result["container_definitions"][0]["docker_labels"] == {"Own_Key.x": "y"}
    assert ecs.run("ecs_taskdefinition_info", {"task_definition": "other"}) == {"changed": False}
