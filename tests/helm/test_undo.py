"""An undo takes a release back to the revision that the plan found, and spares data and hotfixes."""

import contextlib
import json

import pytest

from helm.charts import chart, config_map, definition, deployment, hook, job, manifest, secret
from helm.release import Release, changes
from testbed.faults import UndoTrial
from testbed.kube import KubeProxy

CLAIM = "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"
TEMPLATES = {
    "a.yaml": config_map("web", a=".Values.a"),
    "b.yaml": config_map("only-{{ .Values.a }}", a="1"),
    "c.yaml": secret("web", password='printf "walnut-%s" .Values.a'),
}


@pytest.fixture
def web(web, tmp_path):
    """Each value of `a` changes two objects, adds one and removes one."""
    web.chart = chart(tmp_path / "app", TEMPLATES)
    return web


def deploy(web, a="new", **options):
    return "helm", web.args(values={"a": a}, **options)


def objects(web):
    items = [item for plural in ("configmaps", "secrets") for item in web.get(plural, "")["items"]]
    return {(i["metadata"]["name"], *i["data"].items()) for i in items if "release" not in i["data"]}


def status(web):
    history = web.history()
    return history and history[max(history)]


def warned(plan):
    """What the plan says cannot be taken back."""
    return json.dumps(json.loads(plan.path.read_text()).get("irreversible") or "")


def told(plan):
    return json.dumps(plan.receipt)


def arranged(web, operation, **options):
    """Deploys what comes before the operation, and returns its task."""
    for a in {"install": [], "rollback": ["new", "old"]}.get(operation, ["old"]):
        web.run(values={"a": a}, server_side=operation == "server side")
    if operation == "rollback":
        return "helm_rollback", web.target | options
    if operation == "reinstall":
        web.run(state="absent", purge=False)
    return deploy(web, **{"state": "absent", "purge": False} if operation == "uninstall" else {}, **options)


@pytest.mark.parametrize("operation", ["install", "reinstall", "upgrade", "server side", "rollback", "uninstall"])
def test_a_release_goes_back_whole(web, pipeline, operation):
    tasks = [arranged(web, operation, history_max=1)]
    before, plan = (objects(web), status(web)), pipeline.plan(tasks)
    assert warned(plan) == '""'
    pipeline.apply(plan, tasks)
    web.api.calls.clear()
    (checked,) = pipeline.undo(plan, tasks, check=True).results
    assert (bool(changes(checked)), web.writes()) == (True, [])
    assert (pipeline.undo(plan, tasks).error, (objects(web), status(web))) == (None, before)
    assert "walnut" not in told(plan)

    web.api.calls.clear()
    assert (pipeline.undo(plan, tasks).error, web.writes()) == (None, [])
    if operation not in ("install", "rollback"):  # The one leaves no trace, and the other has nothing to do.
        plan.lose_receipt()
        assert "since the plan was made" in pipeline.refusal(plan, tasks)


def test_two_tasks_go_back_in_turn_whatever_the_history_keeps(web, pipeline):
    web.run(values={"a": "old"})
    before, tasks = objects(web), [deploy(web, a, history_max=1) for a in ("first", "second")]
    plan = pipeline.plan(tasks)
    pipeline.apply(plan, tasks)
    checked = pipeline.undo(plan, tasks, check=True)
    assert [("add", "ConfigMap", "only-old") in changes(result) for result in checked.results] == [False, True]
    assert (checked.error, pipeline.undo(plan, tasks).error, objects(web)) == (None, None, before)
    web.assert_converged(values={"a": "old"})


@pytest.mark.parametrize("when", ["in the run", "later"])
def test_only_the_run_remembers_a_purged_release(web, pipeline, when):
    for a in ("older", "old"):
        web.run(values={"a": a})
    before, tasks = objects(web), [deploy(web, state="absent")]
    plan = pipeline.plan(tasks, atomic=when == "in the run")
    assert "the release's record" in warned(plan)
    if when == "in the run":
        pipeline.fail_atomically(plan, tasks)
        assert (objects(web), web.history()) == (before, {1: "deployed"})
        web.assert_converged(values={"a": "old"})
    else:
        pipeline.apply(plan, tasks)
        assert "stays removed" in pipeline.undo(plan, tasks).error
    assert "walnut" not in told(plan)


@pytest.mark.parametrize("how", ["denied", "failed", "atomic", "pending"])
def test_an_upgrade_that_did_not_succeed(web, pipeline, how):
    web.run(values={"a": "old"})
    before, tasks = objects(web), [deploy(web, atomic=how == "atomic")]
    plan = pipeline.plan(tasks)
    last_write = {
        "denied": f"POST {web.path('secrets')}",
        "pending": f"PUT {web.path('secrets', 'sh.helm.release.v1.web.v2')}",
    }.get(how, f"DELETE {web.path('configmaps', 'only-old')}")
    remove = web.api.on(last_write, web.api.denied)
    assert pipeline.attempt(plan, tasks)[-1]["failed"]
    remove()
    assert status(web) == {"failed": "failed", "pending": "pending-upgrade"}.get(how, "deployed")
    assert (pipeline.undo(plan, tasks).error, objects(web), status(web)) == (None, before, "deployed")
    assert max(web.history()) == (1 if how == "denied" else 3)


