"""A chart's crds/ folder, after the first install."""

import pytest

from helm.charts import chart, definition, manifest
from helm.release import changes, settings
from testbed.pipeline import Pipeline


@pytest.fixture
def behind(web, tmp_path):
    """The release, with a chart whose CRD and Widget have since swapped a field for another."""

    def write(field):
        widget = manifest(f"{web.widget_group}/v1", "Widget", "web", f"spec: {{{field}: 1}}")
        crd = definition(web.widget_group).replace('"size"', f'"{field}"')
        web.chart = chart(tmp_path / "app", {"a.yaml": widget}, files={"crds/a.yaml": crd})

    write("size")
    web.run()
    assert "crds_behind" not in settings(web.run(values={"a": 1}))
    write("weight")
    return web


def schema(web):
    path = f"/apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.{web.widget_group}"
    (version,) = web.cluster.request("GET", path)["spec"]["versions"]
    return sorted(version["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"])


def test_the_plan_says_that_they_are_behind(behind):
    result = behind.run()
    assert settings(result)["crds_behind"] == (None, [f"widgets.{behind.widget_group}"])
    assert (any("crds: upgrade" in each for each in result["warnings"]), schema(behind)) == (True, ["colour", "size"])

    alone = behind.run(crds="upgrade")
    assert [kind for _, kind, _ in changes(alone)] == ["CustomResourceDefinition"]
    assert (alone["status"]["revision"], schema(behind)) == (result["status"]["revision"], ["colour", "weight"])
    behind.assert_converged(crds="upgrade")


def test_they_are_upgraded_first_and_under_the_plan(behind, modules):
    pipeline, tasks = Pipeline(modules), [("helm", behind.args(crds="upgrade"))]
    plan = pipeline.plan(tasks)
    assert [kind for _, kind, _ in changes(plan.results[0])] == ["CustomResourceDefinition", "Widget"]
    assert (plan.results[0].get("warnings"), schema(behind)) == (None, ["colour", "size"])
    pipeline.apply(plan, tasks)
    assert behind.get("widgets")["spec"] == {"colour": "grey", "weight": 1}


def test_a_user_who_may_not_read_them_can_still_upgrade(behind):
    path = f"/apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.{behind.widget_group}"
    behind.api.on(f"GET {path}", behind.api.denied)
    assert "forbidden" in behind.fail(crds="upgrade")["msg"]
    assert behind.run()["changed"]
