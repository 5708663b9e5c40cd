"""state patched with label_selectors patches what matches, and nothing else."""

import pytest

from k8s.objects import config_map

PATCH = {"metadata": {"labels": {"app": "shop"}}, "data": {"a": "2"}}


@pytest.fixture
def maps(space):
    space.run([config_map(name, {"app": app}, a="1") for name, app in [("a", "web"), ("b", "web"), ("c", "db")]])
    return lambda: {item["metadata"]["name"]: item["data"]["a"] for item in space.get("configmaps", "")["items"]}


@pytest.mark.parametrize("given", [{"kind": "cm", "definition": PATCH}, {"definition": {"kind": "ConfigMap"} | PATCH}])
def test_what_matches_is_patched_and_undone(space, maps, go_back, given):
    def check():
        assert maps() == {"a": "2", "b": "2", "c": "1"}

    _, undone = go_back(("k8s", space.args(state="patched", label_selectors=["app=web"], **given)), between=check)
    assert (undone.error, maps()) == (None, {"a": "1", "b": "1", "c": "1"})


def test_a_named_object_is_patched_if_it_matches(space, maps):
    space.run([config_map(name, a="2") for name in "ac"], state="patched", label_selectors=["app=web"])
    assert maps() == {"a": "2", "b": "1", "c": "1"}


def test_a_selector_that_matches_nothing_warns(space, maps):
    result = space.run(PATCH, kind="ConfigMap", state="patched", label_selectors=["app=none"])
    assert (result["changed"], "Nothing matches" in result["warnings"][0], len(maps())) == (False, True, 3)
