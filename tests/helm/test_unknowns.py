"""Charts, values and names that are known only after apply."""

import base64
import subprocess

import pytest

from helm.charts import chart, config_map, deployment, hook, job, secret
from testbed.pipeline import Pipeline
from testbed.tasks import command

UNKNOWN = "(known after apply: x)"
SAID = f"holds {UNKNOWN}, which is known only after apply"


def later(value, label):
    return f"{{{{ '{value}' | gantry.deploy.known_after_apply('{label}') }}}}"


def test_what_no_plan_can_do_without_is_named(web, modules, tmp_path):
    for option in ("chart_ref", "chart_version", "chart_repo_url", "release_values", "values_files", "post_renderer"):
        assert f"option {option}: {SAID}" in web.fail(check=True, **{option: UNKNOWN})["msg"]
    assert f"option set_values[0]: {SAID}" in web.fail(check=True, set_values=[{"value": UNKNOWN}])["msg"]
    (tmp_path / "values.yml").write_text(UNKNOWN)
    assert SAID in web.fail(check=True, values_files=[tmp_path / "values.yml"])["msg"]
    assert f"option release_name: {SAID}" in web.fail(check=True, name=UNKNOWN, state="absent")["msg"]
    for module, option, args in [
        ("helm_rollback", "release_namespace", web.target | {"namespace": UNKNOWN}),
        ("helm_template", "show_only", {"chart_ref": web.chart, "show_only": UNKNOWN}),
        ("helm_pull", "chart_version", {"chart_ref": "a/b", "chart_version": UNKNOWN, "destination": tmp_path}),
        ("helm_repository", "repo_name", {"repo_name": UNKNOWN, "repo_state": "absent"}),
        ("helm_registry_auth", "host", {"host": UNKNOWN, "state": "absent"}),
    ]:
        assert f"option {option}: {SAID}" in modules.fail(module, args, check=True)["msg"]


@pytest.mark.slow
def test_a_value_may_be_unknown_wherever_it_is_given(ansible, web, tmp_path):
    expressions = {name: f'printf "web:%s" .Values.{name}' for name in ("inline", "set", "file")}
    web.chart = chart(tmp_path / "app", {"all.yaml": config_map("web", **expressions)})
    path = ansible.folder / "values.yml"
    values = {"values": {"inline": later("a", "one")}, "set_values": [{"value": f"set={later('b', 'two')}"}]}
    tasks = [
        {"copy": {"dest": path, "content": f"file: {later('c', 'three')}\n"}},
        {"gantry.deploy.helm": web.args(values_files=[path], **values)},
    ]
    (change,) = ansible.plan(tasks).results[1]["plan"]["changes"]
    assert "web:(known after apply: three)" in [field["after"] for field in change["fields"]]
    ansible.apply(tasks)
    assert web.get("configmaps")["data"] == {"inline": "web:a", "set": "web:b", "file": "web:c"}


def test_a_generated_key_of_a_secret_is_read_as_a_placeholder(web, modules, tmp_path):
    web.chart = chart(tmp_path / "app", {"all.yaml": secret("web", type='"managed"', password="randAlphaNum 16")})
    here = {"kubeconfig": web.api.kubeconfig, "namespace": web.namespace}

    def copy(results):
        data = results[1]["resources"][0]["data"]
        return "k8s", here | {"kind": "Secret", "name": "copy", "definition": {"data": data}}

    tasks = [("helm", web.args()), ("k8s_info", here | {"kind": "Secret", "name": "web"}), copy]
    plan = Pipeline(modules).plan(tasks)
    data = plan.results[1]["resources"][0]["data"]
    assert (base64.b64decode(data["type"]), data["password"].startswith("(known after apply: ")) == (b"managed", True)
    Pipeline(modules).apply(plan, tasks)
    assert web.get("secrets", "copy")["data"] == web.get("secrets")["data"]


def test_what_a_hook_makes_and_a_release_without_a_name_are_unknown(web, modules, tmp_path):
    web.chart = chart(tmp_path / "app", {"job.yaml": job("migrate", hook("post-install"))})
    here = {"kubeconfig": web.api.kubeconfig, "namespace": web.namespace, "api_version": "batch/v1", "kind": "Job"}
    tasks = [
        ("k8s_info", here),
        ("helm", web.args()),
        ("k8s_info", here),
        ("k8s_info", here | {"api_version": "v1", "kind": "Pod"}),
        ("helm_info", web.target),
        ("helm_info", web.target | {"name": UNKNOWN}),
    ]
    results = Pipeline(modules).plan(tasks).results
    assert [result.get("gantry_unknown") for result in results] == [None, None, True, True, None, True]


