"""The same steps through the helm program and through the modules leave the same records and objects."""

import json

import pytest

from helm.charts import WEB, chart, config_map, definition, manifest
from helm.release import Release

pytestmark = pytest.mark.slow
PLURALS = ("configmaps", "services", "deployments", "widgets")


@pytest.fixture
def witness(web, modules, cluster, api):
    theirs = Release(modules, cluster, api)
    theirs.widget_group = web.widget_group
    return theirs


def thorough(folder, group):
    """A chart with hooks of every event and policy, resource policies, Lists and a custom resource."""

    def hook(name, events, weight, policy=None):
        annotations = {"helm.sh/hook": events, "helm.sh/hook-weight": str(weight)}
        annotations |= {"helm.sh/hook-delete-policy": policy} if policy else {}
        return config_map(name, annotations, revision=".Release.Revision")

    def only_in(steps, text):
        return f"{{{{ if contains .Values.step {json.dumps(steps)} }}}}\n{text}{{{{ end }}}}\n"

    def policy(name, value):
        return config_map(name, {"helm.sh/resource-policy": value}, a="1")

    item = "{apiVersion: v1, kind: ConfigMap, metadata: {name: listed}, data: {a: '{{ .Values.step }}'}}"
    documents = [
        hook("z-first", "pre-install,pre-upgrade,pre-rollback,pre-delete", -1),
        hook("a-second", "pre-install,pre-upgrade", 2),
        hook("b-third", "pre-install,pre-upgrade", 2, "before-hook-creation,hook-failed"),
        hook("brief", "pre-install,post-upgrade", 3, "hook-succeeded"),
        hook("last", "post-install,post-upgrade,post-rollback,post-delete", 0),
        hook("never", "test", 0),
        only_in("one", config_map("dropped", a="1")),
        only_in("one two", policy("dropped-but-kept", "keep")),
        only_in("one", policy("dropped-despite-policy", "other")),
        only_in("two", config_map("added", a="1")),
        policy("kept", "keep"),
        policy("kept-by-any-policy", "other"),
        f"apiVersion: v1\nkind: List\nitems: [{item}]\n",
        config_map("web", a=".Values.step") + only_in("one", "  b: gone-later\n"),
        manifest(f"{group}/v1", "Widget", "web", "spec: {size: 1, colour: '{{ .Values.step }}'}"),
    ]
    templates = {name: (WEB / "templates" / name).read_text() for name in ("deployment.yaml", "service.yaml")}
    templates |= {f"{number:02}.yaml": text for number, text in enumerate(documents)}
    values = {"replicaCount": 1, "service": {"enabled": True, "type": "ClusterIP"}}
    return chart(folder, templates, values=values, files={"crds/widget.yaml": definition(group)}, appVersion="1")


def state(release):
    """Returns the records and objects without what differs by namespace, time or chance."""
    found = {}
    for revision in release.history():
        record = release.record(revision)
        for hook in record["hooks"]:
            hook["last_run"] = hook["last_run"]["phase"]
        found[revision] = {key: record.get(key) for key in ("manifest", "config", "chart", "hooks")}
        found[revision]["status"] = record["info"]["status"]
        if record["info"]["status"] != "superseded":
            found[revision]["description"] = record["info"]["description"]
    hooks = []
    for plural in PLURALS:
        for item in release.cluster.request("GET", release.path(plural))["items"]:
            metadata, spec = item["metadata"], item.get("spec", {})
            spec = {key: value for key, value in spec.items() if not key.startswith("clusterIP")}
            content = [metadata.get("labels"), metadata.get("annotations"), item.get("data"), spec]
            found[plural, metadata["name"]] = json.dumps(content).replace(release.namespace, "")
            if "helm.sh/hook" in metadata.get("annotations", {}):
                hooks.append((int(metadata["resourceVersion"]), metadata["name"]))
    return found | {"order of hooks": [name for _, name in sorted(hooks)]}


def edit_by_hand(*releases):
    for release in releases:
        release.patch("configmaps", "web", {"data": {"a": "edited", "extra": "added"}})
        release.patch("deployments", "web", {"spec": {"replicas": 5, "minReadySeconds": 9}})
        release.patch("widgets", "web", {"spec": {"size": 9}})
        release.delete("services")


