"""An approval holds for one state of one release in one cluster."""

import json

import pytest

from helm.charts import chart, config_map, hook, manifest, secret
from helm.release import changes, fields
from testbed.proxy import Reply

CLAIM = "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"
FILE = """data:
  app.conf: |
    db: {{ .Values.db }}
    built: "{{ now }}", by: us
    stage: {{ (lookup "v1" "ConfigMap" .Release.Namespace "site").data.stage }}
    ca: |{{ (genCA "web" 1).Cert | nindent 6 }}
"""


def deploy(web, **options):
    return [("helm", web.args(**{"values": {"greeting": "Hi"}} | options))]


@pytest.mark.parametrize("by", ["helm", "helm_rollback", "an edit"])
def test_a_plan_that_was_undone_is_spent(web, pipeline, by):
    web.run()
    tasks = deploy(web, drift="repair")
    plan = pipeline.plan(tasks)
    pipeline.apply(plan, tasks)
    assert web.record(2)["gantry"]["stamp"] == f"{plan.id}-1"
    if by == "helm":
        web.cli("rollback", "web")
    elif by == "helm_rollback":
        web.modules.run("helm_rollback", web.target)
    else:
        web.patch("configmaps", "web", {"data": {"index.html": "Hello"}})
    assert "the plan is for revision 1" in pipeline.refusal(plan, tasks)


def test_a_first_install_is_spent_once_a_later_release_has_failed(web, pipeline):
    plan = pipeline.plan(deploy(web))
    pipeline.apply(plan, deploy(web))
    web.fail(values={"greeting": "Later"}, wait=True, timeout=0)
    assert "has been created since" in pipeline.refusal(plan, deploy(web))


def test_a_password_that_was_rotated_is_not_written_back(web, pipeline, tmp_path):
    web.chart = chart(tmp_path / "app", {"a.yaml": secret("web", password=".Values.greeting")})
    web.run(values={"greeting": "first"})
    plan = pipeline.plan(deploy(web))
    web.patch("secrets", "web", {"stringData": {"password": "rotated"}})
    assert "a masked value has changed" in pipeline.refusal(plan, deploy(web))


def test_a_claim_that_was_made_again_is_not_removed(web, pipeline, tmp_path):
    web.chart = chart(tmp_path / "app", {"a.yaml": manifest("v1", "PersistentVolumeClaim", "web", CLAIM)})
    web.run()
    plan = pipeline.plan(removal := deploy(web, state="absent"))
    claim = web.patch("persistentvolumeclaims", "web", {"metadata": {"finalizers": None}})
    web.delete("persistentvolumeclaims")
    claim["metadata"] = {key: claim["metadata"][key] for key in ("name", "labels", "annotations")}
    web.create("persistentvolumeclaims", claim)
    assert "PersistentVolumeClaim web has been deleted and created again" in pipeline.refusal(plan, removal)


def test_another_cluster_at_the_same_address(web, pipeline):
    plan = pipeline.plan(deploy(web))
    other = Reply(body=json.dumps({"metadata": {"uid": "production"}}).encode())
    web.api.on("GET /api/v1/namespaces/kube-system", other, times=1)
    assert "(cluster producti)" in pipeline.refusal(plan, deploy(web))
    direct = deploy(web, kubeconfig=web.cluster.kubeconfig)
    assert len(pipeline.plan(direct).entries[0]["target"]["cluster_ca"]) == 64
    pipeline.apply(plan, direct)


def test_a_user_who_may_not_read_kube_system_goes_by_address(web, pipeline):
    web.api.on("GET /api/v1/namespaces/kube-system", web.api.denied)
    plan = pipeline.plan(deploy(web))
    assert "no entry" in pipeline.refusal(plan, deploy(web, kubeconfig=web.cluster.kubeconfig))
    pipeline.apply(plan, deploy(web))


@pytest.mark.parametrize("beside", ["", secret("web", a="randAlpha 20")], ids=["alone", "beside a Secret"])
def test_every_other_line_of_a_file_is_shown_and_held(web, pipeline, tmp_path, beside):
    web.chart = chart(tmp_path / "app", {"a.yaml": manifest("v1", "ConfigMap", "web", FILE), "b.yaml": beside})
    web.create("configmaps", {"metadata": {"name": "site"}, "data": {"stage": "blue"}})
    web.run(values={"db": "prod-db"})
    plan = pipeline.plan(tasks := deploy(web, values={"db": "staging-db"}))
    assert fields(plan.results[0], "ConfigMap")['data["app.conf"]'][1].splitlines() == [
        "db: staging-db",
        'built: "(known after apply)", by: us',
        "stage: blue",
        "ca: |",
        "  -----BEGIN (known after apply)",
    ]
    web.patch("configmaps", "site", {"data": {"stage": "green"}})
    assert "stage: green" in pipeline.refusal(plan, tasks)
    web.patch("configmaps", "site", {"data": {"stage": "blue"}})
    pipeline.apply(plan, tasks)


