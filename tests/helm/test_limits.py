"""Input without end is refused at a stated limit, by a process that has little memory."""

import json
import resource
import subprocess

import pytest

from helm.charts import WEB, chart
from helm.registry import MANIFEST
from testbed.processes import ROOT
from testbed.proxy import Reply

CAP = 1 << 30


@pytest.fixture
def refusal(modules):
    def run(args):
        done = subprocess.run(
            [ROOT / "bin/helm", "-"],
            input=json.dumps(args | {"_ansible_module_name": "helm"}, default=str),
            env=modules.env,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP)),
            capture_output=True,
            text=True,
            timeout=60,
        )
        assert (done.returncode, done.stderr) == (1, "")
        return json.loads(done.stdout)["msg"]

    return run


@pytest.mark.parametrize(
    "template",
    [
        '{{ range until 99999 }}{{ range until 99999 }}{{ repeat 999 "a" }}{{ end }}{{ end }}',
        '{{ $text := "a" }}{{ range until 99 }}{{ $text = print $text $text }}{{ end }}',
        "{{ range until 9999999999 }}{{ end }}",
        '{{ repeat 40000000 "a" }}',
        "{{ tpl .Values.again . }}",
    ],
    ids=["prints", "doubles", "counts", "large", "tpl"],
)
def test_template(web, refusal, tmp_path, template):
    web.chart = chart(tmp_path / "app", {"a.yaml": template}, values={"again": "{{ tpl .Values.again . }}"})
    assert "more than the limit of" in refusal(web.args())
    assert web.writes() == []


@pytest.mark.parametrize("command", ["yes", "yes >&2", "yes | cat"])
def test_post_renderer(web, refusal, tmp_path, command):
    renderer = tmp_path / "render"
    renderer.write_text(f"#!/bin/sh\n{command}\n")
    renderer.chmod(0o755)
    assert "printed more than the limit of" in refusal(web.args(post_renderer=renderer))


def test_oci_layer(web, refusal, registry):
    reference, digest = registry.push(WEB)
    content = json.loads(registry.files[f"/v2/charts/web/manifests/{digest}"].body)
    content["layers"][0]["size"] = 8 << 30
    registry.files["/v2/charts/web/manifests/1.0.0"] = Reply(
        200, json.dumps(content).encode(), {"content-type": MANIFEST}
    )
    assert "larger than the limit of" in refusal(web.args(chart_ref=f"{reference}:1.0.0", plain_http=True))
    assert not any("/blobs/" in action for action in registry.actions)
