"""Marked secrets go through all three binaries over SSH, and turn up nowhere."""

import base64
import contextlib
import json
from pathlib import Path

from cfn.scripted import ScriptedCloudFormation
from ecs.scripted import ScriptedEcs
from helm.charts import chart, secret
from helm.repository import Repository
from testbed.kube import KubeProxy

KINDS = ("access", "secret", "session", "cluster", "repository", "noecho", "data")
MARKERS = {kind: f"MARKER{kind.upper()}0123456789" for kind in KINDS}
TEMPLATE = {
    "Parameters": {"Password": {"Type": "String", "NoEcho": True}},
    "Resources": {"Db": {"Type": "AWS::RDS::DBInstance", "Properties": {"MasterUserPassword": {"Ref": "Password"}}}},
}


def leaked(data):
    forms = {kind: (marker.encode(), base64.b64encode(marker.encode())[:-4]) for kind, marker in MARKERS.items()}
    return [kind for kind, spellings in forms.items() if any(spelling in data for spelling in spellings)]


def test_no_marker_in_output_arguments_or_files(ansible, aws, cluster, ssh_target):
    command_lines = []

    def look_at_processes(call, forward):
        for path in Path("/proc").glob("[0-9]*/cmdline"):
            with contextlib.suppress(OSError):
                command_lines.append(path.read_bytes())
        return forward(call)

    ScriptedEcs(aws)
    ScriptedCloudFormation(aws)
    with KubeProxy(cluster) as api, Repository() as repository:
        for proxy in (aws, api, repository):
            proxy.use(look_at_processes)
        release = {
            "name": "web",
            "namespace": cluster.new_namespace(),
            "kubeconfig": cluster.config(api.url, {"token": "{{ cluster }}"}),
            "chart_ref": chart(ansible.folder / "app", {"a.yaml": secret("web", password=".Values.password")}),
        }
        stack = {"stack_name": "db", "template_body": TEMPLATE, "template_parameters": {"Password": "{{ noecho }}"}}
        missing = {"chart_ref": "none", "chart_repo_url": repository.url, "repo_username": "deploy"}
        tasks = [
            {"gantry.deploy.ecs_cluster": {"name": "shop", "state": "present"}},
            {"gantry.deploy.cfn_stack": stack},
            {"gantry.deploy.helm": release | {"values": {"password": "{{ data }}"}, "deny": ["add"]}},
            {"gantry.deploy.helm": release | missing | {"repo_password": "{{ repository }}"}},
        ]
        (ansible.folder / "markers.json").write_text(json.dumps(MARKERS))
        ansible.hosts = {"far": ssh_target.variables}
        credentials = {
            "AWS_ACCESS_KEY_ID": "{{ access }}",
            "AWS_SECRET_ACCESS_KEY": "{{ secret }}",
            "AWS_SESSION_TOKEN": "{{ session }}",
        }
        flags = ("-vvvv", "--diff", "-e", "@markers.json")
        run = ansible.play(tasks, *flags, environment=aws.env | credentials, ignore_errors=True)

    assert [result["failed"] for result in run.results] == [False, False, True, True]
    assert "add Secret web" in run.results[2]["msg"]
    assert aws.calls[0].headers["x-amz-security-token"] == MARKERS["session"]
    assert any(b"ecs_service-" in line for line in command_lines), "the processes were not seen"
    assert leaked(run.output.encode()) == []
    assert leaked(b"".join(command_lines)) == []
    left = [path for home in (ssh_target.home, ansible.folder / "home") for path in home.rglob("*") if path.is_file()]
    assert {path: kinds for path in left if (kinds := leaked(path.read_bytes()))} == {}
