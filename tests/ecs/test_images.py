"""Deploying an image, and copying a task definition."""

import pytest

from ecs.harness import actions, container, fields

RICH = {
    "family": "web",
    "networkMode": "awsvpc",
    "cpu": "256",
    "memory": "512",
    "requiresCompatibilities": ["FARGATE"],
    "executionRoleArn": "run",
    "ephemeralStorage": {"sizeInGiB": 30},
    "volumes": [{"name": "scratch"}],
    "containerDefinitions": [
        container("web:3", portMappings=[{"containerPort": 80}], dockerLabels={"Own_Key": "x"}),
        container("router:1", name="router", firelensConfiguration={"type": "fluentbit", "options": {"Own-Key": "y"}}),
    ],
    "tags": [{"key": "team", "value": "a"}, {"key": "aws:cloudformation:stack-name", "value": "web"}],
}
IDENTITY = ("taskDefinitionArn", "revision", "registeredAt")


def content(revision):
    return {key: value for key, value in revision.items() if key not in IDENTITY}


def test_copies_the_running_revision_and_keeps_all_else(ecs):
    expected = content(ecs.call("RegisterTaskDefinition", **RICH)["taskDefinition"])
    live = ecs.steady(taskDefinition="web:3")
    ecs.call("RegisterTaskDefinition", family="web", containerDefinitions=[container("someone else's")])
    result = ecs.converge("ecs_service", {"images": {"web": "web:new"}, "wait": True})
    assert fields(result) == {
        "containerDefinitions[web].image": ("web:3", "web:new"),
        "taskDefinition": ("web:3", "web:(new revision)"),
    }
    expected["containerDefinitions"][0]["image"] = "web:new"
    assert content(ecs.definition(live["taskDefinition"])) == expected
    assert ecs.tags[live["taskDefinition"]] == {"team": "a"}


def test_a_revision_that_matches_is_used_again(ecs):
    ecs.steady()
    assert actions(ecs.converge("ecs_service", {"images": {"web": "web:2"}})) == [
        ("modify", "AWS::ECS::Service", "web")
    ]
    ecs.call("DeregisterTaskDefinition", taskDefinition="web:2")
    assert not ecs.run("ecs_service", {"images": {"web": "web:2"}})["changed"]


@pytest.mark.parametrize("start", ["web:1", "web", {"containers": [container()]}])
def test_a_task_definition_is_what_to_start_from(ecs, start):
    ecs.converge("ecs_service", {"task_definition": start, "images": {"web": "web:new"}})
    assert ecs.definition(ecs.service("web")["taskDefinition"])["containerDefinitions"][0]["image"] == "web:new"


def test_the_options_of_a_revision_are_no_change(ecs):
    ecs.call("RegisterTaskDefinition", **RICH)
    options = ecs.run("ecs_taskdefinition_info", {"task_definition": "web"})["options"]
    assert options["family"] == "web"
    assert not ecs.run("ecs_taskdefinition", options | {"purge_tags": True})["changed"]
