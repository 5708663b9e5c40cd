"""Pods on the stand-in node, with kubectl as the witness."""

import subprocess

from testbed.kubelet import require_containers
from testbed.processes import sealed_environment, tool, wait_for


class Pods:
    """A namespace of its own in a cluster with controllers."""

    def __init__(self, cluster, modules):
        require_containers()
        self.cluster, self.modules = cluster, modules
        self.namespace = cluster.new_namespace()
        self.path = f"/api/v1/namespaces/{self.namespace}"
        wait_for(lambda: cluster.request("GET", f"{self.path}/serviceaccounts/default"), "the service account")

    def start(self, name="web", containers=("app",), metadata=None, **container):
        spec = {"containers": [{"name": each, "image": "app", **container} for each in containers]}
        self.cluster.request("POST", f"{self.path}/pods", {"metadata": {"name": name} | (metadata or {}), "spec": spec})
        wait_for(lambda: "containerStatuses" in self.get(name)["status"], "the pod")

    def get(self, name="web"):
        return self.cluster.request("GET", f"{self.path}/pods/{name}")

    def kubectl(self, *args):
        command = [tool("kubectl"), f"--kubeconfig={self.cluster.kubeconfig}", f"--namespace={self.namespace}", *args]
        environment = sealed_environment(self.modules.folder / "home")
        return subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)

    def sh(self, script, pod="web"):
        done = self.kubectl("exec", pod, "--", "sh", "-c", script)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def args(self, **options):
        return {"kubeconfig": str(self.cluster.kubeconfig), "namespace": self.namespace, **options}
