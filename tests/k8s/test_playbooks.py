import hashlib
import json

import pytest
import yaml

from k8s.objects import config_map, deployment, secret, widget, widget_kind
from testbed.processes import ROOT, tool

EXAMPLES = ("k8s", "k8s_info", "k8s_cluster_info")


@pytest.fixture
def ansible(ansible, cluster):
    ansible.env["KUBECONFIG"] = str(cluster.kubeconfig)
    return ansible


def changed(run):
    return [result["changed"] for result in run.results]


@pytest.mark.ansible("oldest", "newest")
def test_manifests_and_a_chart_under_one_plan(ansible, cluster):
    example, namespace = ROOT / "examples/k8s.yml", f"{cluster.new_namespace()}-wiki"
    assert example.read_text().removeprefix("---\n") in (ROOT / "docs/k8s.md").read_text()
    variables = ("-e", f"wiki_namespace={namespace} wiki_password=MARK-password")
    assert changed(ansible.plan(example, *variables)) == [True] * 3
    assert "MARK" not in (ansible.folder / "plan.json").read_text() + (ansible.folder / "plan.md").read_text()

    assert "not in the approved plan" in ansible.refusal(example, *variables, "-e", "most_pods=99")
    assert changed(ansible.apply(example, *variables)) == [True] * 3
    assert changed(ansible.apply(example, *variables)) == []
    assert cluster.request("GET", f"/api/v1/namespaces/{namespace}/services/wiki")["metadata"]["labels"]["monitored"]


@pytest.mark.ansible("oldest", "newest")
@pytest.mark.parametrize("exists", [False, True])
def test_a_rerun_neither_removes_nor_awaits_what_the_plan_has_made_again(ansible, space, exists):
    def tasks(**data):
        removal = space.args(config_map(), state="absent", wait=True, wait_timeout=1)
        return [{"gantry.deploy.k8s": removal}, {"gantry.deploy.k8s": space.args(config_map(**data))}]

    if exists:
        space.run(config_map(a="0"))
    ansible.plan(tasks(a="1"))
    assert changed(ansible.apply(tasks(a="1"))) == [exists, True]
    (ansible.folder / "plan.receipt.json").unlink()
    assert changed(ansible.apply(tasks(a="1"))) == [False, False]
    assert 'Task "k8s": this change is not in the approved plan' in ansible.refusal(tasks(a="2"))


def test_a_task_that_was_planned_as_unchanged_does_not_undo_a_hotfix(ansible, space):
    space.run(config_map(a="1", b="1"))
    tasks = [{"gantry.deploy.k8s": space.args(config_map(**data))} for data in ({"a": "1", "b": "1"}, {"b": "2"})]
    ansible.plan(tasks)
    assert changed(ansible.apply(tasks)) == [False, True]
    (ansible.folder / "plan.receipt.json").unlink()
    assert changed(ansible.apply(tasks)) == [False, False]
    space.run(config_map(a="hotfix"))
    assert "not in the approved plan" in ansible.refusal(tasks)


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


@pytest.mark.ansible("main")
@pytest.mark.slow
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


def test_the_collections_keyword_moves_short_names(ansible, space):
    ansible.add_peers()
    run = ansible.play([{"k8s": {"namespace": space.name, "definition": config_map()}}], collections=["gantry.deploy"])
    assert run.results[0]["plan"]["changes"][0]["action"] == "add"


def test_the_modules_examples(ansible):
    examples = ROOT / "modules/k8s/examples"
    tasks = [{"ansible.builtin.import_tasks": str(examples / f"{name}.yml")} for name in EXAMPLES]
    ansible.play(tasks)
    assert changed(ansible.play(tasks)) == [False] * 6


@pytest.mark.ansible("oldest", "newest")
def test_tasks_and_items_do_not_prune_each_other(ansible, space):
    def task(definition, **options):
        return {"gantry.deploy.k8s": {"namespace": space.name, "prune": "shop", "definition": definition, **options}}

    a, b, c = map(config_map, "abc")
    tasks = [
        task(c) | {"check_mode": True},
        task("{{ item }}") | {"loop": [a, b], "ignore_errors": True},
        task(c) | {"ignore_errors": True},
        task(a),
    ]
    for flags in (["--check"], []):
        preview, loop, other, same = ansible.play(tasks, *flags).results
        assert all("each would prune the other's" in result["msg"] for result in (loop["results"][1], other))
        assert (preview["changed"], same["changed"]) == (True, False)
    assert [name for name in "abc" if space.get("configmaps", name)] == ["a"]

    ansible.play([task(b), task(None, state="absent"), task(c)])
    assert [name for name in "abc" if space.get("configmaps", name)] == ["c"]


@pytest.mark.ansible("oldest", "newest")
def test_a_hash_of_a_secret_is_masked_though_the_secret_comes_later(ansible, space):
    def sha256(text):
        return hashlib.sha256(text.encode()).hexdigest()

    for password in ("first-Pa55word", "second-Pa55word"):
        sums = config_map("sums", a="{{ ('x' ~ given) | hash('sha256') }}", b="{{ 'plain' | hash('sha256') }}")
        objects = (sums, {"kind": "Secret", "metadata": {"name": "db"}, "stringData": {"login": "{{ given }}"}})
        tasks = [{"gantry.deploy.k8s": {"namespace": space.name, "definition": each}} for each in objects]
        ansible.plan(tasks, "-e", f"given={password}")
        plan = (ansible.folder / "plan.json").read_text()
        assert not any(sha256(f"x{which}-Pa55word") in plan for which in ("first", "second"))
        assert (sha256("plain") in plan) == password.startswith("first")
        ansible.apply(tasks, "-e", f"given={password}")
        assert space.get("configmaps", "sums")["data"]["a"] == sha256(f"x{password}")