def test_same_steps_leave_the_same_state(web, witness, modules, tmp_path):
    web.chart = thorough(tmp_path / "app", web.widget_group)

    def deploy(step, *flags, **options):
        witness.cli("upgrade", "--install", "web", web.chart, f"--set=step={step}", "--history-max=3", *flags)
        web.run(values={"step": step}, history_max=3, **options)
        assert state(web) == state(witness), step

    def remove(*flags, **options):
        witness.cli("uninstall", "web", *flags)
        web.run(state="absent", **options)
        assert state(web) == state(witness)

    deploy("one")
    edit_by_hand(web, witness)
    deploy("two")
    witness.cli("rollback", "web", "1")
    modules.run("helm_rollback", web.target | {"revision": 1})
    assert state(web) == state(witness)
    edit_by_hand(web, witness)
    deploy("three", "--force", force=True)
    deploy("four", "--no-hooks", disable_hook=True)
    remove("--keep-history", purge=False)
    deploy("one")
    remove()


def test_same_steps_leave_the_same_objects_as_helm_4(web, witness, modules, tmp_path):
    web.chart = thorough(tmp_path / "app", web.widget_group)

    def objects(release):
        """Helm 4 spaces its records' manifests otherwise, so only their states are compared."""
        return {key: value["status"] if isinstance(key, int) else value for key, value in state(release).items()}

    def assert_same():
        assert objects(web) == objects(witness)
        for plural in PLURALS:
            assert web.managers(plural) == witness.managers(plural), plural

    def deploy(step, *flags, **options):
        witness.cli("upgrade", "--install", "web", web.chart, f"--set=step={step}", *flags, version="oldest")
        web.run(values={"step": step}, server_side="auto", **options)
        assert_same()

    deploy("one")
    deploy("two")
    witness.cli("rollback", "web", "1", version="oldest")
    modules.run("helm_rollback", web.target | {"revision": 1})
    assert_same()
    edit_by_hand(web, witness)
    deploy("three", "--force-conflicts", force_conflicts=True)
    witness.cli("uninstall", "web", version="oldest")
    web.run(state="absent")
    assert state(web) == state(witness)


ROLLED = {"observedGeneration": 1, "replicas": 2, "updatedReplicas": 2}
SCHEDULED = {"observedGeneration": 1, "desiredNumberScheduled": 3, "currentNumberScheduled": 3, "numberMisscheduled": 0}


@pytest.mark.parametrize(
    ("kind", "statuses"),
    [
        ("StatefulSet", [ROLLED | {"readyReplicas": 1}, ROLLED | {"readyReplicas": 2}]),
        ("DaemonSet", [SCHEDULED | {"updatedNumberScheduled": 3, "numberReady": ready} for ready in (1, 2)]),
        ("PersistentVolumeClaim", [{"phase": "Pending"}, {"phase": "Bound"}]),
        ("Pod", [{"conditions": [{"type": "Ready", "status": ready}]} for ready in ("False", "True")]),
        ("Service", [{}, {"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}}]),
    ],
)
def test_same_verdict_on_readiness(web, tmp_path, kind, statuses):
    """The first status is just short of ready, and the second just ready."""
    pod = {"containers": [{"name": "main", "image": "db"}]}
    labels = {"app": "db"}
    workload = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}
    api_version, spec = {
        "StatefulSet": ("apps/v1", workload | {"replicas": 2}),
        "DaemonSet": ("apps/v1", workload),
        "PersistentVolumeClaim": ("v1", {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": 1}}}),
        "Pod": ("v1", pod),
        "Service": ("v1", {"type": "LoadBalancer", "ports": [{"port": 80}]}),
    }[kind]
    web.chart = chart(
        tmp_path / "app", {"a.yaml": manifest(api_version, kind, "web", "spec: " + json.dumps(spec, indent=1))}
    )
    web.run()
    for ready, status in zip((False, True), statuses, strict=True):
        web.patch(kind.lower() + "s", "web/status", {"status": status})
        web.cli("upgrade", "web", web.chart, "--wait", "--timeout", "30s" if ready else "0.3s", ok=ready)
        (web.run if ready else web.fail)(values={"ready": ready}, wait=True, timeout=0)
