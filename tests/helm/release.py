"""One release, as the modules, the helm programs and the API server each see it."""

import base64
import gzip
import json
import subprocess

import yaml

from helm.charts import WEB, definition
from testbed.processes import tool, wait_for

GROUPS = dict.fromkeys(("deployments", "replicasets", "statefulsets", "daemonsets"), "apis/apps/v1")
GROUPS |= {"jobs": "apis/batch/v1", "ingresses": "apis/networking.k8s.io/v1"}


class Release:
    def __init__(self, modules, cluster, api):
        self.modules, self.cluster, self.api = modules, cluster, api
        self.namespace = cluster.new_namespace()
        self.chart = WEB
        self.widget_group = f"{self.namespace}.example"

    @property
    def target(self):
        return {"name": "web", "namespace": self.namespace, "kubeconfig": self.api.kubeconfig}

    def args(self, **options):
        return {**self.target, "chart_ref": self.chart, **options}

    def start(self, *, check=False, diff=False, **options):
        return self.modules.start("helm", self.args(**options), check=check, diff=diff, progress=True)

    def run(self, *, check=False, diff=False, env=None, **options):
        return self.modules.run("helm", self.args(**options), check=check, diff=diff, env=env)

    def fail(self, *, check=False, diff=False, env=None, **options):
        return self.modules.fail("helm", self.args(**options), check=check, diff=diff, env=env)

    def assert_converged(self, **options):
        self.api.calls.clear()
        result = self.run(**options)
        assert not result["changed"], result["plan"]
        assert self.writes() == []
        return result

    def writes(self):
        return [call.action for call in self.api.calls if call.method != "GET" and "dryRun=All" not in call.path]

    def cli(self, *args, version="main", env=None, ok=True):
        """Runs Helm 3, or Helm 4 for "oldest", and returns what it prints."""
        command = [tool("helm", version), *map(str, args), "--namespace", self.namespace]
        environment = self.modules.env | {"KUBECONFIG": str(self.cluster.kubeconfig)} | (env or {})
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
        assert (done.returncode == 0) == ok, done.stderr
        return done.stdout

    def path(self, plural, name=""):
        group = f"apis/{self.widget_group}/v1" if plural == "widgets" else GROUPS.get(plural, "api/v1")
        return f"/{group}/namespaces/{self.namespace}/{plural}/{name}".rstrip("/")

    def get(self, plural, name="web"):
        return self.cluster.request("GET", self.path(plural, name))

    def patch(self, plural, name, body):
        return self.cluster.request("PATCH", self.path(plural, name), body)

    def create(self, plural, body):
        return self.cluster.request("POST", self.path(plural), body)

    def delete(self, plural, name="web"):
        self.cluster.request("DELETE", self.path(plural, name), {"propagationPolicy": "Background"})

    def define_widgets(self):
        path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
        self.cluster.request("POST", path, yaml.safe_load(definition(self.widget_group)))
        wait_for(lambda: self.cluster.request("GET", f"/apis/{self.widget_group}/v1"), "the kind Widget")

    def managers(self, plural, name="web"):
        return {(each["manager"], each["operation"]) for each in self.get(plural, name)["metadata"]["managedFields"]}

    def data(self, name="web"):
        return self.get("configmaps", name)["data"]

    def history(self):
        """Returns the states of the revisions by number."""
        records = self.cluster.request("GET", self.path("secrets") + "?labelSelector=owner%3Dhelm") or {"items": []}
        return {int(r["metadata"]["labels"]["version"]): r["metadata"]["labels"]["status"] for r in records["items"]}

    def record(self, revision):
        packed = self.get("secrets", f"sh.helm.release.v1.web.v{revision}")["data"]["release"]
        return json.loads(gzip.decompress(base64.b64decode(base64.b64decode(packed))))

    def rewrite_record(self, revision, record):
        packed = base64.b64encode(base64.b64encode(gzip.compress(json.dumps(record).encode()))).decode()
        body = {"metadata": {"labels": {"status": record["info"]["status"]}}, "data": {"release": packed}}
        self.patch("secrets", f"sh.helm.release.v1.web.v{revision}", body)

    def await_object(self, plural, name="web", generation=1):
        def arrived():
            live = self.get(plural, name)
            return live and live["metadata"].get("generation", 1) >= generation and live

        return wait_for(arrived, f"{plural}/{name}")

    def make_ready(self, generation=1):
        """Does the Deployment controller's work, once that generation is there."""
        live = self.await_object("deployments", generation=generation)
        counts = dict.fromkeys(("replicas", "updatedReplicas", "readyReplicas"), live["spec"]["replicas"])
        self.patch("deployments", "web/status", {"status": {"observedGeneration": generation, **counts}})

    def end_job(self, name, *, succeeded):
        self.await_object("jobs", name)
        time = "2026-01-01T00:00:00Z"
        types = ("SuccessCriteriaMet", "Complete") if succeeded else ("FailureTarget", "Failed")
        reason = "CompletionsReached" if succeeded else "BackoffLimitExceeded"
        status = {"startTime": time, "conditions": [{"type": t, "status": "True", "reason": reason} for t in types]}
        status |= {"succeeded": 1, "completionTime": time} if succeeded else {"failed": 1}
        self.patch("jobs", f"{name}/status", {"status": status})


def changes(result):
    return sorted((change["action"], change["kind"], change["name"]) for change in result["plan"]["changes"])


def fields(result, kind):
    (change,) = (change for change in result["plan"]["changes"] if change["kind"] == kind)
    return {field["path"]: (field["before"], field["after"]) for field in change["fields"]}


def settings(result):
    return {field["path"]: (field["before"], field["after"]) for field in result["plan"]["settings"]}
