"""In a rescue, going back to what the plan found needs no approval of its own."""

import pytest

from k8s.objects import METHODS, config_map, deployment, secret

OLD = [config_map(a="1"), secret(password="MARK-old"), deployment("web:1")]
NEW = [config_map(a="2"), secret(password="MARK-new"), deployment("web:2")]
KINDS = {"ConfigMap": "configmaps", "Secret": "secrets", "Deployment": "deployments"}


def content(space):
    return [live and (live.get("data"), live.get("spec")) for live in map(space.get, KINDS.values())]


def fail_and_rescue(ansible, space, block, rescue, *, has_written, first=()):
    """Plans and applies a block that fails before or after its write, and sees the objects as they were."""
    before = content(space)
    failure = {"ansible.builtin.command": "false"}
    block = [{"gantry.deploy.k8s": block}, failure]
    tasks = [*first, {"block": block if has_written else block[::-1], "rescue": [{"gantry.deploy.k8s": rescue}]}]
    ansible.plan(tasks)
    assert ansible.apply(tasks).results[-1]["changed"] == has_written
    assert content(space) == before


@pytest.fixture(params=[True, False], ids=["after its write", "before its write"])
def has_written(request):
    return request.param


@pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
def test_from_the_old_definition(ansible, space, method, has_written):
    space.run(OLD, **method)
    fail_and_rescue(ansible, space, space.args(NEW, **method), space.args(OLD, **method), has_written=has_written)


@pytest.mark.parametrize("how", [{}, {"force": True}], ids=["patch", "force"])
@pytest.mark.parametrize("block", [{}, {"state": "absent"}], ids=["changed", "removed"])
def test_from_what_was_read(ansible, space, block, how, has_written):
    space.run(OLD)
    place = {"kubeconfig": space.api.kubeconfig, "namespace": space.name, "name": "web"}
    read = {"gantry.deploy.k8s_info": place | {"kind": "{{ item }}"}, "loop": list(KINDS), "register": "found"}
    rescue = space.args("{{ found.results | map(attribute='resources') | flatten }}", **how)
    fail_and_rescue(ansible, space, space.args(NEW, **block), rescue, has_written=has_written, first=[read])


def test_what_the_block_has_removed(ansible, space, has_written):
    space.run(OLD)
    fail_and_rescue(ansible, space, space.args(OLD, state="absent"), space.args(OLD), has_written=has_written)


def test_what_the_block_has_added(ansible, space, has_written):
    fail_and_rescue(ansible, space, space.args(NEW), space.args(NEW, state="absent"), has_written=has_written)
