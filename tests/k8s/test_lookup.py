"""The lookup k8s, and what a plan says of the peer's readers."""

import json
import re

import pytest

from k8s.objects import config_map, deployment, secret, widget_kind
from testbed.processes import tool
from testbed.tasks import command


@pytest.fixture
def ansible(ansible, cluster):
    ansible.env["KUBECONFIG"] = str(cluster.kubeconfig)
    return ansible


def query(space, kind, plugin="gantry.deploy.k8s", **keywords):
    keywords = {"kind": kind, "namespace": space.name, **keywords}
    return f"query('{plugin}', {', '.join(f'{name}={value!r}' for name, value in keywords.items())})"


def write(space, definition, **options):
    return {"gantry.deploy.k8s": {"namespace": space.name, "definition": definition, **options}}


def show(name, expression, **keywords):
    return {"name": name, "ansible.builtin.debug": {"msg": f"{{{{ {expression} }}}}"}, **keywords}


@pytest.mark.parametrize(
    ("keywords", "names"),
    [
        ({"kind": "ConfigMap"}, ["a", "b"]),
        ({"kind": "cm", "label_selector": "tier=web"}, ["a"]),
        ({"kind": "ConfigMap", "field_selector": "metadata.name!=a"}, ["b"]),
        ({"kind": "ConfigMap", "resource_name": "b", "label_selector": "tier=web"}, ["b"]),
        ({"kind": "ConfigMap", "resource_name": "c"}, []),
        ({"kind": "Secret", "resource_name": "a", "resource_definition": config_map("b")}, ["b"]),
        ({"src": "b.yml"}, ["b"]),
    ],
)
def test_what_it_selects(modules, space, keywords, names):
    space.run([config_map("a", {"tier": "web"}), config_map("b")])
    (modules.folder / "b.yml").write_text(f"\ufeff---\r\n{json.dumps(config_map('b'))}\r\n")
    found = modules.run("k8s_lookup", {"kubeconfig": space.api.kubeconfig, "namespace": space.name, **keywords})
    assert [each["metadata"]["name"] for each in found["values"]] == names


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({}, "give kind"),
        ({"kind": "Ingress", "api_version": "networking.k8s.io/v0"}, "no kind Ingress in networking.k8s.io/v0"),
        ({"kind": "Pod", "label_selectors": "a=b"}, "label_selector"),
        ({"resource_definition": "# nothing"}, "holds no object"),
    ],
)
def test_what_it_refuses(modules, space, keywords, cause):
    assert cause in modules.fail("k8s_lookup", {"kubeconfig": space.api.kubeconfig, **keywords})["msg"]


@pytest.mark.ansible("oldest", "newest")
def test_it_sees_what_is_planned_and_masks_secrets(ansible, space):
    space.run([deployment(), config_map(a="1"), secret(password="MARK-password")])
    group, names = f"{space.name}.example", "map(attribute='metadata.name') | list"
    password = f"{query(space, 'Secret', resource_name='web')}[0].data.password | b64decode"
    tasks = [
        write(space, deployment(), state="absent"),
        write(space, deployment("web:2")) | {"when": f"not {query(space, 'Deployment', resource_name='web')}"},
        write(space, [config_map("new", url=f"sql://{{{{ {password} }}}}@db"), widget_kind(group)]),
        write(space, config_map(), state="absent"),
        show("by field", f"{query(space, 'ConfigMap', field_selector='metadata.name!=x')} | {names}"),
        show("groups", "lookup('gantry.deploy.k8s', cluster_info='api_groups')"),
        {"name": "apis", "gantry.deploy.k8s_cluster_info": {}},
    ]
    planned = ansible.plan(tasks)
    assert "MARK" not in (ansible.folder / "plan.json").read_text() + planned.output
    applied = ansible.apply(tasks)
    assert space.get("deployments")["spec"]["template"]["spec"]["containers"][0]["image"] == "web:2"
    assert space.get("configmaps", "new")["data"] == {"url": "sql://MARK-password@db"}
    for run in (planned, applied):
        assert run["by field"]["msg"] == ["new"]
        assert {"", "apps", group} <= set(run["groups"]["msg"])
    assert planned["apis"]["apis"][f"{group}/v1"] == applied["apis"]["apis"][f"{group}/v1"]


