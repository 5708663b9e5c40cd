"""An undo takes back what the plan wrote last, and nothing else."""

import contextlib
import hashlib
import json

import pytest

from k8s.objects import METHODS, SERVER_SIDE, config_map, deployment, secret, widget, widget_kind
from testbed.faults import UndoTrial
from testbed.kube import next_second

CLAIM = {
    "kind": "PersistentVolumeClaim",
    "metadata": {"name": "web"},
    "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}},
}
SERVICE = {"kind": "Service", "metadata": {"name": "web"}, "spec": {"ports": [{"port": 80}]}}
PLURALS = ("configmaps", "secrets", "deployments", "services", "jobs", "persistentvolumeclaims")


def state(space):
    """Returns the namespace's objects, without what the server keeps for itself."""
    return {
        f"{plural}/{item['metadata']['name']}": {key: item.get(key) for key in ("spec", "data")}
        | {key: item["metadata"].get(key) for key in ("labels", "annotations")}
        for plural in PLURALS
        for item in space.get(plural, "")["items"]
    }


def owners(space, plural):
    entries = space.get(plural)["metadata"]["managedFields"]
    return {(entry["manager"], entry["operation"]): entry["fieldsV1"] for entry in entries}


def applied(pipeline, space, *definitions, **options):
    tasks = [("k8s", space.args(definition, **options)) for definition in definitions]
    plan = pipeline.plan(tasks)
    pipeline.apply(plan, tasks)
    return plan, tasks


def stays(plan):
    return json.dumps(json.loads(plan.path.read_text()).get("irreversible") or [])


def test_a_major_version_on_a_claim_may_not_go_back(space, pipeline):
    def database(image):
        workload = deployment(image)
        workload["spec"]["template"]["spec"]["volumes"] = [
            {"name": "data", "persistentVolumeClaim": {"claimName": "db"}}
        ]
        return workload

    space.run(database("mysql:5.6"))
    assert stays(pipeline.plan([("k8s", space.args(database("mysql:5.7")))])) == "[]"
    assert "return to the earlier version" in stays(pipeline.plan([("k8s", space.args(database("mysql:8.0")))]))


@pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
@pytest.mark.parametrize("is_atomic", [True, False], ids=["atomic", "later"])
def test_changed_and_added_objects_go_back(space, pipeline, method, is_atomic):
    old = [config_map(a="1", b="1"), deployment(env=[{"name": "A", "value": "1"}, {"name": "B"}]), SERVICE]
    new = [
        config_map(a="2", c="2", labels={"tier": "web"}),
        deployment("web:2", env=[{"name": "B"}, {"name": "C"}], resources={"limits": {"cpu": 0.5}}),
        SERVICE | {"spec": {"type": "NodePort", "ports": [{"port": 80}]}},
        config_map("new", a="1"),
        secret(password="MARK-password"),
    ]
    space.run(old, **method)
    before = state(space)
    plan = pipeline.plan(tasks := [("k8s", space.args(new, **method))], atomic=is_atomic)
    assert stays(plan) == "[]"
    next_second()
    if is_atomic:
        pipeline.fail_atomically(plan, tasks)
    else:
        pipeline.apply(plan, tasks)
        assert pipeline.undo(plan, tasks).error is None
    assert (state(space), plan.receipt["state"]) == (before, "undone")
    assert "MARK" not in json.dumps(plan.receipt)
    assert "TUFSS" not in json.dumps(plan.receipt)
    space.assert_converged(old, **method)
    plan.lose_receipt()
    assert "has been written since" in pipeline.refusal(plan, tasks)


@pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
@pytest.mark.parametrize("options", [{}, {"state": "absent"}], ids=["changed", "removed"])
def test_only_the_run_itself_remembers_a_secret(space, pipeline, method, options):
    space.run([secret(password="MARK-old"), config_map(a="1")], **method)
    before = state(space)
    tasks = [("k8s", space.args([secret(password="MARK-new"), config_map(a="2")], **method, **options))]
    plan = pipeline.plan(tasks, atomic=True)
    assert "Secret web" in stays(plan)
    pipeline.fail_atomically(plan, tasks)
    assert state(space) == before

    pipeline.apply(plan := pipeline.plan(tasks), tasks)
    left = state(space).get("secrets/web")
    assert "Secret web: its earlier state held a secret" in pipeline.undo(plan, tasks).error
    assert (state(space).get("secrets/web"), space.get("configmaps")["data"]) == (left, {"a": "1"})
    stored = "".join(path.read_text() for path in plan.path.parent.glob("plan-*"))
    assert ("MARK" in stored, "TUFSS" in stored) == (False, False)