@pytest.mark.parametrize("hotfix", ["upgrade", "uninstall", "prune"])
def test_a_release_that_somebody_has_written_stays(web, go_back, hotfix):
    def write():
        if hotfix == "prune":
            web.delete("secrets", "sh.helm.release.v1.web.v1")
        else:
            web.cli(
                *{"upgrade": ["upgrade", "web", web.chart, "--set=a=hot"]}.get(
                    hotfix, ["uninstall", "web", "--keep-history"]
                )
            )
        web.api.calls.clear()

    _, undone = go_back(arranged(web, "upgrade"), between=write)
    assert ("release web stays as it is" in undone.error, web.writes()) == (True, [])


@pytest.mark.parametrize("operation", ["upgrade", "server side"])
@pytest.mark.parametrize(
    ("name", "data", "left"),
    [("web", {"a": "hot"}, {"a": "hot"}), ("web", {"a": None}, None), ("only-new", {"a": "hot"}, {"a": "hot"})],
    ids=["edited", "field removed", "added and edited"],
)
def test_an_object_with_a_hotfix_stays_and_the_rest_goes_back(web, go_back, operation, name, data, left):
    plan, undone = go_back(arranged(web, operation), between=lambda: web.patch("configmaps", name, {"data": data}))
    assert f"ConfigMap {name}: " in told(plan)
    assert (bool(undone.error), web.get("configmaps", name).get("data")) == (name == "web", left)
    assert (web.data("only-old"), status(web)) == ({"a": "1"}, "deployed")


def workload(web, tmp_path, pod=""):
    """Adds a Deployment whose image follows `a`. `pod` is more of its pod's spec, in the new revision only."""
    spec = """spec:
  replicas: 1
  selector: {matchLabels: {app: web}}
  template:
    metadata:
      labels: {app: web}
      {{ if eq .Values.a "new" }}annotations: {note: new}{{ end }}
    spec:
      containers: [{name: main, image: "web:{{ .Values.a }}", args: [serve]}]
      {{ if eq .Values.a "new" }}POD{{ end }}"""
    chart(tmp_path / "app", {"web.yaml": manifest("apps/v1", "Deployment", "web", spec.replace("POD", pod))})


def running(web):
    spec = web.get("deployments")["spec"]
    pod = spec["template"]
    return pod["spec"]["containers"][0]["image"], spec["replicas"], pod["metadata"].get("annotations")


def edit_container(web, **fields):
    (container,) = web.get("deployments")["spec"]["template"]["spec"]["containers"]
    web.patch("deployments", "web", {"spec": {"template": {"spec": {"containers": [container | fields]}}}})


@pytest.mark.parametrize("operation", ["upgrade", "server side"])
@pytest.mark.parametrize("edit", ["scale", "restart", "args"])
def test_an_edit_of_another_field_stays_and_the_image_goes_back(web, pipeline, go_back, tmp_path, operation, edit):
    workload(web, tmp_path)
    restarted = {"kubectl.kubernetes.io/restartedAt": "now"}
    write = {
        "scale": lambda: web.patch("deployments", "web/scale", {"spec": {"replicas": 3}}),
        "restart": lambda: web.patch(
            "deployments", "web", {"spec": {"template": {"metadata": {"annotations": restarted}}}}
        ),
        "args": lambda: edit_container(web, args=["debug"]),
    }[edit]
    plan, undone = go_back(task := arranged(web, operation), between=write)
    expected = "web:old", 3 if edit == "scale" else 1, restarted if edit == "restart" else None
    assert (undone.error, running(web)) == (None, expected)
    assert ("debug" in json.dumps(web.get("deployments"))) == (edit == "args")
    web.api.calls.clear()
    assert (pipeline.undo(plan, [task]).error, web.writes()) == (None, [])


def test_an_undo_that_failed_goes_on_past_an_edit_of_another_field(web, pipeline, tmp_path):
    workload(web, tmp_path)
    tasks = [arranged(web, "upgrade")]
    plan = pipeline.plan(tasks)
    pipeline.apply(plan, tasks)
    web.patch("deployments", "web/scale", {"spec": {"replicas": 3}})
    remove = web.api.on(f"PATCH {web.path('deployments', 'web')}", web.api.denied)
    assert pipeline.undo(plan, tasks).error
    remove()
    assert (pipeline.undo(plan, tasks).error, running(web)[:2]) == (None, ("web:old", 3))


