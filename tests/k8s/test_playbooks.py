import json

import pytest
import yaml

from k8s.objects import config_map, deployment, secret, widget, widget_kind
from testbed.processes import ROOT, tool


@pytest.fixture
def ansible(ansible, cluster):
    ansible.env["KUBECONFIG"] = str(cluster.kubeconfig)
    return ansible


def changed(run):
    return [result["changed"] for result in run.results]


@pytest.mark.parametrize("ansible", ["main", "oldest"], indirect=True)
def test_manifests_and_a_chart_under_one_plan(ansible, cluster):
    example, namespace = ROOT / "examples/k8s.yml", f"{cluster.new_namespace()}-wiki"
    assert example.read_text().removeprefix("---\n") in (ROOT / "docs/k8s.md").read_text()
    variables = ("-e", f"wiki_namespace={namespace} wiki_password=MARK-password")
    assert changed(ansible.plan(example, *variables)) == [True] * 3
    assert "MARK" not in (ansible.folder / "plan.json").read_text() + (ansible.folder / "plan.md").read_text()

    refused = ansible.apply(example, *variables, "-e", "most_pods=99", ok=False).results[0]
    assert ("not in the approved plan" in refused["msg"], refused["changed"]) == (True, False)
    assert changed(ansible.apply(example, *variables)) == [True] * 3
    assert changed(ansible.apply(example, *variables)) == [False] * 3
    assert cluster.request("GET", f"/api/v1/namespaces/{namespace}/services/wiki")["metadata"]["labels"]["monitored"]


def test_later_tasks_see_a_planned_kind_and_object(ansible, space):
    group, here = f"{space.name}.example", {"namespace": space.name}
    tasks = [
        {"gantry.deploy.k8s": {"definition": widget_kind(group)}},
        {"gantry.deploy.k8s": here | {"definition": widget(group, size=1)}},
        {"gantry.deploy.k8s": here | {"definition": widget(group, size=2)}},
        {"gantry.deploy.k8s_info": here | {"api_version": f"{group}/v1", "kind": "Widget", "wait": True}},
    ]
    for run in (ansible.plan(tasks), ansible.apply(tasks)):
        assert [result["plan"]["changes"][0]["action"] for result in run.results[:3]] == ["add", "add", "modify"]
        assert run.results[3]["resources"][0]["spec"] == {"size": 2}


def test_a_value_known_after_apply_travels_through_a_template(ansible, space, aws):
    ansible.env |= aws.env
    (ansible.folder / "part.j2").write_text("url: sqs://[[ made.taskdefinition.taskDefinitionArn ]]/[[ queue ]]\n")
    (ansible.folder / "web.j2").write_text(
        "{% for kind, key, queue in [('ConfigMap', 'data', 'x'), ('Secret', 'stringData', 'y')] %}\n"
        "---\nkind: [[ kind ]]\nmetadata: {name: web}\n[[ key ]]:\n  {% include 'part.j2' %}\n\n{% endfor %}\n"
    )
    template = {"path": "web.j2", "variable_start_string": "[[", "variable_end_string": "]]"}
    revision = {"family": "web", "state": "present", "containers": [{"name": "web", "image": "web:1", "memory": 128}]}
    tasks = [
        {"gantry.deploy.ecs_taskdefinition": revision, "register": "made"},
        {"gantry.deploy.k8s": {"namespace": space.name, "template": template, "apply": True, "deny": ["replace"]}},
    ]
    assert "sqs://(known after apply: " in json.dumps(ansible.plan(tasks).results[1]["plan"])
    arn = ansible.apply(tasks).results[0]["taskdefinition"]["taskDefinitionArn"]
    assert space.get("configmaps")["data"] == {"url": f"sqs://{arn}/x"}


def test_a_secret_is_passed_on_through_k8s_info_and_never_as_its_mask(ansible, space):
    def copy(source):
        definition = secret(url=f"sql://{{{{ {source} }}}}@db") | {"metadata": {"name": "copy"}}
        return {"gantry.deploy.k8s": here | {"definition": definition}}

    here = {"namespace": space.name}
    tasks = [
        {"gantry.deploy.k8s": here | {"definition": secret(password="MARK-password")}, "register": "made"},
        {"gantry.deploy.k8s_info": here | {"kind": "Secret", "name": "web"}, "register": "read"},
        copy("read.resources[0].data.password | b64decode"),
    ]
    ansible.plan(tasks)
    assert "MARK" not in (ansible.folder / "plan.json").read_text()
    assert changed(ansible.apply(tasks)) == [True, False, True]
    assert "b64decode" in ansible.play([tasks[0], copy("made.result.data.password | b64decode")], ok=False).output


def test_results_and_objects_are_the_peers(ansible, cluster):
    """Each takes the same steps in a namespace of its own. Then Gantry finds the peer's last state converged."""
    ansible.add_peers()
    applied = {"definition": [deployment("web:2"), secret(password="MARK")], "apply": True}
    steps = [
        {"definition": config_map(a="1", b="2")},
        {"definition": yaml.safe_dump(config_map(b=None, c="3"))},
        {"definition": config_map(a="1")},
        {"kind": "ConfigMap", "name": "web", "state": "absent"},
        {"kind": "ConfigMap", "name": "web", "state": "absent"},
        {"definition": deployment(args=["a"]), "apply": True},
        applied,
    ]
    theirs, ours = cluster.new_namespace(), cluster.new_namespace()
    tasks = [
        {"kubernetes.core.k8s": "{{ item }}", "loop": [step | {"namespace": theirs} for step in steps]},
        {"gantry.deploy.k8s": "{{ item }}", "loop": [step | {"namespace": ours} for step in steps]},
        {"gantry.deploy.k8s": applied | {"namespace": theirs}},
    ]
    run = ansible.play(tasks, vars={"ansible_python_interpreter": tool("python")})

    def told(result):
        if "results" in result["result"]:
            return [told(each) for each in result["result"]["results"]]
        made = result["result"] if result["method"] != "delete" else {}
        return result["changed"], result["method"], made.get("spec"), sorted(made.get("data", {}))

    assert list(map(told, run.results[1]["results"])) == list(map(told, run.results[0]["results"]))
    assert not run.results[2]["changed"]


def test_the_modules_examples(ansible):
    examples = ROOT / "modules/helm/examples"
    tasks = [{"ansible.builtin.import_tasks": str(examples / f"{name}.yml")} for name in ("k8s", "k8s_info")]
    ansible.play(tasks)
    assert changed(ansible.play(tasks)) == [False] * 4
