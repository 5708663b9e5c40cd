"""Waits, hooks, atomic, interrupts and pending releases."""

import signal

import pytest

from helm.charts import chart, config_map, definition, deployment, hook, job, manifest
from helm.release import settings
from testbed.processes import wait_for
from testbed.proxy import Reply


def add_failing_pod(web, labels):
    spec = {"containers": [{"name": "main", "image": "nowhere"}]}
    web.create("pods", {"metadata": {"name": "sick", "labels": labels}, "spec": spec})
    state = {"waiting": {"reason": "ImagePullBackOff", "message": "no such image"}}
    status = {"name": "main", "image": "nowhere", "imageID": "", "ready": False, "restartCount": 0, "state": state}
    web.patch("pods", "sick/status", {"status": {"containerStatuses": [status]}})
    for name, about, kind in [("one", "sick", "Warning"), ("two", "sick", "Normal"), ("three", "other", "Warning")]:
        involved = {"kind": "Pod", "name": about, "namespace": web.namespace}
        event = {"involvedObject": involved, "type": kind, "reason": "Failed", "message": f"event {name}"}
        web.create("events", {"metadata": {"name": name}, **event})


def hooked(folder, event, policy=None, **spec):
    annotations = {"helm.sh/hook": event} | ({"helm.sh/hook-delete-policy": policy} if policy else {})
    return chart(folder, {"job.yaml": job("migrate", annotations, **spec), "a.yaml": config_map("web", a=".Values.a")})


def make_pending(web, revision=1):
    record = web.record(revision)
    record["info"] |= {"status": "pending-upgrade", "last_deployed": "2020-01-01T00:00:00Z"}
    web.rewrite_record(revision, record)


def test_wait_reports_progress_until_ready(web, modules):
    process = web.start(wait=True)
    wait_for((modules.folder / "progress").exists, "progress")
    assert web.history() == {1: "pending-install"}
    web.make_ready()
    result = modules.finish(process)
    assert result["status"]["status"] == "deployed"
    assert [line.split(" ", 1)[1] for line in result["_gantry_progress"]] == [
        "Deployment web: its controller has not seen the change yet",
        "Deployment web: ready",
    ]


def test_failed_wait_names_objects_pods_and_events(web):
    add_failing_pod(web, {"app": "web"})
    result = web.fail(wait=True, timeout="0.2s", values={"service": {"type": "LoadBalancer"}})
    assert result["msg"].splitlines() == [
        "install of web failed: timed out after 200ms; not ready:",
        "- Service web: its load balancer has no address",
        "- Deployment web: its controller has not seen the change yet",
        "  - Pod sick: container main: ImagePullBackOff: no such image",
        "  - warning on Pod sick: Failed: event one",
    ]
    assert (result["changed"], web.history()) == (True, {1: "failed"})


def test_wait_for_jobs(web, modules, tmp_path):
    web.chart = chart(tmp_path / "app", {"job.yaml": job("work")})
    process = web.start(wait=True, wait_for_jobs=True)
    web.end_job("work", succeeded=False)
    assert "Job work: failed: BackoffLimitExceeded" in modules.finish(process)["msg"]
    assert web.run(wait=True)["status"]["status"] == "deployed"


def test_atomic_undoes_an_install_and_an_upgrade(web):
    failing = {"atomic": True, "timeout": "0.2s"}
    assert "was uninstalled" in web.fail(**failing)["msg"]
    assert (web.history(), web.get("deployments")) == ({}, None)

    web.run()
    web.make_ready()
    result = web.fail(values={"greeting": "Hi", "service": {"type": "LoadBalancer"}}, **failing)
    assert "rolled back to revision 1" in result["msg"]
    assert web.history() == {1: "superseded", 2: "failed", 3: "deployed"}
    assert (web.data(), web.get("services")["spec"]["type"]) == ({"index.html": "Hello"}, "ClusterIP")
    web.assert_converged()


