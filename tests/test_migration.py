"""The playbook in docs/migrating.md: the peers deploy it, and Gantry takes over on a target with no Python."""

import shutil

import pytest

from shop import Shop
from testbed.processes import ROOT


@pytest.mark.ansible("main")
@pytest.mark.slow
def test_gantry_finds_nothing_to_change_after_the_peers(ansible, aws, cluster):
    diff = (ROOT / "docs/migrating.md").read_text().partition("```diff\n")[2].partition("```")[0]
    for folder in ("stacks", "charts"):
        shutil.copytree(ROOT / "examples" / folder, ansible.folder / folder)
    Shop(ansible, aws, cluster).ecs.call("CreateCluster")
    variables = ("-e", f"shop_namespace={cluster.new_namespace()} database_password=secret")

    def run(without):
        playbook = ansible.folder / "site.yml"
        playbook.write_text("\n".join(line[1:] for line in diff.splitlines() if not line.startswith(without)))
        return ansible.run("ansible-playbook", playbook, *variables).results

    ansible.add_peers()
    before = run(without="+")
    assert [result["changed"] for result in before] == [True] * 5 + [False]
    ansible.hosts["localhost"]["ansible_python_interpreter"] = "/bin/false"
    after = run(without="-")
    assert [result["changed"] for result in after] == [False] * 6
    assert after[-1]["resources"] == before[-1]["resources"]
