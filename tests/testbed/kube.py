"""A real Kubernetes API server: alone, so that tests write status themselves, or with its controllers."""

import contextlib
import http.client
import itertools
import json
import ssl
import subprocess
import time
from pathlib import Path

from testbed.kubelet import node_server, start_kubelet
from testbed.processes import accepts, free_port, server, tool
from testbed.proxy import Call, Proxy, Reply

TOKEN = "testbed-cluster-admin-token"

_namespaces = itertools.count(1)


@contextlib.contextmanager
def api_server(folder, *, controllers=False):
    """Runs etcd and the API server, and yields the Cluster. Controllers come with a stand-in kubelet."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "tokens.csv").write_text(f"{TOKEN},admin,admin,system:masters\n")
    key = folder / "accounts.key"
    subprocess.run([tool("openssl"), "genrsa", "-out", key, "2048"], check=True, capture_output=True)
    etcd_port, cluster = free_port(), Cluster(folder, free_port())
    admin = ["-key", key, "-subj", "/O=system:masters/CN=admin", "-out", cluster.client_cert]
    subprocess.run([tool("openssl"), "req", "-x509", *admin], check=True, capture_output=True)
    etcd_url = f"http://127.0.0.1:{etcd_port}"
    etcd = [
        tool("etcd"),
        f"--data-dir={folder / 'etcd'}",
        f"--listen-client-urls={etcd_url}",
        f"--advertise-client-urls={etcd_url}",
        f"--listen-peer-urls=http://127.0.0.1:{free_port()}",
        "--unsafe-no-fsync",
    ]
    api = [
        tool("kube-apiserver"),
        f"--etcd-servers={etcd_url}",
        f"--cert-dir={folder}",
        f"--secure-port={cluster.port}",
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        f"--token-auth-file={folder / 'tokens.csv'}",
        f"--client-ca-file={cluster.client_cert}",
        "--authorization-mode=RBAC",
        f"--service-account-key-file={key}",
        f"--service-account-signing-key-file={key}",
        "--service-account-issuer=https://testbed.invalid",
        "--service-cluster-ip-range=10.96.0.0/16",
        "--allow-privileged",
    ]
    if controllers:
        api.append(f"--egress-selector-config-file={_egress(folder)}")
    else:
        api.append("--disable-admission-plugins=ServiceAccount")
    with server(etcd, folder, lambda: accepts(etcd_port)), server(api, folder, cluster.is_ready):
        cluster.kubeconfig.write_text(json.dumps(cluster.config()))
        with _controllers(cluster, folder, key) if controllers else contextlib.nullcontext():
            yield cluster


def _egress(folder):
    """Has the API server dial Services and nodes through a socket that serves only the node. Every webhook is down."""
    connection = {"proxyProtocol": "HTTPConnect", "transport": {"uds": {"udsName": str(folder / "egress")}}}
    config = {"apiVersion": "apiserver.k8s.io/v1beta1", "kind": "EgressSelectorConfiguration"}
    path = folder / "egress.json"
    path.write_text(json.dumps(config | {"egressSelections": [{"name": "cluster", "connection": connection}]}))
    return path


@contextlib.contextmanager
def _controllers(cluster, folder, key):
    manager = [
        tool("kube-controller-manager"),
        f"--kubeconfig={cluster.kubeconfig}",
        "--secure-port=0",
        "--leader-elect=false",
        "--controllers=*,-node-lifecycle-controller",  # It would find that the node sends no heartbeat.
        f"--service-account-private-key-file={key}",
        f"--root-ca-file={cluster.ca_file}",
        f"--flex-volume-plugin-dir={folder / 'volume-plugins'}",
        "--pvclaimbinder-sync-period=1s",
        "--kube-api-qps=500",
    ]
    with (
        node_server(cluster, folder / "egress"),
        server(manager, folder, lambda: cluster.request("GET", "/api/v1/namespaces/default/serviceaccounts/default")),
    ):
        start_kubelet(cluster)
        yield


class Cluster:
    def __init__(self, folder, port):
        self.port = port
        self.url = f"https://127.0.0.1:{port}"
        self.ca_file = folder / "apiserver.crt"
        # The admin's certificate is its own authority, and shares the key of the service accounts.
        self.client_cert, self.client_key = folder / "admin.crt", folder / "accounts.key"
        self.kubeconfig = folder / "kubeconfig"
        self.headers = {"authorization": f"Bearer {TOKEN}"}

    def config(self, server_url=None, user=None):
        """Returns a kubeconfig as a mapping."""
        cluster = {"server": server_url or self.url, "certificate-authority": str(self.ca_file)}
        return {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "testbed", "cluster": cluster}],
            "users": [{"name": "admin", "user": user or {"token": TOKEN}}],
            "contexts": [{"name": "testbed", "context": {"cluster": "testbed", "user": "admin"}}],
            "current-context": "testbed",
        }

    def connect(self):
        return http.client.HTTPSConnection(
            "127.0.0.1", self.port, context=ssl.create_default_context(cafile=self.ca_file)
        )

    def request(self, method, path, body=None):
        """Returns the API's answer, or None for 404. A PATCH is a merge patch."""
        content_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
        with contextlib.closing(self.connect()) as connection:
            headers = self.headers | {"content-type": content_type}
            connection.request(method, path, None if body is None else json.dumps(body), headers)
            response = connection.getresponse()
            answer = response.read()
        if response.status == 404:
            return None
        if response.status >= 400:
            raise http.client.HTTPException(f"{method} {path}: {response.status} {answer.decode()}")
        return json.loads(answer)

    def is_ready(self):
        try:
            return self.request("GET", "/api/v1/namespaces/default/services/kubernetes") is not None
        except (OSError, http.client.HTTPException):
            return False

    def new_namespace(self):
        name = f"test-{next(_namespaces)}"
        self.request("POST", "/api/v1/namespaces", {"metadata": {"name": name}})
        return name


def next_second():
    """Waits for it to begin, since managedFields tells times only to the second."""
    time.sleep(1.01 - time.time() % 1)


class KubeCall(Call):
    @property
    def action(self):
        """A dry run has an action of its own, so that a handler for a write does not take it for one."""
        return super().action + (" (dry run)" if "dryRun=All" in self.path else "")


class KubeProxy(Proxy):
    """Plain HTTP in front of the API server. It adds the token, since clients send none without TLS."""

    call_type = KubeCall

    def __init__(self, cluster):
        super().__init__(cluster.port)
        self.connect = cluster.connect
        self.kubeconfig = cluster.config(self.url)

    def upstream(self, call):
        call.headers["authorization"] = f"Bearer {TOKEN}"
        return super().upstream(call)

    def denied(self, call, _forward=None):
        return _status(403, "Forbidden", f"{call.action} is forbidden: the user is not authorized")

    @contextlib.contextmanager
    def denying_write(self, number):
        """Denies one write, counted from 0."""
        writes = itertools.count()

        def deny(call, forward):
            is_write = call.method != "GET" and "dryRun=All" not in call.path
            return self.denied(call) if is_write and next(writes) == number else forward(call)

        remove = self.use(deny)
        yield
        remove()

    def throttled(self, _call, _forward=None):
        return _status(429, "TooManyRequests", "Too many requests, please try again later.")

    def broken(self, _call, _forward=None):
        return _status(500, "InternalError", "Internal error occurred")


def _status(code, reason, message):
    body = {
        "kind": "Status",
        "apiVersion": "v1",
        "status": "Failure",
        "code": code,
        "reason": reason,
        "message": message,
    }
    return Reply(code, json.dumps(body).encode(), {"content-type": "application/json"})
