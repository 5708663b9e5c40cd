"""A chart repository on loopback."""

import base64
import ssl
import subprocess

import yaml

from helm.charts import archive
from testbed.processes import tool
from testbed.proxy import Proxy, Reply


def basic(username, password):
    return "Basic " + base64.b64encode(f"{username}:{password}".encode()).decode()


class FileServer(Proxy):
    """Serves `files` by path, and only to `login` if that is set."""

    def __init__(self):
        super().__init__(upstream_port=None)
        self.files = {}
        self.login = None

    def upstream(self, call):
        if self.login and call.headers.get("authorization") != basic(*self.login):
            return Reply(401, headers={"www-authenticate": 'Basic realm="charts"'})
        return self.files.get(call.path.partition("?")[0], Reply(404))


def use_tls(proxy, folder):
    """Switches to HTTPS, and returns the file of the certificate to trust."""
    certificate, key = folder / "server.crt", folder / "server.key"
    request = ["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=x"]
    files = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run([tool("openssl"), *request, *files], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    accept = proxy._server.get_request

    def accept_with_tls():
        connection, address = accept()
        return context.wrap_socket(connection, server_side=True), address

    proxy._server.get_request = accept_with_tls
    proxy.url = proxy.url.replace("http:", "https:")
    return certificate


class Repository(FileServer):
    def __init__(self):
        super().__init__()
        self._entries = {}
        self._write_index()

    def publish(self, folder, url=None):
        """Returns the path of the archive."""
        metadata = yaml.safe_load((folder / "Chart.yaml").read_text())
        file = f"{metadata['name']}-{metadata['version']}.tgz"
        self.files[f"/{file}"] = Reply(200, archive(folder))
        self._entries.setdefault(metadata["name"], []).append({**metadata, "urls": [url or file]})
        self._write_index()
        return f"/{file}"

    def _write_index(self):
        self.files["/index.yaml"] = Reply(200, yaml.safe_dump({"apiVersion": "v1", "entries": self._entries}).encode())
