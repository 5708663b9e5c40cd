def service(space, **options):
    return "k8s_service", {"kubeconfig": space.api.kubeconfig, "namespace": space.name, "name": "web"} | options


def test_options_are_laid_over_the_definition(space, modules, go_back):
    spec = {"selector": {"app": "web", "tier": "old"}, "ports": [{"port": 1}]}
    definition = {"metadata": {"name": "other", "labels": {"team": "shop"}}, "spec": spec}
    task = service(space, definition=definition, selector={"tier": "new"}, ports=[{"port": 80}])
    assert [modules.run(*task)["changed"] for _ in range(2)] == [True, False]
    before = space.get("services")
    assert before["metadata"]["labels"] == {"team": "shop"}
    assert (before["spec"]["selector"], before["spec"]["ports"][0]["port"]) == ({"app": "web", "tier": "new"}, 80)

    plan, undone = go_back(service(space, type="NodePort"))
    assert "reachable from outside" in plan.path.read_text()
    assert (undone.error, space.get("services")["spec"]) == (None, before["spec"])

    assert "deny forbids" in modules.fail(*service(space, state="absent", deny=["remove"]))["msg"]
    assert (modules.run(*service(space, state="absent"))["method"], space.get("services")) == ("delete", None)


def test_another_kind_is_refused(space, modules):
    assert "not of a Service" in modules.fail(*service(space, definition={"kind": "ConfigMap"}))["msg"]
