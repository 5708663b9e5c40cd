"""Faults at every call, runs at the same time, and damaged records."""

import contextlib
import json
import random
import signal
import threading
import time

import pytest

from helm.charts import chart, config_map, deployment
from helm.release import Release
from helm.repository import use_tls
from testbed.faults import Trial
from testbed.kube import KubeProxy
from testbed.processes import wait_for
from testbed.proxy import Drop, Hang, Reply

IMPATIENT = {"request_timeout": "1s"}


@pytest.fixture
def small(tmp_path):
    """A chart of which an upgrade adds one object, changes one and removes one, after a hook."""
    hook = config_map("hook", {"helm.sh/hook": "pre-upgrade"}, a="1")
    templates = {"a.yaml": config_map("web", a=".Values.a"), "b.yaml": config_map("only-{{ .Values.a }}", a="1")}
    return chart(tmp_path / "app", templates | {"hook.yaml": hook})


def config_maps(release):
    items = release.cluster.request("GET", release.path("configmaps"))["items"]
    return {item["metadata"]["name"]: item["data"]["a"] for item in items if item["metadata"]["name"] != "hook"}


def assert_deployed(release, value):
    history = release.history()
    assert [number for number, state in history.items() if state == "deployed"] == [max(history)]
    assert not any(state.startswith("pending") for state in history.values())
    assert config_maps(release) == {"web": value, f"only-{value}": "1"}
    assert release.record(max(history))["config"] == {"a": value}


@pytest.mark.faults
@pytest.mark.parametrize(
    ("module", "earlier", "options", "value"),
    [
        ("helm", [], {"values": {"a": "new"}}, "new"),
        ("helm", ["old"], {"values": {"a": "new"}}, "new"),
        ("helm", ["old", "new"], {"state": "absent"}, None),
        ("helm_rollback", ["old", "new"], {"revision": 1}, "old"),
    ],
    ids=["install", "upgrade", "remove", "rollback"],
)
def test_sweep(sweep, modules, cluster, small, module, earlier, options, value):
    @contextlib.contextmanager
    def arrange():
        with KubeProxy(cluster) as api:
            release = Release(modules, cluster, api)
            release.chart = small
            for each in earlier:
                release.run(values={"a": each})

            def snapshot():
                return release.history(), config_maps(release)

            def verify():
                if value is None:
                    assert snapshot() == ({}, {})
                else:
                    assert_deployed(release, value)

            args = (release.args() if module == "helm" else release.target) | options | IMPATIENT
            yield Trial(api, module, args, verify, snapshot, rerun_args={"unlock_after": 0})

    sweep(arrange)


@pytest.mark.faults
def test_sweep_of_drift_repair(sweep, modules, cluster, small):
    @contextlib.contextmanager
    def arrange():
        with KubeProxy(cluster) as api:
            release = Release(modules, cluster, api)
            release.chart = small
            release.run(values={"a": "new"})
            release.patch("configmaps", "web", {"data": {"a": "edited"}})
            cluster.request("DELETE", release.path("configmaps", "only-new"))
            args = release.args() | {"values": {"a": "new"}, "drift": "repair"} | IMPATIENT
            yield Trial(api, "helm", args, lambda: assert_deployed(release, "new"), lambda: config_maps(release))

    sweep(arrange)


@pytest.mark.faults
@pytest.mark.parametrize("present", [False, True], ids=["add", "update"])
def test_sweep_of_repository(web, modules, repository, present):
    """A repository's one call is for its index, and removing it makes none."""
    args = {"name": "ours", "url": repository.url}
    if present:
        modules.run("helm_repository", args)
    args |= {"username": "deploy", "password": "secret"}
    remove = repository.on("GET /index.yaml", web.api.denied)
    result = modules.fail("helm_repository", args)
    assert ("403 Forbidden" in result["msg"], result["changed"]) == (True, False)
    remove()
    for fault in (web.api.throttled, web.api.broken, lose_reply):
        repository.on("GET /index.yaml", fault, times=1)
    assert [modules.run("helm_repository", args)["changed"] for _ in range(2)] == [True, False]


def lose_reply(_call, _forward):
    raise Drop


