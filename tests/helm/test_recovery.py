"""Deploys and their recovery on a cluster with controllers, in the shapes that real charts have."""

import json

import pytest

from helm.charts import chart, config_map, deployment, hook, job, manifest, secret
from helm.release import changes
from testbed.processes import wait_for
from testbed.proxy import Reply

ADMISSION = "admissionregistration.k8s.io/v1"


@pytest.fixture
def cluster(full_cluster):
    return full_cluster


def image_of(web):
    return web.get("deployments")["spec"]["template"]["spec"]["containers"][0]["image"]


def serve_logs(web, text):
    web.api.use(lambda call, forward: Reply(200, text.encode()) if call.action.endswith("/log") else forward(call))


@pytest.mark.parametrize("options", [{}, {"wait_strategy": "watcher", "server_side": True}], ids=["helm 3", "helm 4"])
@pytest.mark.slow
def test_life_cycle(web, modules, tmp_path, options):
    claim = "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi} } }"
    templates = {
        "a.yaml": deployment("web", image="{{ .Values.image }}"),
        "b.yaml": manifest("v1", "Service", "web", "spec: {type: LoadBalancer, ports: [port: 80]}"),
        "c.yaml": manifest("v1", "PersistentVolumeClaim", "web", claim),
        "d.yaml": job("migrate", hook("pre-install,pre-upgrade", "before-hook-creation,hook-succeeded")),
    }
    web.chart = chart(tmp_path / "app", templates)
    options |= {"atomic": True, "timeout": "30s"}
    assert web.run(values={"image": "web:1"}, **options)["endpoints"][0]["url"] == "http://192.0.2.20"
    web.assert_converged(values={"image": "web:1"}, drift="repair", **options)
    web.run(values={"image": "web:2"}, deny=["replace", "remove"], **options)
    message = web.fail(values={"image": "missing"}, **options | {"timeout": "5s"})["msg"]
    assert "ImagePullBackOff: cannot pull missing" in message
    assert ("rolled back to revision 2" in message, image_of(web)) == (True, "web:2")
    modules.run("helm_rollback", web.target | {"revision": 1, "wait": True})
    assert image_of(web) == "web:1"
    web.run(state="absent", wait=True)
    wait_for(lambda: not web.get("pods", "")["items"], "the pods to go")


def test_rollback_goes_on_past_errors_and_reports_them_all(web, tmp_path):
    fixed = "immutable: {{ .Values.fixed }}"
    templates = {f"{name}.yaml": config_map(name, a=".Values.image") + fixed for name in ("one", "two")}
    web.chart = chart(tmp_path / "app", templates | {"web.yaml": deployment("web", image="{{ .Values.image }}")})
    web.run(values={"image": "web:1", "fixed": False})
    message = web.fail(values={"image": "missing", "fixed": True}, atomic=True, timeout="0.5s")["msg"]
    assert all(f"cannot patch ConfigMap {name}" in message for name in ("one", "two"))
    assert (image_of(web), web.history()) == ("web:1", {1: "deployed", 2: "failed", 3: "failed"})


@pytest.mark.parametrize(
    ("resources", "operations"),
    [(["configmaps"], ["DELETE"]), (["configmaps", "secrets", "jobs"], ["*"])],
    ids=["objects", "record and hooks"],
)
def test_release_whose_own_webhook_is_down_is_removed(web, cluster, tmp_path, resources, operations):
    webhook = {
        "name": f"{web.namespace}.example.com",
        "clientConfig": {"service": {"name": "web", "namespace": web.namespace}},
        "rules": [{"apiGroups": ["*"], "apiVersions": ["*"], "resources": resources, "operations": operations}],
        "namespaceSelector": {"matchLabels": {"guarded": web.namespace}},
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }
    body = "webhooks: " + json.dumps([webhook], indent=1)
    templates = {
        "a.yaml": manifest(ADMISSION, "ValidatingWebhookConfiguration", web.namespace, body),
        "b.yaml": config_map("web", a="1"),
        "c.yaml": job("goodbye", hook("pre-delete")),
    }
    web.chart = chart(tmp_path / "app", templates)
    web.run()
    cluster.request(
        "PATCH", f"/api/v1/namespaces/{web.namespace}", {"metadata": {"labels": {"guarded": web.namespace}}}
    )

    def is_blocked():
        try:
            cluster.request("DELETE", web.path("configmaps", "web") + "?dryRun=All")
        except Exception as error:
            return "failed calling webhook" in str(error)

    wait_for(is_blocked, "the webhook to take effect")
    web.run(state="absent")
    assert (web.history(), web.get("configmaps")) == ({}, None)


