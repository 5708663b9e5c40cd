"""The tasks that are timed, and the state that each needs."""

import functools
import itertools
import json
import subprocess
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from cfn.scripted import ScriptedCloudFormation
from ecs.scripted import ScriptedEcs
from testbed.kube import TOKEN
from testbed.modules import Modules
from testbed.processes import tool

PEERS = {
    "ecs_service": "community.aws.ecs_service",
    "cfn_stack": "amazon.aws.cloudformation",
    "helm": "kubernetes.core.helm",
    "k8s": "kubernetes.core.k8s",
}

CONFIG_MAPS = """\
{{- range $n := until (int .Values.objects) }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $.Release.Name }}-{{ $n }}
data:
  replicas: {{ $.Values.replicaCount | quote }}
{{- end }}
"""

SECRETS = """\
{{- range $name, $password := .Values.passwords }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
stringData:
  password: {{ $password }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
data:
  url: postgres://shop:{{ $password }}@db
{{- end }}
"""


class Work:
    """Each method returns a module's arguments for the target of a name, at version 1 or 2."""

    def __init__(self, folder, aws, cluster):
        self.modules = Modules(folder)
        self.ecs = ScriptedEcs(aws)
        ScriptedCloudFormation(aws)
        self.folder, self.aws, self.cluster = folder, aws, cluster
        self._names = (f"bench{number}" for number in itertools.count())
        self._namespace = functools.cache(lambda _name: cluster.new_namespace())

        self.ecs.call("CreateCluster")
        for version in (1, 2):
            container = {"name": "web", "image": f"web:{version}", "memory": 128}
            self.ecs.call("RegisterTaskDefinition", family="web", containerDefinitions=[container])
        # Not in the working folder, where the helm program would take it before a repository's chart.
        (folder / "charts").mkdir()
        self._helm("create", "charts/starter")
        (folder / "many/templates").mkdir(parents=True)
        (folder / "many/Chart.yaml").write_text("apiVersion: v2\nname: many\nversion: 1.0.0\n")
        (folder / "many/templates/maps.yaml").write_text(CONFIG_MAPS)
        (folder / "many/templates/secrets.yaml").write_text(SECRETS)

    def new_name(self):
        return next(self._names)

    def ecs_service(self, name, version):
        service = {"name": name, "state": "present", "task_definition": f"web:{version}", "desired_count": 2}
        return self.aws.options | service

    def ecs_service_info(self, services):
        self.ecs.seed_services(services, cluster := self.new_name())
        return self.aws.options | {"cluster": cluster, "details": True}

    def cfn_stack(self, name, version, resources=2, outputs=None):
        queue = {"Type": "AWS::SQS::Queue", "Properties": {"DelaySeconds": version}}
        template = {"Resources": {f"Queue{number}": queue for number in range(resources)}}
        template |= {"Outputs": outputs} if outputs else {}
        return self.aws.options | {"stack_name": name, "template_body": json.dumps(template, separators=(",", ":"))}

    def helm(self, name, version):
        return {
            "kubeconfig": str(self.cluster.kubeconfig),
            "name": name,
            "namespace": self._namespace(name),
            "chart_ref": str(self.folder / "charts/starter"),
            "values": {"replicaCount": version},
        }

    def k8s(self, name, version):
        definition = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"a": str(version)}}
        return {"kubeconfig": str(self.cluster.kubeconfig), "namespace": "default", "definition": definition}

    def helm_with_login(self, name, version):
        """The token comes from a login program that takes half a second, as those of EKS, GKE and AKS can."""
        api_version, kubeconfig = "client.authentication.k8s.io/v1beta1", self.folder / "login-kubeconfig"
        answer = json.dumps({"apiVersion": api_version, "kind": "ExecCredential", "status": {"token": TOKEN}})
        program = {"apiVersion": api_version, "command": "sh", "args": ["-c", 'sleep 0.5; echo "$0"', answer]}
        kubeconfig.write_text(json.dumps(self.cluster.config(user={"exec": program})))
        return self.helm(name, version) | {"kubeconfig": str(kubeconfig)}

    def large_chart(self, name, version, objects=500):
        values = {"replicaCount": version, "objects": objects}
        return self.helm(name, version) | {"chart_ref": str(self.folder / "many"), "values": values}

    def secret_chart(self, name, version, objects):
        passwords = {f"user{number}": f"password-{version}-of-{number}" for number in range(objects // 2)}
        return self.large_chart(name, version) | {"values": {"objects": 0, "passwords": passwords}}

    def large_index(self, name, version):
        source = {"chart_ref": "starter", "chart_version": "0.1.0", "chart_repo_url": self._repository_url}
        return self.helm(name, version) | source

    @functools.cached_property
    def small_repository_url(self):
        return self._serve("small")

    @functools.cached_property
    def _repository_url(self):
        """Serves the starter chart from an index that other charts fill to 30 MB. It comes last."""
        url, index = self._serve("repository"), self.folder / "repository/index.yaml"
        head, _, rest = index.read_text().partition("  starter:\n")
        entry = rest.partition("generated:")[0]
        versions = "".join(entry.replace("0.1.0", f"0.{minor}.0") for minor in range(200))
        charts = (
            f"  starter:\n{versions}".replace("starter", f"chart{n:03}") for n in range(30_000_000 // len(versions))
        )
        index.write_text(f"{head}{''.join(charts)}  starter:\n{rest}")
        return url

    def _serve(self, name):
        """Makes a repository of the starter chart in a folder of that name, and returns its URL."""
        self._helm("package", "charts/starter", "--destination", name)
        self._helm("repo", "index", name)

        class Handler(SimpleHTTPRequestHandler):
            def log_message(self, *_):
                pass

        server = ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=self.folder / name))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        return f"http://127.0.0.1:{server.server_port}"

    def _helm(self, *args):
        subprocess.run([tool("helm"), *args], cwd=self.folder, env=self.modules.env, check=True, capture_output=True)
