"""Which requests a task makes, and which of them are under way together."""

import threading

import pytest

from helm.charts import chart, config_map, deployment, manifest
from testbed.gate import Gate

IDENTITY = "GET /api/v1/namespaces/kube-system"
ACCOUNT = manifest("v1", "ServiceAccount", "web")
SERVICE = manifest("v1", "Service", "web", "spec: {ports: [{port: 80}]}")


def hold_together(web, *actions):
    """Answers the next call of each action only once all have arrived. If one waits for another, the test fails."""
    barrier = threading.Barrier(len(actions), timeout=10)

    def hold(call, forward):
        barrier.wait()
        return forward(call)

    for action in actions:
        web.api.on(action, hold, times=1)


def before_the_history_is_listed(web, handler):
    def intercept(call, forward):
        if "PartialObjectMetadata" in call.headers.get("accept", ""):
            remove()
            handler()
        return forward(call)

    remove = web.api.use(intercept)


@pytest.fixture
def app(web, tmp_path):
    templates = {"a.yaml": ACCOUNT, "b.yaml": SERVICE, "c.yaml": deployment("web", "{{ .Values.image }}")}
    web.chart = chart(tmp_path / "app", templates, values={"image": "web:1"})
    return web


def test_an_install_reads_and_asks_at_once_and_then_writes_what_pods_use(app):
    accounts, services, deployments = map(app.path, ("serviceaccounts", "services", "deployments"))
    hold_together(app, IDENTITY, f"GET {deployments}/web", f"POST {deployments} (dry run)")
    hold_together(app, f"POST {accounts}", f"POST {services}")
    app.run()
    assert app.writes()[-2] == f"POST {deployments}"
    assert app.api.actions.count(f"POST {deployments} (dry run)") == 1
    assert not {"GET /api", "GET /apis", "GET /version", "GET /apis/apps/v1"} & set(app.api.actions)


def test_an_upgrade_reads_the_objects_beside_the_history(app):
    app.run()
    read, overlapped = threading.Event(), []
    app.api.on(f"GET {app.path('deployments', 'web')}", lambda call, forward: read.set() or forward(call))
    before_the_history_is_listed(app, lambda: overlapped.append(read.wait(10)))
    app.run(values={"image": "web:2"})
    assert overlapped == [True]


@pytest.mark.parametrize("is_installed", [False, True])
def test_a_revision_that_appears_before_the_history_is_read_counts(app, is_installed):
    if is_installed:
        app.run()
    before_the_history_is_listed(app, lambda: app.cli("upgrade", "--install", "web", app.chart, "--set=image=web:2"))
    app.api.calls.clear()
    assert not app.run(values={"image": "web:2"})["changed"]
    assert app.writes() == []


def test_an_object_that_goes_between_its_dry_run_and_its_read_is_created(app):
    app.create("serviceaccounts", {"metadata": {"name": "web"}})
    tried = threading.Event()

    def refuse_and_delete(call, forward):
        reply = forward(call)
        app.delete("serviceaccounts")
        tried.set()
        return reply

    app.api.on(f"POST {app.path('serviceaccounts')} (dry run)", refuse_and_delete, times=1)
    app.api.on(f"GET {app.path('serviceaccounts', 'web')}", lambda call, forward: tried.wait(10) and forward(call))
    assert "warnings" not in app.run()
    assert app.get("serviceaccounts")["metadata"]["labels"]


def test_each_task_of_a_run_sees_the_capabilities_of_its_time(web, modules, tmp_path):
    has_widgets = f'.Capabilities.APIVersions.Has "{web.widget_group}/v1/Widget"'
    web.chart = chart(tmp_path / "app", {"a.yaml": config_map("web", widgets=has_widgets)})
    with Gate(modules.folder, modules.env) as gate:

        def deploy(step):
            args = web.args(values={"step": step})
            gate.run_task("deploy", "helm", args, lambda given: modules.run("helm", given), check=False)
            return web.data()["widgets"]

        assert deploy(1) == "false"
        web.define_widgets()
        assert deploy(2) == "true"
    assert web.api.actions.count(IDENTITY) == 1