def test_a_hidden_field_of_a_removed_object_is_not_stored(space, pipeline):
    space.run(config_map(a="MARK"), apply=True)
    plan, tasks = applied(pipeline, space, config_map(), state="absent", hidden_fields=["data.a"])
    assert "ConfigMap web" in stays(plan)
    assert "MARK" not in json.dumps(plan.receipt)
    assert "held a secret" in pipeline.undo(plan, tasks).error


@pytest.mark.parametrize(
    "options",
    [{"name": "web"}, {"label_selectors": ["tier=web"]}, {"delete_all": True}],
    ids=["name", "selector", "all"],
)
def test_removed_objects_come_back(space, pipeline, options):
    space.run([config_map(name, {"tier": "web"}, a="1") for name in ("web", "other")], apply=True)
    before = state(space)
    plan, tasks = applied(pipeline, space, None, kind="ConfigMap", state="absent", wait=True, **options)
    assert pipeline.undo(plan, tasks).error is None
    assert state(space) == before


def test_fields_go_back_to_their_owners(space, pipeline):
    theirs = {"apply": True, "server_side_apply": {"field_manager": "flux"}}
    space.run([config_map(a="1", b="1"), SERVICE, deployment()], **theirs)
    plurals = ("configmaps", "services", "deployments")
    before = state(space), [owners(space, plural) for plural in plurals]
    tasks = [
        ("k8s", space.args(config_map(a="2"), state="patched")),
        ("k8s", space.args(SERVICE, state="absent")),
        ("k8s", space.args(deployment(), **SERVER_SIDE)),
    ]
    plan = pipeline.plan(tasks)
    next_second()
    pipeline.apply(plan, tasks)
    assert pipeline.undo(plan, tasks).error is None
    assert (state(space), [owners(space, plural) for plural in plurals]) == before
    plan.lose_receipt()
    pipeline.refusal(plan, tasks)


def test_a_pruned_object_and_the_inventory_go_back(space, pipeline):
    old = [config_map("a", v="1"), config_map("b", v="1")]
    plan, tasks = applied(pipeline, space, old, prune="shop")
    assert (pipeline.undo(plan, tasks).error, state(space)) == (None, {})

    space.run(old, prune="shop")
    before = state(space)
    for definition, options in (([config_map("a", v="2"), config_map("c")], {}), (None, {"state": "absent"})):
        plan, tasks = applied(pipeline, space, definition, prune="shop", **options)
        assert pipeline.undo(plan, tasks).error is None
        space.assert_converged(old, prune="shop")
        assert state(space).keys() == before.keys()
    assert space.change(old[:1], prune="shop").keys() == {"remove ConfigMap b"}


@pytest.mark.parametrize("is_atomic", [True, False], ids=["atomic", "later"])
def test_a_pruned_object_is_secret_where_its_successor_has_a_secret(space, pipeline, is_atomic):
    space.run([config_map("web-1", url="MARK-old"), config_map("other", size="1")], prune="shop")
    tasks = [("k8s", space.args([config_map("web-2", url="sql://shop:hunter22@db")], prune="shop"))]
    plan = pipeline.plan(tasks, atomic=is_atomic)
    assert ("web-1" in stays(plan), "other" in stays(plan)) == (True, False)
    if is_atomic:
        pipeline.fail_atomically(plan, tasks)
    else:
        pipeline.apply(plan, tasks)
        assert "ConfigMap web-1" in pipeline.undo(plan, tasks).error
    assert ("configmaps/web-1" in state(space), "configmaps/other" in state(space)) == (is_atomic, True)
    assert "MARK" not in json.dumps(plan.receipt)


def test_what_may_hold_data_stays(space, pipeline):
    group = f"{space.name}.example"
    namespace = {"kind": "Namespace", "metadata": {"name": f"{space.name}-new"}}
    plan, tasks = applied(pipeline, space, [namespace, CLAIM, widget_kind(group), widget(group), config_map()])
    space.api.calls.clear()
    assert pipeline.undo(plan, tasks).error is None
    assert space.writes() == [f"DELETE {space.path('configmaps', 'web')}"]
    for kind in ("Namespace", "PersistentVolumeClaim", "CustomResourceDefinition", "Widget"):
        assert kind in stays(plan)
        assert any(text.startswith(kind) for text in plan.receipt["entries"][0]["undo"]["kept"])


