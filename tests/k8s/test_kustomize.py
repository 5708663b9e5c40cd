"""The lookup kustomize, with kubectl as the witness."""

import json
import subprocess

import pytest
import yaml

from k8s.objects import deployment
from testbed.processes import tool
from testbed.tasks import command


@pytest.fixture
def project(tmp_path):
    def write(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(content if isinstance(content, str) else yaml.safe_dump(content), newline="")

    write({"base/kustomization.yaml": {"resources": ["web.yml"]}, "base/web.yml": deployment()})
    return write


def overlay(**more):
    return {"resources": ["../base"], **more}


@pytest.mark.parametrize("saved", ["{}", "\ufeff{}"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_it_builds_what_kubectl_does(modules, project, saved, line_end):
    generators = {
        "configMapGenerator": [{"name": "web", "envs": ["web.env"]}],
        "secretGenerator": [{"name": "db", "literals": ["password=MARK-password"]}],
    }
    text = yaml.safe_dump(overlay(namePrefix="prod-", images=[{"name": "web", "newTag": "2"}], **generators))
    project({"prod/kustomization.yaml": saved.format(text.replace("\n", line_end)), "prod/web.env": "A=1\n"})
    witness = subprocess.run(
        [tool("kubectl"), "kustomize", "prod"], cwd=modules.folder, env=modules.env, capture_output=True, check=True
    )
    assert modules.run("kustomize_lookup", {"dir": "prod"})["values"] == [witness.stdout.decode()]


@pytest.mark.parametrize(
    ("kustomization", "options", "cause"),
    [
        (overlay(), {"dir": "staging"}, "cannot build the kustomization in staging"),
        ({"resources": ["../base/web.yml"]}, {}, "is not in or below"),
        ({"helmCharts": [{"name": "web"}]}, {}, "--enable-helm"),
        (overlay(namePrefix="a", configMapGenerator=[{"name": "b,c"}]), {}, "a name with a comma"),
        (overlay(), {"environment": "A=1 2"}, "word 2 of environment"),
        (
            {"resources": ["https://example.invalid/a.yml"]},
            {"environment": "HTTPS_PROXY=http://127.0.0.1:9"},
            "proxyconnect",
        ),
    ],
)
def test_what_it_refuses(modules, project, kustomization, options, cause):
    project({"prod/kustomization.yaml": kustomization})
    assert cause in modules.fail("kustomize_lookup", {"dir": "prod", **options})["msg"]


def test_it_renders_a_chart_with_helm(modules, project):
    chart = {"apiVersion": "v2", "name": "web", "version": "1.0.0"}
    template = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ .Release.Name }} }\n"
    project({"charts/web/Chart.yaml": chart, "charts/web/values.yaml": "{}", "charts/web/templates/a.yaml": template})
    project({"kustomization.yaml": {"helmCharts": [{"name": "web", "releaseName": "shop"}]}})
    options = {"enable_helm": True, "environment": {"PATH": tool("helm").removesuffix("/helm")}}
    assert yaml.safe_load(modules.run("kustomize_lookup", options)["values"][0])["metadata"] == {"name": "shop"}


def deploy(space, folder):
    built = f"{{{{ lookup('gantry.deploy.kustomize', dir={folder}) }}}}"
    return {"gantry.deploy.k8s": {"kubeconfig": space.cluster.kubeconfig, "namespace": space.name, "definition": built}}


def copy(dest, content):
    return {
        "ansible.builtin.copy": {
            "dest": dest,
            "content": content if isinstance(content, str) else yaml.safe_dump(content),
        }
    }


@pytest.mark.ansible("oldest", "newest")
def test_a_plan_builds_from_the_files_that_earlier_tasks_would_write(ansible, project, space):
    secret = {"name": "db", "literals": ["login=MARK-password"], "options": {"disableNameSuffixHash": True}}
    kustomization = {"resources": ["web.yml"], "secretGenerator": [secret]}
    project({"kustomization.j2": kustomization})
    tasks = [
        command("version", "echo v2", register="version"),
        {"ansible.builtin.tempfile": {"state": "directory"}, "register": "scratch"},
        {"ansible.builtin.template": {"src": "kustomization.j2", "dest": "{{ scratch.path }}/kustomization.yaml"}},
        copy("{{ scratch.path }}/web.yml", deployment("web:{{ version.stdout }}")),
        deploy(space, "scratch.path"),
    ]
    ansible.plan(tasks)
    entries = json.dumps(json.loads((ansible.folder / "plan.json").read_text())["entries"])
    assert ("web:(known after apply: task version" in entries, "MARK" in entries) == (True, False)
    ansible.apply(tasks)
    assert space.get("deployments")["spec"]["template"]["spec"]["containers"][0]["image"] == "web:v2"


def test_a_name_that_is_a_hash_of_an_unknown_value_is_not_planned(ansible, project, space):
    project({"prod/kustomization.yaml": overlay(configMapGenerator=[{"name": "web", "envs": ["web.env"]}])})
    tasks = [command("version", "echo v2", register="version"), copy("prod/web.env", "A={{ version.stdout }}")]
    run = ansible.plan([*tasks, deploy(space, "'prod'")], ok=False)
    assert "known after apply: the lookup gantry.deploy.kustomize" in run.results[-1]["msg"]


def test_a_plan_masks_its_secrets_and_an_apply_refuses_an_edited_base(ansible, project, space):
    project({"prod/kustomization.yaml": overlay(secretGenerator=[{"name": "db", "literals": ["a=MARK-password"]}])})
    stdin = {"cmd": "cat", "stdin": "{{ lookup('gantry.deploy.kustomize', 'prod') }}"}
    tasks = [command("pipe", stdin), deploy(space, "'prod'")]
    ansible.plan(tasks)
    assert "TUFSSy1wYXNzd29y" not in (ansible.folder / "plan.json").read_text()
    project({"base/web.yml": deployment("web:3")})
    assert "not in the approved plan" in ansible.refusal(tasks)
