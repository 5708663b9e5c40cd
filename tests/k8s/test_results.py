"""The keys of a result that playbooks written for kubernetes.core read."""

import base64
import json

import pytest

from k8s.objects import METHODS, config_map, deployment, secret, widget


def sides(result):
    """Returns the diff's before and after, without the metadata that every write changes."""
    return [
        {key: part for key, part in result["diff"][side].items() if key != "metadata"} for side in ("before", "after")
    ]


@pytest.mark.parametrize("check", [True, False])
@pytest.mark.parametrize("method", METHODS)
def test_a_diff_has_the_fields_that_differ_beside_the_plan(space, method, check):
    def containers(image):
        return {"spec": {"template": {"spec": {"containers": [{"name": "web", "image": image}]}}}}

    space.run(deployment("web:1", args=["same"]), **METHODS[method])
    assert sides(space.run(deployment("web:1", args=["same"]), check=check, **METHODS[method])) == [{}, {}]
    result = space.run(deployment("web:2", args=["same"]), check=check, **METHODS[method])
    assert sides(result) == [containers("web:1"), containers("web:2")]
    assert '"web:1" -> "web:2"' in result["diff"]["prepared"]


def test_each_updated_object_has_its_diff_if_one_is_asked_for(space):
    space.run(config_map("a", old="1"))
    updated, made = space.run([config_map("a", old=None, new="\x9b2J"), config_map("b")])["result"]["results"]
    assert (sides(updated), "diff" in made) == ([{"data": {"old": "1"}}, {"data": {"new": r"\u009b2J"}}], False)
    assert "diff" not in space.modules.run("k8s", space.args(config_map("a", new="2")))


@pytest.mark.parametrize("check", [True, False])
@pytest.mark.parametrize("method", METHODS)
def test_a_diff_shows_no_secret(space, method, check):
    def objects(version):
        env = [{"name": "DB_PASSWORD", "value": f"MARK-named-{version}"}]
        uses = config_map(line=f"login MARK-stored-{version} now", hidden=f"MARK-hidden-{version}")
        return [secret(login=f"MARK-stored-{version}"), deployment(env=env), uses]

    options = METHODS[method] | {"hidden_fields": ["data.hidden"]}
    for version in (1, 2):
        result = space.run(objects(version), check=check and version == 2, **options)
        shown = json.dumps([result["diff"], *(each.get("diff") for each in result["result"]["results"])])
        assert ("MARK" in shown, base64.b64encode(b"MARK-s").decode() in shown) == (False, False)
    stored, _, uses = result["result"]["results"]
    assert (sides(stored), sides(uses)) == (
        [{"data": {"login": "********"}}] * 2,
        [{"data": {"line": "login ******** now"}}] * 2,
    )


def test_a_check_result_of_a_new_object_has_the_servers_defaults(space):
    assert space.run(deployment(), check=True)["result"]["spec"]["replicas"] == 1


def test_an_object_that_is_passed_over_keeps_its_place(space):
    space.run(config_map("c"))
    objects = [config_map(name, {"tier": tier}) for name, tier in zip("abcd", "xyxy", strict=True)]
    missing, second, patched, fourth = space.run(objects, state="patched", label_selectors=["tier=x"])["result"][
        "results"
    ]
    assert ("ConfigMap a was not found" in missing["warnings"][0], patched["changed"]) == (True, True)
    assert [second["msg"], fourth["msg"]] == [f"ConfigMap {name} is filtered by label_selectors." for name in "bd"]


@pytest.mark.parametrize("check", [True, False])
def test_continue_on_error_leaves_what_is_refused_out_of_the_plan(space, check):
    objects = [widget("unknown.example"), deployment(szie=2), config_map("Bad"), config_map()]
    result = space.run(objects, continue_on_error=True, check=check)
    *refused, made = result["result"]["results"]
    for each, cause in zip(refused, ["no kind Widget", "szie", "metadata.name"], strict=True):
        assert (each["changed"], cause in each["error"]["msg"], cause in str(result["warnings"])) == (False, True, True)
    assert [change["name"] for change in result["plan"]["changes"]] == ["web"]
    assert (made["changed"], space.get("deployments"), space.get("configmaps") is None) == (True, None, check)


@pytest.mark.parametrize("state", ["present", "absent"])
def test_continue_on_error_goes_past_a_failed_write(space, state):
    if state == "absent":
        space.run([secret(), config_map()])
    with space.api.denying_write(0):
        result = space.run([secret(), config_map()], state=state, continue_on_error=True, wait=True)
    denied, written = result["result"]["results"]
    assert (denied["changed"], denied["error"]["reason"], written["changed"]) == (False, "Forbidden", True)


@pytest.mark.ansible("main")
def test_append_hash_gives_the_peers_names(ansible, space):
    ansible.add_peers()
    objects = [
        config_map(b="<é😀>\x7f\n\u2028", a="1"),
        {"kind": "ConfigMap", "metadata": {"name": "empty"}},
        deployment(),
    ]
    options = {"kubeconfig": str(space.cluster.kubeconfig), "append_hash": True}
    made = ansible.play([{"kubernetes.core.k8s": space.args(objects, **options)}])
    assert made.results[0]["result"]["results"][0]["result"]["metadata"]["name"].startswith("web-")
    space.assert_converged(objects, append_hash=True)