def test_no_empty_claim_stands_in_for_a_removed_one(space, pipeline):
    space.run(CLAIM)
    plan, tasks = applied(pipeline, space, CLAIM, state="absent")
    space.edit("persistentvolumeclaims", {"metadata": {"finalizers": None}})
    assert "PersistentVolumeClaim web: its data does not come back" in pipeline.undo(plan, tasks).error
    assert state(space) == {}


def test_a_hotfix_stays_and_the_rest_goes_back(space, pipeline):
    space.run([config_map(name, a="1") for name in ("fixed", "released", "labelled", "plain")])
    names = ("fixed", "released", "labelled", "plain", "new")
    next_second()
    plan, tasks = applied(pipeline, space, [config_map(name, a="2") for name in names])
    next_second()
    space.edit("configmaps", {"data": {"a": "hotfix"}}, "fixed?fieldManager=on-call")
    space.edit("configmaps", {"data": {"b": "hotfix"}}, "new?fieldManager=on-call")
    space.edit("configmaps", {"metadata": {"labels": {"by": "another"}}}, "labelled")
    space.run(config_map("released", a="2", b="a later release"))
    error = pipeline.undo(plan, tasks).error
    assert [name for name in names if f"ConfigMap {name}: it has been changed" in error] == ["fixed", "released", "new"]
    assert [space.get("configmaps", name)["data"]["a"] for name in names] == ["hotfix", "2", "1", "1", "2"]
    assert space.get("configmaps", "labelled")["metadata"]["labels"] == {"by": "another"}


def release_with_settings(space):
    """Deploys a first release. Returns the next, whose Deployment needs each of its other objects."""
    whole = {"secretRef": {"name": "web"}}
    space.run([secret(a="MARK-a"), config_map(a="1"), deployment(envFrom=[whole])])
    env = [{"name": "B", "valueFrom": {"configMapKeyRef": {"name": "web", "key": "b"}}}]
    app = deployment("web:2", env=env, envFrom=[whole, {"configMapRef": {"name": "new"}}])
    app["spec"]["template"]["spec"]["serviceAccountName"] = "web"
    account = {"kind": "ServiceAccount", "metadata": {"name": "web"}}
    return [secret(a="MARK-a", b="MARK-b"), config_map(a="1", b="2"), config_map("new", a="1"), account, app]


@pytest.mark.parametrize("is_one_task", [True, False], ids=["one task", "two tasks"])
def test_what_a_hotfixed_workload_needs_stays(space, pipeline, is_one_task):
    *settings, app = release_with_settings(space)
    settings.append(config_map("unused"))
    plan, tasks = applied(pipeline, space, *([[*settings, app]] if is_one_task else [settings, app]))
    next_second()
    template = space.get("deployments")["spec"]["template"]
    template["spec"]["containers"][0]["image"] = "web:hotfix"
    space.edit("deployments", {"spec": {"template": template}}, "web?fieldManager=kubectl-set")
    left = state(space)
    del left["configmaps/unused"]
    for check in (True, False, False):
        undone = pipeline.undo(plan, tasks, check=check)
        for name in ("Secret web", "ConfigMap web", "ConfigMap new", "ServiceAccount web"):
            assert f"{name}: Deployment web still needs" in str(undone)
    assert state(space) == left


@pytest.mark.parametrize("is_one_task", [True, False], ids=["one task", "two tasks"])
def test_what_a_workload_needs_goes_only_with_it(space, pipeline, is_one_task):
    *settings, app = release = release_with_settings(space)
    before = state(space)
    plan, tasks = applied(pipeline, space, *([release] if is_one_task else [settings, app]))
    checked = pipeline.undo(plan, tasks, check=True)
    assert (checked.error, "still needs" in str(checked)) == (None, False)
    with space.api.denying_write(0):
        assert "cannot" in pipeline.undo(plan, tasks).error
    assert (space.get("configmaps")["data"]["b"], space.get("configmaps", "new")["data"]) == ("2", {"a": "1"})
    assert (pipeline.undo(plan, tasks).error, state(space)) == (None, before)