def test_a_path_may_be_unknown_if_an_earlier_task_writes_there(ansible, web, repository, tmp_path):
    repository.publish(chart(tmp_path / "app", {"all.yaml": config_map("web", size=".Values.size")}))
    (tmp_path / "work").mkdir()
    folder = f"{tmp_path}/{later('work', 'folder')}"
    pull = {"chart_ref": "app", "repo_url": repository.url, "destination": folder, "untar_chart": True}
    tasks = [
        {"gantry.deploy.helm_pull": pull},
        {"gantry.deploy.helm": web.args(chart_ref=f"{folder}/app", values={"size": 3})},
    ]
    ansible.plan(tasks)
    ansible.apply(tasks)
    assert web.get("configmaps")["data"] == {"size": "3"}


@pytest.mark.slow
def test_an_unknown_list_may_have_any_length(ansible, web, tmp_path):
    workload = deployment("web", env="ENV").replace(
        '"ENV"', '[{{ range $i, $s := .Values.subnets }}{"name": "S{{ $i }}", "value": "{{ $s }}"},{{ end }}]'
    )
    texts = config_map(
        "web", joined='join "," .Values.subnets', json="toJson .Values.subnets", count="len .Values.subnets"
    )
    web.chart = chart(tmp_path / "app", {"texts.yaml": texts, "workload.yaml": workload})
    tasks = [
        command("ask", "echo a,b", register="net"),
        {"gantry.deploy.helm": web.args(values={"subnets": "{{ net.stdout.split(',') }}"})},
    ]
    ansible.plan(tasks)
    ansible.apply(tasks)
    assert web.data() == {"joined": "a,b", "json": '["a","b"]', "count": "2"}
    each = "{{ range .Values.subnets }}---\n" + config_map("web-{{ . }}") + "{{ end }}"
    chart(tmp_path / "app", {"each.yaml": each})
    assert "a ConfigMap for each item of a list" in ansible.plan(tasks, ok=False).said


@pytest.mark.slow
def test_a_chart_and_its_values_in_a_temporary_folder(ansible, web, tmp_path):
    source = chart(tmp_path / "app", {"all.yaml": config_map("web", tag=".Values.tag")})
    (ansible.folder / "values.j2").write_text("tag: v{{ 1 + 1 }}")
    tasks = [
        {"tempfile": {"state": "directory"}, "register": "work"},
        {"copy": {"src": source, "dest": "{{ work.path }}"}},
        {"template": {"src": "values.j2", "dest": "{{ work.path }}/values.yml"}},
        {"gantry.deploy.helm": web.args(chart_ref="{{ work.path }}/app", values_files=["{{ work.path }}/values.yml"])},
        {"file": {"path": "{{ work.path }}", "state": "absent"}},
    ]
    ansible.plan(tasks)
    assert "data.tag: v2" in (ansible.folder / "plan.md").read_text().replace('"', "")
    ansible.apply(tasks)
    assert web.data() == {"tag": "v2"}


@pytest.mark.slow
def test_a_chart_that_git_would_bring_ends_the_stage(ansible, web, tmp_path):
    def commit(tag):
        chart(tmp_path / "origin", {"all.yaml": config_map("web", tag=f'"{tag}"')})
        for words in (
            ["init"],
            ["add", "."],
            ["-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "-m", tag],
        ):
            subprocess.run(["git", *words], cwd=tmp_path / "origin", check=True, capture_output=True)

    tasks = [
        {"name": "fetch", "git": {"repo": tmp_path / "origin", "dest": tmp_path / "app"}},
        {"gantry.deploy.helm": web.args(chart_ref=tmp_path / "app")},
    ]
    commit("old")
    ansible.play(tasks)
    commit("new")
    assert "since the task 'fetch' would write it" in ansible.plan(tasks, ok=False).said
    for status in (20, 0):
        ansible.plan(tasks, "-e", "gantry_staged=true")
        assert ansible.apply(tasks, ok=status == 0).status == status
    assert web.data() == {"tag": "new"}
