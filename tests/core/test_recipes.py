"""The commands that the manual gives for CI and for a policy do what it says."""

import json
import re
import subprocess

import pytest
import yaml

from testbed import ansibles
from testbed.processes import ROOT, tool


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


GITHUB, GITLAB = map(yaml.safe_load, blocks("first-release.md", "yaml"))
COMMANDS = {
    "GitHub": [step["run"] for job in GITHUB["jobs"].values() for step in job["steps"] if "run" in step],
    "GitLab": [GITLAB["plan"]["script"], GITLAB["apply"]["script"]],
}


@pytest.mark.parametrize("recipe", COMMANDS)
def test_a_recipe_plans_and_applies(site, which_ansible, recipe):
    site.ansible.write_play([site.thing("web")]).rename(site.folder / "site.yml")
    (site.folder / "requirements.yml").write_text("collections: []")
    (site.folder / "inventory.json").write_text(json.dumps({"all": {"hosts": site.ansible.hosts}}, default=str))
    path = f"{ansibles.programs(which_ansible)}:{site.ansible.env['PATH']}:{tool('jq').removesuffix('/jq')}"
    env = site.ansible.env | {"PATH": path, "GITHUB_STEP_SUMMARY": "summary", "GITHUB_OUTPUT": "output"}
    for command in [*COMMANDS[recipe], *blocks("plan-file.md", "sh")]:
        done = subprocess.run(
            ["sh", "-ec", command], cwd=site.folder, env=env, input="", capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
    assert site.live()["web"]["stamp"]
    if recipe == "GitHub":
        assert (site.folder / "output").read_text() == "changed=true\n"
        assert (site.folder / "summary").read_text().startswith("## Plan: 1 to add")