def test_aggregated_role_is_no_drift(web, cluster, tmp_path):
    rule = (
        "aggregationRule: {clusterRoleSelectors: [matchLabels: {rbac.authorization.k8s.io/aggregate-to-view: 'true'}]}"
    )
    role = manifest("rbac.authorization.k8s.io/v1", "ClusterRole", web.namespace, rule + "\nrules: []")
    web.chart = chart(tmp_path / "app", {"a.yaml": role})
    web.run()
    path = f"/apis/rbac.authorization.k8s.io/v1/clusterroles/{web.namespace}"
    wait_for(lambda: cluster.request("GET", path)["rules"], "the rules")
    assert web.assert_converged(drift="repair")["drift"] == []
    assert changes(web.run(values={"other": 1})) == []


def test_failed_wait_and_hook_bring_masked_logs(web, tmp_path):
    web.create("secrets", {"metadata": {"name": "theirs"}, "stringData": {"a": "MARK-theirs"}})
    serve_logs(web, "cannot log in with MARK-ours or MARK-theirs\n\x1b[2Jgiving up\n")
    container = {"image": "failing", "envFrom": [{"secretRef": {"name": "theirs"}}]}
    for template in (deployment("web", **container), job("migrate", hook("post-upgrade"), container, backoffLimit=0)):
        web.chart = chart(tmp_path / "app", {"a.yaml": template, "b.yaml": secret("web", a='"MARK-ours"')})
        message = web.fail(wait=True, timeout="4s")["msg"]
        assert "cannot log in with ******** or ********" in message
        assert "giving up" in message
        assert "\x1b" not in message


def test_tests_of_the_chart_are_part_of_the_verdict(web, tmp_path):
    test = job("smoke", hook("test"), {"image": "{{ .Values.test }}"}, backoffLimit=0)
    web.chart = chart(tmp_path / "app", {"a.yaml": deployment("web", image="{{ .Values.image }}"), "t.yaml": test})
    good = {"values": {"image": "web:1", "test": "passing"}, "run_tests": True, "disable_hook": True}
    assert ("add", "Job", "smoke") in changes(web.run(**good))
    assert web.record(1)["hooks"][0]["last_run"]["phase"] == "Succeeded"
    web.assert_converged(**good)
    message = web.fail(values={"image": "web:2", "test": "failing"}, run_tests=True, atomic=True)["msg"]
    assert "the test hook Job smoke failed" in message
    assert (image_of(web), web.history()) == ("web:1", {1: "superseded", 2: "failed", 3: "deployed"})


LENIENT = {
    "Deployment": {"strategy": {"rollingUpdate": {"maxUnavailable": 1}}},
    "DaemonSet": {"updateStrategy": {"rollingUpdate": {"maxUnavailable": "100%"}}},
    "StatefulSet": {"updateStrategy": {"type": "OnDelete"}},
}


def workloads(folder, specs):
    def workload(kind, spec):
        pod = {
            "metadata": {"labels": {"app": kind}},
            "spec": {"containers": [{"name": "a", "image": "{{ .Values.image }}"}]},
        }
        spec = spec | {"selector": {"matchLabels": {"app": kind}}, "template": pod}
        return manifest("apps/v1", kind, kind.lower(), "spec: " + json.dumps(spec, indent=1))

    return chart(folder, {f"{kind}.yaml": workload(kind, spec) for kind, spec in specs.items()})


def test_no_workload_is_ready_without_a_pod(web, tmp_path):
    web.chart = workloads(tmp_path / "app", LENIENT)
    message = web.fail(values={"image": "missing"}, wait=True, timeout="2s")["msg"]
    assert [kind for kind in LENIENT if f"- {kind} {kind.lower()}: " in message] == list(LENIENT)


@pytest.mark.parametrize(
    ("specs", "images"),
    [
        (LENIENT, ["web:1"]),
        ({"StatefulSet": {"replicas": 2, "updateStrategy": {"rollingUpdate": {"partition": 1}}}}, ["web:1"] * 2),
    ],
)
def test_a_healthy_release_gets_ready_whatever_its_strategy(web, modules, tmp_path, specs, images):
    web.chart = workloads(tmp_path / "app", specs)
    for image in ("web:1", "web:2"):
        web.run(values={"image": image}, wait=True, timeout="30s")
    modules.run("helm_rollback", web.target | {"wait": True, "timeout": "30s"})
    pods = [pod for pod in web.get("pods", "")["items"] if pod["metadata"]["labels"]["app"] == "StatefulSet"]
    assert [pod["spec"]["containers"][0]["image"] for pod in pods] == images
