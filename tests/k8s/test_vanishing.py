"""Someone else deletes an object while a task works on it."""

import pytest

from k8s.objects import METHODS, config_map, widget, widget_kind

INVENTORY = "gantry.inventory.shop"


def role(verb):
    """Unlike most kinds, a Role that is missing is made by a replacement."""
    rules = [{"apiGroups": [""], "resources": ["pods"], "verbs": [verb]}]
    return {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": {"name": "web"}, "rules": rules}


def delete_before(space, path, is_due, then=None):
    """Deletes the object at path just before the first call that is due."""

    def handler(call, forward):
        if is_due(call) and not done:
            done.append(space.cluster.request("DELETE", path))
            if then:
                then()
        return forward(call)

    done = []
    space.api.use(handler)


def is_dry_run(call):
    return "dryRun" in call.path


def is_write(call):
    return call.method != "GET" and not is_dry_run(call)


@pytest.fixture
def path(space):
    return f"/apis/rbac.authorization.k8s.io/v1/namespaces/{space.name}/roles/web"


@pytest.mark.parametrize("method", METHODS)
def test_before_the_review_it_is_planned_as_new(space, path, method):
    space.run(role("get"), **METHODS[method])
    delete_before(space, path, is_dry_run)
    assert [change["action"] for change in space.run(role("list"), **METHODS[method])["plan"]["changes"]] == ["add"]
    space.assert_converged(role("list"), **METHODS[method])


@pytest.mark.parametrize("method", METHODS)
def test_after_the_review_it_is_not_made_anew(space, path, method):
    space.run(role("get"), **METHODS[method])
    delete_before(space, path, is_write)
    result = space.fail(role("list"), **METHODS[method])
    assert "Role web was deleted since the plan was made" in result["msg"]
    assert (result["changed"], space.cluster.request("GET", path)) == (False, None)


@pytest.mark.parametrize("method", ["server side", "force"])
def test_its_successor_is_not_overwritten(space, path, method):
    space.run(role("get"), **METHODS[method])
    delete_before(space, path, is_write, lambda: space.run(role("watch"), **METHODS[method]))
    assert "was deleted since" in space.fail(role("list"), **METHODS[method])["msg"]
    assert space.cluster.request("GET", path)["rules"] == role("watch")["rules"]


@pytest.mark.parametrize("is_due", [is_dry_run, is_write])
@pytest.mark.parametrize("method", ["patch", "server side"])
def test_state_patched_goes_on_without_it(space, path, method, is_due):
    space.run([role("get"), config_map(a="1")], **METHODS[method])
    delete_before(space, path, lambda call: is_due(call) and call.path.startswith(path))
    result = space.run([role("list"), config_map(a="2")], state="patched", wait=True, **METHODS[method])
    gone, patched = result["result"]["results"]
    assert (gone["changed"], patched["changed"], space.cluster.request("GET", path)) == (False, True, None)
    assert "Role web was not found" in result["warnings"][0]


def test_one_that_comes_and_goes_is_still_made(space):
    def come_first(call, forward):
        space.run(config_map(a="other"))
        refusal = forward(call)
        space.run(config_map(), state="absent")
        return refusal

    space.api.on(f"POST {space.path('configmaps', '').rstrip('/')}", come_first, times=1)
    assert space.run(config_map(a="1"))["result"]["data"] == {"a": "1"}


def test_one_that_is_being_deleted_is_warned_of(space):
    space.run(config_map() | {"metadata": {"name": "web", "finalizers": ["example.com/keep"]}})
    space.run(config_map(), state="absent")
    assert "ConfigMap web is being deleted" in space.run(config_map())["warnings"][0]


@pytest.mark.parametrize("verb", ["GET", "DELETE"])
@pytest.mark.parametrize("how", [{"kind": "ConfigMap", "state": "absent", "label_selectors": ["tier=old"]}, None])
def test_a_removal_or_a_pruning_goes_on_without_it(space, how, verb):
    space.run([config_map(name, {"tier": "old"}) for name in "ab"], prune="shop")
    first = space.path("configmaps", "a")
    delete_before(space, first, lambda call: call.action == f"{verb} {first}")
    assert space.run(wait=True, **how or {"definition": [], "prune": "shop"})["changed"]
    assert [item["metadata"]["name"] for item in space.get("configmaps", "")["items"]] == [INVENTORY]


def test_an_inventory_is_made_anew(space):
    space.run(config_map("old"), prune="shop")
    delete_before(space, space.path("configmaps", INVENTORY), is_write)
    space.run(config_map("new"), prune="shop")
    assert space.get("configmaps", "old") is None
    space.assert_converged(config_map("new"), prune="shop")


@pytest.fixture
def widgets(space):
    """The options that name a new kind, and the path of its objects."""
    space.run(widget_kind(group := f"{space.name}.example"))
    return {"api_version": f"{group}/v1", "kind": "Widget"}, f"/apis/{group}/v1/namespaces/{space.name}/widgets"


@pytest.mark.parametrize("module", ["k8s", "k8s_info"])
def test_a_wait_returns_the_last_state_of_one_that_arrived(space, widgets, module):
    def finish(call, forward):
        reads.append(call)
        if len(reads) == 2:  # The first is for the plan, and this one begins the wait.
            space.cluster.request("PATCH", f"{path}/web", {"status": {"conditions": [done]}})
            space.cluster.request("DELETE", f"{path}/web")
        return forward(call)

    (kind, path), reads, done = widgets, [], {"type": "Done", "status": "True"}
    space.run(widget(f"{space.name}.example"))
    space.api.on(f"GET {path}/web", finish)
    options = kind | {"name": "web", "wait": True, "wait_condition": done}
    (found,) = [space.run(**options)["result"]] if module == "k8s" else space.info(**options)["resources"]
    assert found["status"] == {"conditions": [done]}


def test_a_kind_that_goes_before_it_is_listed(space, widgets):
    def as_if_deleted(call, forward):
        call.path = call.path.replace("/widgets", "/deleted")
        return forward(call)

    kind, path = widgets
    space.api.on(f"GET {path}", as_if_deleted)
    assert space.info(**kind).items() >= {"api_found": False, "resources": []}.items()
    assert "no kind Widget" in space.run(**kind, state="absent", delete_all=True)["warnings"][0]