def test_refusal_of_one_object_lets_the_write_of_another_end(web, small):
    under_way = threading.Event()

    def slowly(call, forward):
        under_way.set()
        time.sleep(0.5)
        return forward(call)

    def refuse(call, _forward):
        assert under_way.wait(10)
        return web.api.denied(call)

    web.chart = small
    web.run(values={"a": "new"})
    web.patch("configmaps", "web", {"data": {"a": "edited"}})
    web.delete("configmaps", "only-new")
    web.api.on(f"PATCH {web.path('configmaps', 'web')}", slowly)
    web.api.on(f"POST {web.path('configmaps')}", refuse)
    result = web.fail(values={"a": "new"}, drift="repair")
    assert "cannot create ConfigMap" in result["msg"]
    assert (result["changed"], config_maps(web)) == (True, {"web": "new"})


def test_runs_at_the_same_time_take_turns(web, modules, small):
    web.chart = small
    same = [web.start(values={"a": "first"}) for _ in range(3)]
    assert sorted(modules.finish(process)["changed"] for process in same) == [False, False, True]
    different = [web.start(values={"a": value}) for value in "xyz"]
    results = [modules.finish(process) for process in different]
    assert sorted(result["status"]["revision"] for result in results) == ["2", "3", "4"]
    assert_deployed(web, web.record(4)["config"]["a"])


def test_removal_that_gets_in_before_an_upgrade(web, small):
    def remove_first(call, forward):
        web.run(state="absent")
        return forward(call)

    web.chart = small
    web.run(values={"a": "old"})
    web.api.on(f"POST {web.path('secrets')}", remove_first, times=1)
    web.run(values={"a": "new"})
    assert_deployed(web, "new")
    assert web.history() == {1: "deployed"}


def test_upgrade_that_gets_in_before_a_removal(web, small):
    def upgrade_first(call, forward):
        web.run(values={"a": "new"})
        return forward(call)

    web.chart = small
    web.run(values={"a": "old"})
    web.api.on(f"PUT {web.path('secrets', 'sh.helm.release.v1.web.v1')}", upgrade_first, times=1)
    web.run(state="absent")
    assert (web.history(), config_maps(web)) == ({}, {})


def test_undecodable_record_is_not_taken_for_absent(web, modules):
    web.run()
    web.patch("secrets", "sh.helm.release.v1.web.v1", {"stringData": {"release": "damaged"}})
    web.api.calls.clear()
    for result in (web.fail(), web.fail(state="absent"), modules.fail("helm_info", web.target)):
        assert "revision 1 of release web cannot be decoded" in result["msg"]
    assert web.writes() == []


def test_history_is_read_to_its_last_page(web):
    def one_a_page(call, forward):
        call.path = call.path.replace("limit=500", "limit=1")
        return forward(call)

    for count in (1, 2, 3):
        web.run(values={"replicaCount": count})
    web.api.use(one_a_page)
    assert web.assert_converged(values={"replicaCount": 3})["status"]["revision"] == "3"


def test_converged_task_makes_three_calls_at_once(web):
    def when_all_are_there(call, forward):
        together.wait(timeout=10)
        return forward(call)

    together = threading.Barrier(3)
    web.run()
    web.api.use(when_all_are_there)
    assert web.assert_converged()["endpoints"]
    assert sorted(web.api.actions) == [f"GET {web.path(plural)}" for plural in ("secrets", "services", "ingresses")]


def test_calls_grow_with_what_changes_and_not_with_the_chart(web, tmp_path):
    many = "{{ range until 60 }}\n---\n" + config_map("m{{ . }}", a="1") + "{{ end }}"
    web.chart = chart(tmp_path / "app", {"many.yaml": many, "one.yaml": config_map("web", a=".Values.a")})
    web.run()
    web.api.calls.clear()
    web.run(values={"a": 1})
    assert len(web.api.calls) <= 15, json.dumps(web.api.actions, indent=1)


def not_ready(release):
    """Returns options for an upgrade whose wait fails at once."""
    templates = {"c.yaml": "{{ if eq .Values.a `bad` }}\n" + deployment("web") + "{{ end }}"}
    chart(release.chart, templates)
    return {"values": {"a": "bad"}, "atomic": True, "timeout": 0}