def test_a_workload_that_goes_back_before_its_settings_is_named(space, pipeline):
    def reader(image, name="web"):
        return deployment(image, envFrom=[{"configMapRef": {"name": "web"}}]) | {"metadata": {"name": name}}

    space.run([config_map(a="1"), reader("web:1"), reader("web:1", "untouched")])
    before = state(space)
    next_second()
    plan, tasks = applied(pipeline, space, config_map(a="2"), reader("web:2"))
    assert (pipeline.undo(plan, tasks).error, state(space)) == (None, before)
    assert [entry["undo"].get("kept") for entry in plan.receipt["entries"]] == [
        ["ConfigMap web: running pods may still have what this plan wrote, so restart Deployment web"],
        None,
    ]


def test_a_workload_of_an_earlier_task_keeps_nothing(space, pipeline):
    app = deployment(envFrom=[{"configMapRef": {"name": "web"}}])
    plan = pipeline.plan(tasks := [("k8s", space.args(app)), ("k8s", space.args(config_map()))])
    pipeline.apply(plan, tasks, until=1)
    next_second()
    pipeline.attempt(plan, tasks)
    assert state(space).keys() == {"deployments/web", "configmaps/web"}
    assert (pipeline.undo(plan, tasks).error, state(space)) == (None, {})


def test_an_undo_need_not_list_workloads(space, pipeline):
    plan, tasks = applied(pipeline, space, config_map())
    space.api.use(lambda call, forward: space.api.denied(call) if "/deployments" in call.path else forward(call))
    assert (pipeline.undo(plan, tasks).error, state(space)) == (None, {})


@pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
def test_a_workload_goes_back_around_a_secret_field(space, pipeline, method):
    def release(image, password):
        return deployment(image, env=[{"name": "DB_PASSWORD", "value": password}])

    old, new = "MARK-old", "MARK-new"
    space.run(release("web:1", old), **method)
    before = state(space)
    tasks = [("k8s", space.args(release("web:2", new), **method))]
    pipeline.fail_atomically(pipeline.plan(tasks, atomic=True), tasks)
    assert state(space) == before

    pipeline.apply(plan := pipeline.plan(tasks), tasks)
    field = "spec.template.spec.containers[web].env[DB_PASSWORD].value"
    assert f"Deployment web, {field}" in stays(plan)
    for _ in range(2):
        assert "MARK" not in json.dumps(plan.receipt)
        assert f"Deployment web: {field} stays" in pipeline.undo(plan, tasks).error
    space.assert_converged(release("web:1", new), **method)


@pytest.mark.parametrize("env", [[], [{"name": "DB_PASSWORD", "value": "MARK-new"}]], ids=["dropped", "copied"])
def test_a_workload_stays_whole_if_a_secret_is_more_than_a_changed_text(space, pipeline, env):
    space.run(deployment(env=[{"name": "DB_PASSWORD", "value": "MARK-old"}], args=["MARK-old"] if env else []))
    plan, tasks = applied(pipeline, space, deployment("web:2", env=env), force=True)
    left = state(space)
    assert "MARK" not in json.dumps(plan.receipt)
    assert "Deployment web: its earlier state held a secret" in pipeline.undo(plan, tasks).error
    assert state(space) == left


@pytest.mark.parametrize("exists", [True, False])
def test_a_restart_is_no_hotfix(space, pipeline, exists):
    def restart(at):
        template = {"metadata": {"annotations": {"kubectl.kubernetes.io/restartedAt": at}}}
        space.edit("deployments", {"spec": {"template": template}}, "web?fieldManager=kubectl-rollout")

    if exists:
        space.run(deployment())
        restart("earlier")
    plan, tasks = applied(pipeline, space, deployment("web:2"), force=True)
    next_second()
    restart("later")
    assert pipeline.undo(plan, tasks).error is None
    assert [o["spec"]["template"]["spec"]["containers"][0]["image"] for o in state(space).values()] == [
        "web:1"
    ] * exists


@pytest.mark.parametrize("exists", [True, False])
def test_an_autoscaler_makes_no_hotfix(space, pipeline, exists):
    if exists:
        space.run(deployment())
    new = deployment("web:2")
    new["spec"]["replicas"] = 3
    plan, tasks = applied(pipeline, space, new)
    space.edit("deployments", {"spec": {"replicas": 5}}, "web/scale?fieldManager=autoscaler")
    space.edit("deployments", {"status": {"replicas": 5}}, "web/status")
    assert pipeline.undo(plan, tasks).error is None
    left = [
        (o["spec"]["replicas"], o["spec"]["template"]["spec"]["containers"][0]["image"]) for o in state(space).values()
    ]
    assert left == [(5, "web:1")] * exists


