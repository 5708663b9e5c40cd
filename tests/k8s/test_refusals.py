"""A refusal of the dry run stops a task before any write, unless an earlier write may lift it."""

import itertools

import pytest
import yaml

from helm.charts import chart
from k8s.objects import config_map
from testbed.processes import wait_for

_ports = itertools.count(31700)


def named(api_version, kind, name, **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields}


def default_class(space):
    def priority(name, is_default):
        return named("scheduling.k8s.io/v1", "PriorityClass", f"{space.name}-{name}", value=1, globalDefault=is_default)

    return [priority("a", True)], priority("a", False), priority("b", True)


def node_port(_space):
    def service(name, port):
        return named("v1", "Service", name, spec={"type": "NodePort", "ports": [{"port": 80, "nodePort": port}]})

    port = next(_ports)
    return [service("a", port)], service("a", next(_ports)), service("b", port)


def pod(**container):
    return named("v1", "Pod", "b", spec={"containers": [{"name": "web", "image": "web:1", **container}]})


def limit_range(_space):
    def limits(most):
        return named("v1", "LimitRange", "a", spec={"limits": [{"type": "Container", "max": {"cpu": most}}]})

    return [limits("1")], limits("4"), pod(resources={"limits": {"cpu": "2"}})


def pod_security(space):
    def namespace(level):
        labels = {"pod-security.kubernetes.io/enforce": level}
        return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": space.name, "labels": labels}}

    return [namespace("restricted")], namespace("baseline"), pod()


def admission_policy(space):
    def policy(expression):
        rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}
        selector = {"matchLabels": {"kubernetes.io/metadata.name": space.name}}
        constraints = {"resourceRules": [rule], "namespaceSelector": selector}
        spec = {"matchConstraints": constraints, "validations": [{"expression": expression}]}
        return named(group, "ValidatingAdmissionPolicy", space.name, spec=spec)

    group = "admissionregistration.k8s.io/v1"
    spec = {"policyName": space.name, "validationActions": ["Deny"]}
    return (
        [policy("false"), named(group, "ValidatingAdmissionPolicyBinding", space.name, spec=spec)],
        policy("true"),
        pod(),
    )


@pytest.fixture
def blocked(request, space):
    """Returns the object that lifts a refusal and the one that is refused, once the server does refuse that."""
    before, lifter, refused = request.param(space)
    space.run(before)
    wait_for(
        lambda: space.modules.finish(space.modules.start("k8s", space.args(refused), check=True)).get("failed"), "it"
    )
    yield lifter, refused
    space.run([o for o in (lifter, refused) if o["kind"] == "PriorityClass"] or config_map(), state="absent")


CASES = [default_class, node_port, limit_range, pod_security, admission_policy]


@pytest.mark.parametrize("blocked", CASES, indirect=True)
def test_only_an_earlier_object_lifts_a_refusal(space, blocked):
    lifter, refused = blocked
    for objects in ([config_map(), refused], [refused, lifter]):
        assert ("would refuse" in space.fail(objects)["msg"], space.writes()) == (True, [])
    assert "unless an earlier change" in space.run([lifter, refused], check=True)["warnings"][0]
    assert [each["changed"] for each in space.run([lifter, refused])["result"]["results"]] == [True, True]


@pytest.mark.parametrize("blocked", [default_class, node_port, admission_policy], indirect=True)
def test_an_earlier_task_lifts_a_refusal(space, pipeline, blocked):
    lifter, refused = blocked
    state = "present" if lifter["kind"] == "PriorityClass" else "absent"
    tasks = [("k8s", space.args(lifter, state=state)), ("k8s", space.args(refused))]
    plan = pipeline.plan(tasks)
    assert [result["changed"] for result in pipeline.apply(plan, tasks)] == [True, True]
    assert pipeline.undo(plan, tasks).error is None


@pytest.mark.parametrize("blocked", [default_class], indirect=True)
def test_an_earlier_object_of_a_chart_lifts_a_refusal(space, blocked, tmp_path):
    release = {"name": "web", "namespace": space.name, "kubeconfig": space.api.kubeconfig, "take_ownership": True}
    release["chart_ref"] = chart(tmp_path / "app", {"all.yaml": yaml.safe_dump_all(blocked)})
    assert space.modules.run("helm", release)["changed"]


def test_an_earlier_grant_lifts_a_refusal(space):
    def role(*resources):
        rules = [{"apiGroups": ["*"], "resources": ["roles", *resources], "verbs": ["*"]}]
        rules.append({"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get"]})
        return named(f"{group}/v1", "Role", "deployer", rules=rules)

    group, user = "rbac.authorization.k8s.io", {"impersonate_user": "deployer"}
    binding = {"roleRef": {"kind": "Role", "name": "deployer"}, "subjects": [{"kind": "User", "name": "deployer"}]}
    space.run([role(), named(f"{group}/v1", "RoleBinding", "deployer", **binding)])
    wait_for(
        lambda: not space.modules.finish(space.modules.start("k8s", space.args(role(), **user))).get("failed"), "it"
    )
    assert "would refuse" in space.fail([config_map(), role("configmaps")], **user)["msg"]
    assert space.writes() == []
    assert space.run([role("configmaps"), config_map()], **user)["changed"]