@pytest.mark.parametrize("edit", ["image", "replicas", "removed field", "deleted", "label"])
def test_an_earlier_edit_that_the_upgrade_overwrites_is_named(web, go_back, tmp_path, edit):
    workload(web, tmp_path)
    task = arranged(web, "upgrade")
    {
        "image": lambda: edit_container(web, image="web:hot"),
        "replicas": lambda: web.patch("deployments", "web/scale", {"spec": {"replicas": 3}}),
        "removed field": lambda: edit_container(web, args=None),
        "deleted": lambda: web.delete("deployments"),
        "label": lambda: web.patch("deployments", "web", {"metadata": {"labels": {"seen": "yes"}}}),
    }[edit]()
    plan, undone = go_back(task)
    assert (undone.error, running(web)) == (None, ("web:old", 1, None))
    assert ["by hand before the plan" in text for text in (warned(plan), told(plan))] == [edit != "label"] * 2


def test_what_a_workload_with_a_hotfix_refers_to_stays(web, pipeline, go_back, tmp_path):
    volumes = "\n      volumes: [{name: a, configMap: {name: only-new}}]"
    workload(web, tmp_path, "serviceAccountName: only-new" + volumes)
    added = {
        "account.yaml": manifest(
            "v1", "ServiceAccount", "only-{{ .Values.a }}", "imagePullSecrets: [{name: pull-new}]"
        ),
        "pull.yaml": secret("pull-{{ .Values.a }}", a='"walnut"'),
        "unused.yaml": secret("only-{{ .Values.a }}", a='"walnut"'),
    }
    chart(tmp_path / "app", added)
    plan, undone = go_back(task := arranged(web, "upgrade"), between=lambda: edit_container(web, image="web:hot"))
    assert ("Deployment web: somebody else" in undone.error, web.get("secrets", "only-new")) == (True, None)
    for kind, name in (("ConfigMap", "only-new"), ("ServiceAccount", "only-new"), ("Secret", "pull-new")):
        assert web.get(kind.lower() + "s", name)
        assert f"{kind} {name}: " in told(plan)
    assert pipeline.undo(plan, [task]).error == undone.error


@pytest.mark.parametrize("hotfix", [True, False])
def test_a_new_key_stays_only_for_a_workload_with_a_hotfix(web, pipeline, go_back, tmp_path, hotfix):
    workload(web, tmp_path, "volumes: [{name: a, secret: {secretName: keys}}]")
    chart(tmp_path / "app", {"keys.yaml": manifest("v1", "Secret", "keys", "stringData: { {{ .Values.a }}: walnut}")})
    task = arranged(web, "upgrade")
    plan, undone = go_back(task, between=lambda: hotfix and edit_container(web, image="web:hot"))
    assert list(web.get("secrets", "keys")["data"]) == ["new" if hotfix else "old"]
    assert ("Secret keys: Deployment web stays" in (undone.error or "")) == hotfix
    assert pipeline.undo(plan, [task]).error == undone.error


def test_an_object_that_somebody_deleted_is_not_made_again(web, go_back):
    _, undone = go_back(arranged(web, "upgrade"), between=lambda: web.delete("configmaps"))
    assert ("ConfigMap web: somebody else" in undone.error, web.get("configmaps")) == (True, None)


@pytest.mark.parametrize("hot", ["hot", None])
def test_a_rerun_names_a_hotfix_until_it_is_gone(web, pipeline, go_back, hot):
    task = arranged(web, "upgrade")
    plan, undone = go_back(task, between=lambda: web.patch("configmaps", "web", {"data": {"a": hot}}))
    assert pipeline.undo(plan, [task]).error == undone.error is not None
    web.patch("configmaps", "web", {"data": {"a": "old"}})
    assert (pipeline.undo(plan, [task]).error, max(web.history())) == (None, 3)


def test_the_origin_is_stored_as_the_first_release_with_undo_wrote_it(web, go_back):
    web.create("configmaps", {"metadata": {"name": "only-new"}})
    plan, _ = go_back(arranged(web, "upgrade", take_ownership=True, wait=True))
    facts = {"does": "revise", "revision": 1, "waits": True, "imported": [f"ConfigMap/{web.namespace}/only-new"]}
    assert plan.receipt["entries"][0]["origin"] == {"facts": facts}


def test_a_label_from_a_controller_is_no_hotfix(web, go_back):
    label = {"metadata": {"labels": {"seen": "yes"}}}
    _, undone = go_back(
        arranged(web, "upgrade"), between=lambda: [web.patch("configmaps", name, label) for name in ("web", "only-new")]
    )
    assert (undone.error, web.data(), web.get("configmaps", "only-new")) == (None, {"a": "old"}, None)