def test_a_deployments_revision_is_left_to_its_controller(space, pipeline):
    def number(revision):
        annotations = {"deployment.kubernetes.io/revision": revision}
        space.edit("deployments", {"metadata": {"annotations": annotations}}, "web/status")
        return annotations

    space.run(deployment())
    number("1")
    plan, tasks = applied(pipeline, space, deployment("web:2"), apply=True)
    annotations = number("2")
    assert pipeline.undo(plan, tasks).error is None
    assert space.get("deployments")["metadata"]["annotations"] == annotations


def test_a_kind_comes_back_before_its_objects(space, pipeline):
    group = f"{space.name}.example"
    space.run(objects := [widget_kind(group), widget(group, size=1)])
    plan, tasks = applied(pipeline, space, objects, state="absent", wait=True)
    assert "it comes back without the objects that went with it" in pipeline.undo(plan, tasks).error
    space.assert_converged(objects)


def test_an_object_that_is_still_going_comes_back_once_it_is_gone(space, pipeline):
    space.run(config_map(a="1"))
    space.edit("configmaps", {"metadata": {"finalizers": ["example.test/hold"]}})
    plan, tasks = applied(pipeline, space, config_map(), state="absent", wait_timeout=0)
    assert "held by the finalizers" in pipeline.undo(plan, tasks).error
    space.edit("configmaps", {"metadata": {"finalizers": None}})
    assert pipeline.undo(plan, tasks).error is None
    assert space.get("configmaps")["data"] == {"a": "1"}


def test_a_hotfix_between_the_read_and_the_write_stays(space, pipeline):
    def fix(call, forward):
        if call.method != "GET":
            space.edit("configmaps", {"data": {"a": "hotfix"}}, call.path.rpartition("/")[2].partition("?")[0])
        return forward(call)

    space.run(config_map(a="1"))
    plan, tasks = applied(pipeline, space, [config_map(a="2"), config_map("new", a="2")])
    assert pipeline.undo(plan, tasks, before_undo=lambda: space.api.use(fix)).error.count("has been changed") == 2
    assert [live["data"] for live in state(space).values()] == [{"a": "hotfix"}] * 2


SEQUENCES = {
    "changed twice": [config_map(a="2"), config_map(a="3", b="3")],
    "changed and removed": [config_map(a="2"), None],
    "removed and made again": [None, config_map(b="2")],
    "added and changed": [config_map("new", a="1"), config_map("new", a="2")],
}


@pytest.mark.parametrize("definitions", SEQUENCES.values(), ids=SEQUENCES)
@pytest.mark.parametrize("method", [{"apply": True}, SERVER_SIDE], ids=["apply", "server side"])
def test_two_tasks_on_one_object_are_both_undone(space, pipeline, definitions, method):
    space.run(config_map(a="1"), **method)
    before = state(space)
    removal = space.args(config_map(), state="absent")
    tasks = [("k8s", space.args(definition, **method) if definition else removal) for definition in definitions]
    pipeline.apply(plan := pipeline.plan(tasks), tasks)
    next_second()
    space.api.calls.clear()
    checked = pipeline.undo(plan, tasks, check=True)
    assert (checked.error, [result["changed"] for result in checked.results], space.writes()) == (None, [True] * 2, [])
    assert pipeline.undo(plan, tasks).error is None
    assert state(space) == before


@pytest.mark.parametrize("last", range(4))
def test_a_task_that_was_killed_is_undone_by_its_values(space, pipeline, last):
    space.run([config_map(a="1"), deployment()])
    before = state(space)
    generated = {"kind": "ConfigMap", "metadata": {"generateName": "run-"}}
    objects = [config_map(a="3"), secret(password="MARK"), deployment("web:2"), generated]
    tasks = [("k8s", space.args(config_map(a="2"))), ("k8s", space.args(objects))]
    plan = pipeline.plan(tasks)
    pipeline.apply(plan, tasks, until=1)
    next_second()
    with space.killing_at_write(pipeline, last):
        assert pipeline.attempt(plan, tasks)[-1]["failed"]
    assert pipeline.undo(plan, tasks).error is None
    assert state(space) == before


def test_what_a_later_release_has_made_is_not_taken_for_a_killed_tasks(space, pipeline):
    tasks = [("k8s", space.args([config_map(a="1"), deployment("web:1")]))]
    plan = pipeline.plan(tasks)
    with space.killing_at_write(pipeline, 0):
        pipeline.attempt(plan, tasks)
    space.run(deployment("web:2"))
    assert "Deployment web" in pipeline.undo(plan, tasks).error
    assert state(space).keys() == {"deployments/web"}


