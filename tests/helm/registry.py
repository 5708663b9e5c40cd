"""The reading half of an OCI registry, on loopback."""

import hashlib
import json

import yaml

from helm.charts import archive
from helm.repository import FileServer
from testbed.proxy import Reply

MANIFEST = "application/vnd.oci.image.manifest.v1+json"


class Registry(FileServer):
    def __init__(self):
        super().__init__()
        self.files["/v2/"] = Reply(200, b"{}")
        self._tags = {}

    @property
    def host(self):
        return self.url.partition("://")[2]

    def upstream(self, call):
        reply = super().upstream(call)
        if call.method == "HEAD":  # The server gives the body's length, and the connection must not outlive it.
            return Reply(reply.status, reply.body, reply.headers | {"connection": "close"})
        return reply

    def push(self, folder):
        """Returns the chart's reference without a tag, and the digest of its manifest."""
        metadata = yaml.safe_load((folder / "Chart.yaml").read_text())
        root = f"/v2/charts/{metadata['name']}"
        config = self._add(f"{root}/blobs", json.dumps(metadata).encode(), "application/vnd.cncf.helm.config.v1+json")
        layer = self._add(f"{root}/blobs", archive(folder), "application/vnd.cncf.helm.chart.content.v1.tar+gzip")
        content = json.dumps({"schemaVersion": 2, "mediaType": MANIFEST, "config": config, "layers": [layer]})
        digest = self._add(f"{root}/manifests", content.encode(), MANIFEST)["digest"]
        self.files[f"{root}/manifests/{metadata['version']}"] = self.files[f"{root}/manifests/{digest}"]
        self._tags.setdefault(root, []).append(metadata["version"])
        self.files[f"{root}/tags/list"] = Reply(200, json.dumps({"tags": self._tags[root]}).encode())
        return f"oci://{self.host}/charts/{metadata['name']}", digest

    def _add(self, folder, content, media_type):
        digest = "sha256:" + hashlib.sha256(content).hexdigest()
        headers = {"content-type": media_type, "docker-content-digest": digest}
        self.files[f"{folder}/{digest}"] = Reply(200, content, headers)
        return {"mediaType": media_type, "digest": digest, "size": len(content)}
