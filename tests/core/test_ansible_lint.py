"""ansible-lint knows the modules' options."""

import json
import os
import subprocess

from testbed.processes import ROOT, tool

TASKS = {
    "right": ("ecs_service", {"name": "web", "state": "present", "aws_region": "{{ region }}", "wait": "{{ wait }}"}),
    "either case": ("ecs_taskdefinition", {"containers": [{"portMappings": [{"container_port": 80}]}, "{{ other }}"]}),
    "free keys": ("helm", {"name": "web", "values": {"anything": 1}}),
    "desird_count": ("ecs_service", {"name": "web", "desird_count": 2}),
    "stackname": ("cloudformation", {"stackname": "jobs"}),
    "containerPrt": ("ecs_taskdefinition", {"containers": [{"portMappings": [{"containerPrt": 80}]}]}),
}


def test_a_misspelt_option_is_found_at_any_depth(ansible):
    play = ansible.write_play(
        [{"name": name, f"gantry.deploy.{module}": args} for name, (module, args) in TASKS.items()]
    )
    environment = ansible.env | {"PATH": f"{ROOT}/.tools/lint/bin:{os.defpath}", "ANSIBLE_INVENTORY": "localhost,"}
    command = [tool("ansible-lint", "lint"), "--offline", "--project-dir=.", "--format=json", play]
    done = subprocess.run(command, cwd=ansible.folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True)
    findings = [finding["description"] for finding in json.loads(done.stdout) if "args" in finding["check_name"]]
    assert len(findings) == 3, findings
    for typo in ("desird_count", "stackname", "containerPrt"):
        assert any(f": {typo}." in finding for finding in findings), findings