def test_hooks_run_in_order_and_are_deleted_by_policy(web, tmp_path):
    def marker(name, event, weight=0, **more):
        return config_map(name, {"helm.sh/hook": event, "helm.sh/hook-weight": str(weight)} | more, a="1")

    templates = {
        "a.yaml": marker("late", "pre-install", 5, **{"helm.sh/hook-delete-policy": "hook-succeeded"}),
        "b.yaml": marker("early", "pre-install,pre-upgrade", -5),
        "c.yaml": marker("after", "post-install"),
        "d.yaml": marker("goodbye", "post-delete"),
        "e.yaml": config_map("web", a=".Values.a"),
    }
    web.chart = chart(tmp_path / "app", templates)
    installed = web.run()
    assert settings(installed)["hooks.pre-install"] == (None, ["ConfigMap/early", "ConfigMap/late"])
    created = [call.body for call in web.api.calls if call.action == f"POST {web.path('configmaps')}"]
    names = ("early", "late", "web", "after")
    assert all(f'"name":"{name}"'.encode() in body for name, body in zip(names, created, strict=True))
    assert web.get("configmaps", "late") is None
    assert web.record(1)["hooks"][0]["last_run"]["phase"] == "Succeeded"

    first = web.get("configmaps", "early")["metadata"]["uid"]
    web.run(values={"a": 1}, disable_hook=True)
    assert web.get("configmaps", "early")["metadata"]["uid"] == first
    web.run(values={"a": 2})
    assert web.get("configmaps", "early")["metadata"]["uid"] != first
    web.run(state="absent")
    assert web.get("configmaps", "goodbye")


def test_failed_hook_is_explained_before_it_is_deleted(web, modules, tmp_path):
    web.chart = hooked(tmp_path / "app", "pre-install", "hook-failed")
    process = web.start()
    add_failing_pod(web, web.await_object("jobs", "migrate")["spec"]["selector"]["matchLabels"])
    web.end_job("migrate", succeeded=False)
    message = modules.finish(process)["msg"]
    for part in ("pre-install hook Job migrate failed", "BackoffLimitExceeded", "ImagePullBackOff", "event one"):
        assert part in message
    assert (web.get("jobs", "migrate"), web.get("configmaps"), web.history()) == (None, None, {1: "failed"})


@pytest.mark.parametrize("succeeded", [True, False])
def test_hook_that_is_cleaned_up_between_two_polls(web, tmp_path, succeeded):
    def end_and_vanish(call, forward):
        reply = forward(call)
        web.end_job("migrate", succeeded=succeeded)
        web.delete("jobs", "migrate")
        return reply

    web.chart = hooked(tmp_path / "app", "post-install", ttlSecondsAfterFinished=0)
    web.api.on(f"POST {web.path('jobs')}", end_and_vanish)
    (web.run if succeeded else web.fail)()
    assert web.history() == {1: "deployed" if succeeded else "failed"}


def test_removal_that_is_held_up_keeps_the_record(web, tmp_path):
    held = manifest("v1", "ConfigMap", "web", "  finalizers: [example.com/hold]")
    web.chart = chart(tmp_path / "app", {"a.yaml": held})
    web.run()
    assert "example.com/hold" in web.fail(state="absent", wait=True, wait_timeout="0.2s")["msg"]
    assert web.history() == {1: "failed"}
    web.patch("configmaps", "web", {"metadata": {"finalizers": None}})
    assert web.run(state="absent", wait=True)["status"] is None


@pytest.mark.parametrize(
    ("atomic", "history"),
    [(False, {1: "deployed", 2: "failed"}), (True, {1: "superseded", 2: "failed", 3: "deployed"})],
)
def test_sigterm_leaves_nothing_pending(web, modules, atomic, history):
    web.run()
    process = web.start(wait=True, atomic=atomic, values={"replicaCount": 2})
    web.await_object("deployments", generation=2)
    process.send_signal(signal.SIGTERM)
    result = modules.finish(process, timeout=20)
    assert "SIGTERM" in result["msg"]
    assert (result["changed"], web.history()) == (True, history)
    assert web.get("deployments")["spec"]["replicas"] == (1 if atomic else 2)