@pytest.mark.faults
@pytest.mark.parametrize("fault", ["throttled", "broken", "denied", "lost reply", "SIGTERM", "SIGKILL"])
def test_sweep_of_atomic(request, record_property, modules, cluster, small, fault):
    """Each fault at each call after the failed wait. Only a refusal and SIGKILL keep the rollback from its end."""

    def attempt(position):
        with KubeProxy(cluster) as api:
            release = Release(modules, cluster, api)
            release.chart = small
            release.run(values={"a": "old"})
            undoing, started, landed = [], threading.Event(), threading.Event()

            def inject(call, forward):
                if undoing or call.method == "PUT":  # The first is of the failed revision.
                    undoing.append(call.action)
                if len(undoing) != position + 1 or call.action != undoing[-1]:
                    return forward(call)
                if fault.startswith("SIG"):
                    started.wait()
                    process.send_signal(getattr(signal, fault))
                    time.sleep(0.1)
                    reply = forward(call)
                    landed.set()
                    return reply
                if fault == "lost reply":
                    forward(call)
                    raise Drop
                return getattr(api, fault)(call)

            remove = api.use(inject)
            process = release.start(**not_ready(release))
            started.set()
            if fault == "SIGKILL" and position >= 0:
                process.communicate(timeout=60)
                assert landed.wait(10)  # Or else the dead run's last write would race with the rerun.
            elif "was rolled back to revision 1" in (message := modules.finish(process)["msg"]):
                assert_deployed(release, "old")
            else:
                assert (fault, "is forbidden" in message) == ("denied", True), message
            assert len(undoing) > position, "the fault never fired"
            remove()
            release.run(values={"a": "new"}, unlock_after=0)
            assert_deployed(release, "new")
            assert release.get("deployments") is None
            return len(undoing)

    positions = range(attempt(-2))
    if not request.config.getoption("--all-faults"):
        positions = random.Random(fault).sample(positions, 2)
    for position in positions:
        attempt(position)
    record_property("faults", len(positions))


def test_outage_during_a_wait_is_sat_out(web, modules):
    """It outlasts all attempts at one request."""

    def unavailable(call, forward):
        refused.append(call)
        if len(refused) > 3:
            return forward(call)
        raise Hang

    refused = []
    process = web.start(wait=True, request_timeout="0.3s")
    web.await_object("deployments")
    web.api.on(f"GET {web.path('deployments', 'web')}", unavailable)
    wait_for(lambda: len(refused) > 3, "the outage to end")
    web.make_ready()
    result = modules.finish(process)
    assert result["status"]["status"] == "deployed"
    assert any("the API server is not answering" in line for line in result["_gantry_progress"])


def test_token_that_expires_during_a_wait(web, modules, cluster, tmp_path):
    def check_token(call, forward):
        return forward(call) if call.headers["authorization"] == f"Bearer {valid}" else Reply(401)

    def issue(token):
        config = cluster.config(web.api.url, user={"token": token})
        config["clusters"][0]["cluster"]["certificate-authority"] = str(certificate)
        (tmp_path / "new").write_text(json.dumps(config))
        return (tmp_path / "new").replace(tmp_path / "kubeconfig")

    certificate, valid = use_tls(web.api, tmp_path), "first-token"
    web.api.use(check_token)
    process = web.start(wait=True, kubeconfig=issue(valid))
    web.await_object("deployments")
    issue("second-token")
    valid = "second-token"
    web.make_ready()
    assert modules.finish(process)["status"]["status"] == "deployed"

    process = web.start(wait=True, kubeconfig=issue(valid), values={"replicaCount": 2})
    web.await_object("deployments", generation=2)
    valid = "third-token"
    message = modules.finish(process)["msg"]
    assert "does not accept the credentials" in message
    assert "The release stays pending-upgrade, which unlock_after recovers" in message
    assert web.run(kubeconfig=issue(valid), unlock_after=0)["changed"]


def test_server_that_drips_for_ever(web):
    def drip():
        while True:
            time.sleep(0.02)
            yield b" "

    web.api.on(f"GET {web.path('secrets')}", lambda *_: Reply(200, drip()))
    assert "within 200ms (tried 3 times)" in web.fail(request_timeout="0.2s")["msg"]
