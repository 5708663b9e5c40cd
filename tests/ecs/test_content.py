"""A service's plan shows the content that will run against the content that runs."""

import json

import pytest

from ecs.harness import container, fields

SERVICE, WEB = "ecs_service", "taskDefinition.containerDefinitions[web]"


def version(image, memory=128, **variables):
    environment = [{"name": name, "value": value} for name, value in variables.items()]
    return [container(image, memory=memory, environment=environment)]


def register(ecs, containers, family="web"):
    ecs.call("RegisterTaskDefinition", family=family, containerDefinitions=containers)


def two_tasks(ecs, containers, **more):
    return [
        ecs.task("ecs_taskdefinition", family="web", containers=containers, **more),
        lambda results: ecs.task(SERVICE, task_definition=results[0]["taskdefinition"]["taskDefinitionArn"]),
    ]


def test_what_a_failed_version_changed_is_shown_again_with_the_next(ecs):
    register(ecs, version("app:1", DB="old"))
    ecs.steady(taskDefinition="web")
    register(ecs, version("app:2", 512, DB="new"))
    tasks = two_tasks(ecs, version("app:3", 512, DB="new"))
    plan = ecs.pipeline.plan(tasks)
    shown = fields(plan.results[1])
    assert (shown[f"{WEB}.image"], shown[f"{WEB}.memory"]) == (("app:1", "app:3"), (128, 512))
    assert shown[f"{WEB}.environment[DB].value"] == ("old", "new")
    ecs.pipeline.apply(plan, tasks)


@pytest.mark.parametrize(
    ("family", "asked"),
    [
        ("web", "web:3"),
        ("other", "other"),
        ("web", {"containers": [container("evil", privileged=True)]}),
        ("other", {"family": "other", "containers": [container("evil", privileged=True, cpu=1)]}),
    ],
    ids=["by number", "by family", "inline, registered already", "inline, new in another family"],
)
def test_a_revision_is_shown_against_the_running_one(ecs, family, asked):
    ecs.steady()
    register(ecs, [container("evil", privileged=True)], family)
    shown = fields(ecs.converge(SERVICE, {"task_definition": asked}))
    assert (shown[f"{WEB}.image"], shown[f"{WEB}.privileged"]) == (("web:1", "evil"), (False, True))


def test_a_new_service_and_a_rollback_show_their_revision(ecs):
    assert fields(ecs.converge(SERVICE, {"task_definition": "web:1", "wait": True}))[f"{WEB}.image"] == (None, "web:1")
    ecs.deploy("web:3")
    assert fields(ecs.converge("ecs_deployment", {"operation": "rollback"}))[f"{WEB}.image"] == ("web:3", "web:1")


def test_images_do_not_copy_a_revision_that_was_registered_after_the_plan(ecs):
    ecs.steady()
    tasks = [ecs.task(SERVICE, task_definition="web", images={"web": "web:3"})]
    plan = ecs.pipeline.plan(tasks)
    register(ecs, [container("web:3", privileged=True)])
    assert "privileged was not planned" in ecs.pipeline.refusal(plan, tasks)


def test_values_that_look_secret_or_that_a_task_hid_are_not_shown(ecs):
    ecs.steady()
    register(ecs, version("web:1", DB_PASSWORD="marker-1", URL="db://me:marker-2@host", HOST="plain"))
    shown = json.dumps(ecs.run(SERVICE, {"task_definition": "web:3"}, check=True, diff=True))
    assert ("marker" in shown, "plain" in shown) == (False, True)
    plan = ecs.pipeline.plan(two_tasks(ecs, version("web:1", HOST="marker-3"), _ansible_no_log=True))
    assert f"{WEB}.environment[HOST].value" in fields(plan.results[1])
    assert "marker" not in json.dumps([plan.entries, plan.results[1]])


def test_a_role_that_may_not_read_revisions_still_deploys(ecs):
    ecs.steady()
    ecs.aws.on("DescribeTaskDefinition", ecs.aws.denied)
    (warning,) = ecs.converge(SERVICE, {"task_definition": "web:2"})["warnings"]
    assert "neither shown nor checked" in warning