def test_pending_release_is_waited_for(web, modules):
    first = web.start(wait=True)
    web.await_object("deployments")
    web.api.calls.clear()
    second = web.start()
    wait_for(lambda: web.api.actions.count(f"GET {web.path('secrets')}") > 1, "the second run to wait")
    web.make_ready()
    assert [modules.finish(process)["changed"] for process in (first, second)] == [True, False]


def test_abandoned_release_needs_unlock_after(web):
    web.run()
    make_pending(web)
    for options in ({}, {"unlock_after": "900000h"}, {"state": "absent"}):
        message = web.fail(timeout="0.1s", **options)["msg"]
        assert "revision 1 of web has been pending-upgrade for " in message
        assert "unlock_after" in message
    assert web.run(unlock_after="1h", check=True)["changed"]
    assert web.history() == {1: "pending-upgrade"}
    assert "marked as failed" in web.run(unlock_after="1h")["warnings"][0]
    assert web.history() == {1: "failed", 2: "deployed"}


def test_run_that_was_unlocked_does_not_overwrite_its_successor(web, modules):
    slow = web.start(wait=True)
    web.await_object("deployments")
    web.run(unlock_after=0, values={"greeting": "Hi"})
    web.make_ready()
    assert "another run took the release over" in modules.finish(slow)["msg"]
    assert web.history() == {1: "failed", 2: "deployed"}


def widget(web):
    return manifest(f"{web.widget_group}/v1", "Widget", "web", "spec: {size: {{ .Values.size | default 1 }} }")


def test_watcher_waits_for_a_custom_resource(web, modules, tmp_path):
    def report(ready):
        condition = {"type": "Ready", "status": ready, "reason": "Sizing", "message": "no room for it"}
        web.patch("widgets", "web", {"status": {"conditions": [condition]}})

    web.define_widgets()
    web.chart = chart(tmp_path / "app", {"a.yaml": widget(web)})
    web.run()
    report("False")
    web.run(values={"size": 2}, wait=True)
    watched = {"values": {"size": 3}, "wait": True, "wait_strategy": "watcher"}
    assert "Widget web: no room for it" in web.fail(**watched, timeout="0.2s")["msg"]
    process = web.start(**watched)
    wait_for((modules.folder / "progress").exists, "the wait")
    report("True")
    assert modules.finish(process)["status"]["status"] == "deployed"


@pytest.mark.parametrize("definer", ["hook", "operator", "elsewhere"])
def test_kind_that_is_defined_during_the_run(web, modules, tmp_path, definer):
    first = {"hook": config_map("first", hook("pre-install"), a="1"), "operator": deployment("first"), "elsewhere": ""}
    web.chart = chart(tmp_path / "app", {"a.yaml": first[definer], "b.yaml": widget(web)})
    process = web.start(timeout="60s", expect_plan=web.run(check=True)["plan"]["digest"])
    progress = modules.folder / "progress"
    wait_for(lambda: progress.exists() and "waiting for the kind Widget" in progress.read_text(), "the wait")
    assert bool(web.writes()) == (definer != "elsewhere")
    web.define_widgets()
    assert modules.finish(process)["status"]["status"] == "deployed"
    assert web.get("widgets")["spec"]["size"] == 1


def test_crd_that_is_slow_to_be_established(web, tmp_path):
    def not_yet(call, forward):
        reply = forward(call)
        return Reply(reply.status, reply.body.replace(b'"Established"', b'"Other"'))

    web.chart = chart(tmp_path / "app", {"a.yaml": widget(web)}, files={"crds/a.yaml": definition(web.widget_group)})
    path = f"/apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.{web.widget_group}"
    web.api.on(f"GET {path}", not_yet, times=6)
    web.run()
    assert web.api.actions[: web.api.actions.index(f"POST {web.path('widgets')}")].count(f"GET {path}") > 6


def test_pending_release_has_helms_words_in_stderr(web):
    web.run()
    make_pending(web)
    assert (
        "UPGRADE FAILED: another operation (install/upgrade/rollback) is in progress" in web.fail(timeout=0)["stderr"]
    )
