"""Input without end is refused at a stated limit, by a process that has little memory."""

import json
import resource
import subprocess

import pytest

from helm.charts import chart
from testbed.processes import ROOT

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
        "{{ tpl .Values.again . }}",
    ],
    ids=["prints", "doubles", "counts", "tpl"],
)
def test_template(web, refusal, tmp_path, template):
    web.chart = chart(tmp_path / "app", {"a.yaml": template}, values={"again": "{{ tpl .Values.again . }}"})
    assert "more than the limit of" in refusal(web.args())
    assert web.writes() == []


def test_post_renderer(web, refusal, tmp_path):
    renderer = tmp_path / "render"
    renderer.write_text("#!/bin/sh\nyes\n")
    renderer.chmod(0o755)
    assert "printed more than the limit of" in refusal(web.args(post_renderer=renderer))
