"""The module that the manual shows, in each release and today, builds and takes part in a plan."""

import json
import os
import subprocess

import pytest

from testbed.modules import Modules
from testbed.pipeline import Pipeline
from testbed.processes import ROOT


def build(release, folder):
    package, overlay = f"./tests/released/motd-{release}", {}
    if release == "today":
        (folder / "main.go").write_text(
            (ROOT / "docs/writing-a-module.md").read_text().split("```go\n")[1].split("```")[0]
        )
        overlay[str(ROOT / package / "main.go")] = str(folder / "main.go")
    (folder / "overlay.json").write_text(json.dumps({"Replace": overlay}))
    flags = ["-trimpath", "-buildvcs=false", "-tags=validator_novalidatefn", f"-overlay={folder / 'overlay.json'}"]
    command = ["go", "build", *flags, "-o", folder / "helm", package]
    subprocess.run(command, cwd=ROOT, env=os.environ | {"CGO_ENABLED": "0"}, check=True)


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0", "0.3.0", "today"])
def test_the_example_plans_applies_and_refuses(tmp_path, release):
    build(release, tmp_path)
    pipeline, motd = Pipeline(Modules(tmp_path, tmp_path)), tmp_path / "motd"
    tasks = [("helm", {"path": motd, "text": "Hello"})]
    plan = pipeline.plan(tasks)
    assert not motd.exists()
    assert [pipeline.apply(plan, tasks)[0]["changed"] for _ in range(2)] == [True, False]
    assert motd.read_text() == "Hello"
    motd.write_text("A hotfix")
    pipeline.refusal(plan, tasks)
    assert motd.read_text() == "A hotfix"