@pytest.mark.ansible("oldest", "newest")
def test_the_pods_of_a_changed_workload_are_known_only_after_apply(ansible, space):
    space.run({"kind": "Pod", "metadata": {"name": "old"}, "spec": deployment()["spec"]["template"]["spec"]})
    one = query(space, "Pod").replace("query", "lookup")
    tasks = [
        write(space, deployment()),
        write(space, config_map(first=f"{{{{ {query(space, 'Pod')}[0].metadata.name }}}}")),
        command("one", f"echo {{{{ {one}.metadata.name }}}}"),
        command("each", "echo {{ item.metadata.name }}", loop=f"{{{{ {query(space, 'Pod')} }}}}"),
    ]
    ansible.plan(tasks)
    assert (ansible.folder / "plan.md").read_text().count("known after apply: the lookup gantry.deploy.k8s") >= 3
    applied = ansible.apply(tasks)
    assert space.get("configmaps")["data"] == {"first": "old"}
    assert (applied["one"]["stdout"], applied["each"]["results"][0]["stdout"]) == ("old", "old")


@pytest.mark.parametrize("exists", [False, True])
def test_an_object_that_was_read_as_planned_is_written_back(ansible, space, exists):
    if exists:
        space.run(deployment())
    read = f"{query(space, 'Deployment', resource_name='web')}[0]"

    def tasks(replicas):
        scaled = f"{{{{ {read} | combine({{'spec': {{'replicas': {replicas}}}}}, recursive=true) }}}}"
        return [write(space, deployment("web:2")), write(space, scaled)]

    ansible.plan(tasks(3))
    assert "not in the approved plan" in ansible.refusal(tasks(4))
    ansible.apply(tasks(3))
    assert space.get("deployments")["spec"]["replicas"] == 3


@pytest.mark.ansible("oldest", "newest")
def test_it_connects_as_the_tasks_do_and_returns_text_as_text(ansible, space, cluster):
    space.run(config_map(a="{{ 6 * 7 }}"))
    ansible.env["KUBECONFIG"] = "/nowhere"
    value = f"{query(space, 'ConfigMap', resource_name='web')}[0].data.a"
    version = f"lookup('gantry.deploy.k8s', cluster_info='version', kubeconfig='{cluster.kubeconfig}')"
    run = ansible.play([show("a", value, environment={"KUBECONFIG": cluster.kubeconfig}), show("version", version)])
    assert run["a"]["msg"] == "{{ 6 * 7 }}"
    assert run["version"]["msg"] == {"kubernetes": cluster.request("GET", "/version")}


def test_metadata_only_leaves_out_all_else(space):
    space.run(secret(password="MARK-password"), apply=True)
    for options in ({}, {"name": "web"}, {"wait": True}):
        (found,) = space.info(kind="Secret", metadata_only=True, **options)["resources"]
        assert found == {"apiVersion": "meta.k8s.io/v1", "kind": "PartialObjectMetadata", "metadata": found["metadata"]}
        assert (found["metadata"]["name"], "password" in json.dumps(found["metadata"]["annotations"])) == ("web", False)


@pytest.mark.ansible("main")
@pytest.mark.slow
def test_the_peers_readers_are_said_to_see_the_old_state_and_agree_with_ours(ansible, space):
    ansible.add_peers()
    space.run(config_map(a="1"))
    tasks = [
        {"name": "before", "kubernetes.core.k8s_cluster_info": {}},
        {"name": "our info", "gantry.deploy.k8s_cluster_info": {}},
        show("their list", query(space, "ConfigMap", "kubernetes.core.k8s")),
        show("our list", query(space, "ConfigMap")),
        write(space, config_map(), state="absent"),
        show("late lookup", query(space, "ConfigMap", "kubernetes.core.k8s")),
        {"name": "late info", "kubernetes.core.k8s_info": {"kind": "ConfigMap", "namespace": space.name}},
        show("ours", query(space, "ConfigMap")),
    ]
    run = ansible.plan(tasks, vars={"ansible_python_interpreter": tool("python")})
    dangers = json.loads((ansible.folder / "plan.json").read_text())["dangers"]
    lookup, info = (danger["detail"] for danger in dangers if "saw the old state" in danger.get("detail", ""))
    assert re.search("late lookup.* kubernetes.core.k8s .*The lookup gantry.deploy.k8s sees", lookup)
    assert re.search("late info.* kubernetes.core.k8s_info .*The module gantry.deploy.k8s_info sees", info)
    assert run["their list"]["msg"] == run["our list"]["msg"]
    ours, theirs = run["our info"], run["before"]
    assert (ours["connection"], ours["version"]["server"]) == (theirs["connection"], theirs["version"]["server"])
    del theirs["apis"]["v1"]["List"]  # The Python client makes it up.
    for version in ("v1", "apps/v1", "autoscaling/v1"):
        assert ours["apis"][version] == theirs["apis"][version]