def test_a_file_in_a_secret_is_held_too(web, pipeline, tmp_path):
    web.chart = chart(
        tmp_path / "app", {"a.yaml": manifest("v1", "Secret", "web", FILE.replace("data:", "stringData:"))}
    )
    web.create("configmaps", {"metadata": {"name": "site"}, "data": {"stage": "blue"}})
    plan = pipeline.plan(tasks := deploy(web, values={"db": "MARK-db"}))
    assert "MARK" not in json.dumps(plan.entries)
    web.patch("configmaps", "site", {"data": {"stage": "green"}})
    assert "a masked value is not the one" in pipeline.refusal(plan, tasks)
    web.patch("configmaps", "site", {"data": {"stage": "blue"}})
    pipeline.apply(plan, tasks)


@pytest.mark.parametrize("atomic", [False, True])
@pytest.mark.parametrize("installed", [False, True])
def test_a_rerun_may_wait_otherwise(web, pipeline, installed, atomic):
    if installed:
        web.run()
    plan = pipeline.plan(tasks := deploy(web, values={"replicaCount": 2}, atomic=atomic, wait=True, timeout=0))
    assert "timed out" in pipeline.attempt(plan, tasks)[0]["msg"]
    again = pipeline.attempt(plan, deploy(web, values={"replicaCount": 2}, atomic=atomic, timeout="1s"))[0]
    assert "timed out after 1s" in again["msg"] if atomic else again["status"]["status"] == "deployed"


def test_force_upgrades_once_under_a_plan(web, pipeline):
    web.run(values={"greeting": "Hi"})
    plan = pipeline.plan(tasks := deploy(web, force=True))
    assert [pipeline.apply(plan, tasks)[0]["changed"] for _ in range(2)] == [True, False]


def test_a_rescue_may_roll_back_and_no_more(web, pipeline):
    web.run(values={"greeting": "Old"})
    web.run()
    plan, rescue = pipeline.plan(deploy(web)), ("helm_rollback", web.target)
    pipeline.refusal(plan, [rescue])
    results = pipeline.attempt(plan, deploy(web), rescue=[("helm_rollback", web.target | {"revision": 1})])
    assert "not in the approved plan" in results[-1]["msg"]
    pipeline.apply(plan, deploy(web), rescue=[rescue])
    assert web.data() == {"index.html": "Hello"}
    pipeline.refusal(plan, deploy(web))


@pytest.mark.parametrize("installed", [False, True])
def test_a_chart_and_a_patch_of_its_object(web, pipeline, installed):
    def patch(**definition):
        named = {"kind": "deploy", "name": "web", "namespace": web.namespace, "kubeconfig": web.api.kubeconfig}
        return "k8s", named | {"state": "patched", "definition": definition}

    if installed:
        web.run()
    tasks = [*deploy(web, values={"replicaCount": 2}), patch(spec={"replicas": 3, "revisionHistoryLimit": 1})]
    tasks += deploy(web, values={"replicaCount": 4})
    plan = pipeline.plan(tasks)
    assert [result["changed"] for result in pipeline.apply(plan, tasks)] == [True] * 3
    assert [result["changed"] for result in pipeline.apply(plan, tasks)] == [False] * 3
    assert web.get("deployments")["spec"]["replicas"] == 4


def test_a_removal_shows_what_goes_and_not_what_it_held(web, tmp_path):
    templates = {
        "a.yaml": config_map("web", a=".Values.a"),
        "b.yaml": config_map("last", hook("pre-delete"), a=".Values.a"),
    }
    web.chart = chart(tmp_path / "app", templates)
    web.run(values={"a": "MARK"})
    removed = web.run(state="absent", diff=True)
    assert changes(removed) == [("add", "ConfigMap", "last"), ("remove", "ConfigMap", "web")]
    assert "MARK" not in json.dumps(removed)