@pytest.mark.parametrize("operation", ["install", "upgrade"])
def test_what_may_hold_data_stays(web, go_back, tmp_path, operation):
    if operation == "install":
        web.namespace += "-new"
    arranged(web, operation)
    stores = {
        "claim.yaml": manifest("v1", "PersistentVolumeClaim", "web", CLAIM),
        "widget.yaml": manifest(f"{web.widget_group}/v1", "Widget", "web", "spec: {size: 1}"),
    }
    chart(tmp_path / "app", stores, files={"crds/a.yaml": definition(web.widget_group)})
    plan, undone = go_back(task := deploy(web, create_namespace=True, crds="upgrade"))
    assert (undone.error, web.get("configmaps", "only-new")) == (None, None)
    assert not any(
        web.get(plural)["metadata"].get("deletionTimestamp") for plural in ("persistentvolumeclaims", "widgets")
    )
    for kind in ["PersistentVolumeClaim", "Widget", "CustomResourceDefinition"] + ["Namespace"] * (
        operation == "install"
    ):
        assert kind in warned(plan)
        assert f'"{kind} ' in told(plan)
    assert web.modules.run(*task)["changed"]


def test_an_object_that_was_taken_over_is_not_deleted(web, go_back):
    web.create("configmaps", {"metadata": {"name": "web"}, "data": {"a": "theirs"}})
    plan, undone = go_back(deploy(web, take_ownership=True))
    assert (undone.error, web.data(), web.history()) == (None, {"a": "new"}, {})
    assert all("it was there before" in text for text in (warned(plan), told(plan)))


def test_no_hook_and_no_job_runs(web, go_back, tmp_path):
    hooks = {
        "up.yaml": config_map("up", hook("pre-upgrade"), a="1"),
        "down.yaml": config_map("down", hook("pre-rollback,pre-delete"), a="1"),
    }
    chart(tmp_path / "app", hooks | {"job.yaml": job("migrate-{{ .Values.a }}")})
    plan, undone = go_back(arranged(web, "upgrade"))
    assert (undone.error, web.data(), web.get("configmaps", "down")) == (None, {"a": "old"}, None)
    assert web.get("jobs", "migrate-old") is None
    assert all(text in warned(plan) for text in ("it is a hook", "migrate-new"))


def test_it_waits_as_the_task_did(web, pipeline, tmp_path):
    chart(tmp_path / "app", {"job.yaml": '{{ if eq .Values.a "old" }}\n' + deployment("web") + "{{ end }}"})
    tasks = [arranged(web, "upgrade", atomic=True, timeout=1)]
    plan = pipeline.plan(tasks)
    pipeline.apply(plan, tasks)
    assert "not ready" in pipeline.undo(plan, tasks).error
    web.make_ready()
    assert (pipeline.undo(plan, tasks).error, status(web)) == (None, "deployed")


def test_a_rescue_may_deploy_the_earlier_values(web, pipeline):
    tasks = [arranged(web, "upgrade")]
    pipeline.apply(pipeline.plan(tasks), tasks, rescue=[deploy(web, "old")])
    assert (web.data(), web.data("only-old")) == ({"a": "old"}, {"a": "1"})


@pytest.mark.faults
@pytest.mark.parametrize("operation", ["install", "upgrade", "uninstall"])
def test_sweep(undo_sweep, modules, cluster, web, operation):
    @contextlib.contextmanager
    def arrange():
        with KubeProxy(cluster) as api:
            release = Release(modules, cluster, api)
            release.chart = web.chart
            task = arranged(release, operation, request_timeout="1s")
            before = objects(release), status(release)

            def verify():
                assert (objects(release), status(release)) == before

            yield UndoTrial(api, [task], verify)

    undo_sweep(arrange)


@pytest.mark.slow
def test_a_rescue_rolls_back_only_what_the_plan_has_written(ansible, web):
    for a in ("older", "old"):
        for name in ("web", "later"):
            web.run(
                name=name, values={"a": a}, chart_ref=web.chart if name == "web" else chart(web.chart.parent / "b", {})
            )
    block = [
        {"name": "web", "gantry.deploy.helm": web.args(values={"a": "new"})},
        {"name": "smoke test", "ansible.builtin.command": "false"},
        *(
            {"name": name, "gantry.deploy.helm": web.args(name=name, chart_ref=str(web.chart.parent / "b"))}
            for name in ("later", "absent")
        ),
    ]
    names = ("absent", "later", "web")
    rescue = [{"name": f"back {name}", "gantry.deploy.helm_rollback": web.target | {"name": name}} for name in names]
    tasks = [{"block": block, "rescue": rescue}]
    ansible.plan(tasks)
    applied = ansible.apply(tasks)
    assert ([applied[f"back {name}"]["changed"] for name in names], web.data()) == ([False, False, True], {"a": "old"})