def test_an_undo_writes_in_reverse_order_and_waits_as_the_task_did(space, pipeline):
    def become_ready():
        generation = space.get("deployments")["metadata"]["generation"]
        counts = dict.fromkeys(("replicas", "updatedReplicas", "readyReplicas", "availableReplicas"), 1)
        conditions = [{"type": "Available", "status": "True"}]
        conditions.append({"type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable"})
        status = counts | {"observedGeneration": generation, "conditions": conditions}
        space.edit("deployments", {"status": status}, "web/status")

    space.run([config_map(a="1"), deployment()])
    tasks = [("k8s", space.args([config_map(a="2"), deployment("web:2")], wait=True, wait_timeout=0))]
    plan = pipeline.plan(tasks)
    assert "not ready" in pipeline.attempt(plan, tasks)[-1]["msg"]
    space.api.calls.clear()
    for _ in range(2):
        assert "not ready" in pipeline.undo(plan, tasks).error
    assert space.writes() == [f"PATCH {space.path(plural, 'web')}" for plural in ("deployments", "configmaps")]
    become_ready()
    assert pipeline.undo(plan, tasks).error is None


def test_an_undo_goes_on_past_an_object_that_is_refused(space, pipeline):
    plan, tasks = applied(pipeline, space, [config_map(), SERVICE])
    with space.api.denying_write(0):
        assert "cannot delete Service web" in pipeline.undo(plan, tasks).error
    assert state(space).keys() == {"services/web"}
    assert (pipeline.undo(plan, tasks).error, state(space)) == (None, {})


@pytest.mark.faults
@pytest.mark.parametrize("method", [{"apply": True}, SERVER_SIDE], ids=["apply", "server side"])
def test_faults(space, undo_sweep, method):
    @contextlib.contextmanager
    def arrange():
        space.name = space.cluster.new_namespace()
        options = method | {"prune": "shop", "request_timeout": "1s"}
        space.run([config_map("changed", a="1"), config_map("removed", a="1")], **options)
        before = state(space)

        def verify():
            assert state(space) == before

        tasks = [
            ("k8s", space.args([config_map("changed", a="2"), secret(a="added")], **options)),
            ("k8s", space.args(config_map("changed", b="3"), request_timeout="1s")),
        ]
        yield UndoTrial(space.api, tasks, verify)

    undo_sweep(arrange)


@pytest.mark.slow
@pytest.mark.parametrize("is_atomic", [True, False], ids=["within the run", "later"])
def test_an_undo_logs_in_with_a_kubeconfig_that_the_playbook_has_removed(space, ansible, is_atomic):
    space.run(config_map(version="1"))
    before, path = state(space), ansible.folder / "login"
    block = [
        {"ansible.builtin.copy": {"src": space.cluster.kubeconfig, "dest": path}},
        {"gantry.deploy.k8s": space.args(config_map(version="2"), kubeconfig=path)},
        {"ansible.builtin.command": "false", "changed_when": False},
    ]
    tasks = [{"block": block, "always": [{"ansible.builtin.file": {"path": path, "state": "absent"}}]}]
    ansible.plan(tasks, "-e", f"gantry_atomic={is_atomic}")
    ansible.apply(tasks, ok=False)
    if not is_atomic:
        assert state(space) != before
        ansible.undo(tasks)
    assert (state(space), path.exists()) == (before, False)


@pytest.mark.slow
def test_a_later_undo_leaves_only_the_checksum_of_a_secret(space, ansible):
    def release(image, settings):
        checksum = (
            "{{ (lookup('password', '" + str(ansible.folder / "key") + "') ~ '" + settings + "') | hash('sha256') }}"
        )
        return [{"gantry.deploy.k8s": space.args(deployment(image, env=[{"name": "SUM", "value": checksum}]))}]

    (ansible.folder / "key").write_text("MARK-password\n")
    old, new = (hashlib.sha256(text).hexdigest() for text in (b"MARK-passwordold", b"MARK-passwordnew"))
    space.run(deployment(env=[{"name": "SUM", "value": old}]))
    ansible.plan(tasks := release("web:2", "new"))
    ansible.apply(tasks)
    ansible.undo(tasks, ok=False)
    space.assert_converged(deployment(env=[{"name": "SUM", "value": new}]))
    receipt = (ansible.folder / "plan.receipt.json").read_text()
    assert (old in receipt, new in receipt, "env[SUM].value stays" in receipt) == (False, False, True)
