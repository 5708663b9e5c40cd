import pytest

from ecs.harness import actions
from testbed.aws import error_reply

MODULE = "ecs_cluster"
PROVIDERS = {
    "capacity_providers": ["FARGATE_SPOT", "FARGATE"],
    "capacity_provider_strategy": [{"capacity_provider": "FARGATE", "weight": "1"}],
}
EVERYTHING = PROVIDERS | {
    "settings": [{"name": "containerInsights", "value": "enhanced"}],
    "configuration": {"execute_command_configuration": {"kms_key_id": "key"}},
    "service_connect_defaults": {"namespace": "shop"},
    "tags": {"Team": "a"},
}


@pytest.mark.parametrize("exists", [False, True], ids=["create", "update"])
def test_sets_everything_and_omitting_it_removes_nothing(ecs, exists):
    ecs.namespaces["ns-1"] = "shop"
    if exists:
        ecs.converge(MODULE, {})
    result = ecs.converge(MODULE, EVERYTHING)
    assert actions(result) == [("modify" if exists else "add", "AWS::ECS::Cluster", "shop")]
    assert result["cluster"]["tags"] == [{"key": "Team", "value": "a"}]
    bare = ecs.run(MODULE)
    assert (bare["changed"], ecs.aws.actions) == (False, ["DescribeClusters"])
    assert bare["cluster"] == result["cluster"]


def test_empty_values_clear_the_providers_and_the_namespace(ecs):
    ecs.namespaces["ns-1"] = "shop"
    ecs.run(MODULE, EVERYTHING)
    empty = {"capacity_providers": [], "capacity_provider_strategy": [], "service_connect_defaults": {"namespace": ""}}
    ecs.converge(MODULE, empty)
    assert ecs.clusters["shop"]["capacityProviders"] == []
    assert "serviceConnectDefaults" not in ecs.clusters["shop"]


def test_waits_out_another_update(ecs):
    ecs.run(MODULE)
    ecs.aws.on("PutClusterCapacityProviders", lambda call, _: error_reply(call, "UpdateInProgressException", "Busy"), 3)
    assert "Busy" in ecs.fail(MODULE, PROVIDERS | {"wait_timeout": 0})["msg"]
    assert ecs.run(MODULE, PROVIDERS)["changed"]


def test_deletes_and_creates_anew(ecs):
    ecs.run(MODULE)
    assert actions(ecs.converge(MODULE, {"state": "absent"})) == [("remove", "AWS::ECS::Cluster", "shop")]
    assert ecs.converge(MODULE, {})["cluster"]["status"] == "ACTIVE"
    ecs.steady()
    assert "Services are active" in ecs.fail(MODULE, {"name": "default", "state": "absent"})["msg"]


def test_a_deletion_waits_for_deleted_services_to_drain(ecs):
    ecs.steady()
    ecs.call("DeleteService", service="web", force=True)
    ecs.steps = 2
    assert ecs.run(MODULE, {"name": "default", "state": "absent"})["changed"]
    assert ecs.aws.actions.count("DeleteCluster") == 3


def test_waits_for_instances(ecs):
    args = {"state": "has_instances", "delay": 0}
    assert "does not exist" in ecs.fail(MODULE, args)["msg"]
    ecs.run(MODULE)
    assert "timed out" in ecs.fail(MODULE, args)["msg"]
    ecs.clusters["shop"]["registeredContainerInstancesCount"] = 1
    assert not ecs.run(MODULE, args)["changed"]


@pytest.mark.parametrize("state", ["present", "absent", "has_instances"])
def test_a_denied_describe_is_not_absence(ecs, state):
    ecs.aws.on("DescribeClusters", ecs.aws.denied)
    assert "ecs:DescribeClusters" in ecs.fail(MODULE, {"state": state})["msg"]


def test_a_cluster_is_made_only_once_ecs_has_set_it_up(ecs):
    ecs.steps, ecs.provisions = 2, "ACTIVE"
    assert ecs.run(MODULE, PROVIDERS)["cluster"]["status"] == "ACTIVE"
    ecs.provisions = "FAILED"
    for changed in (True, False):
        result = ecs.fail(MODULE, PROVIDERS | {"name": "other"})
        assert ("cluster other is FAILED" in result["msg"], result["changed"]) == (True, changed)


def test_capacity_providers_that_fail_to_attach_are_a_failure(ecs):
    def fail_later(call, forward):
        ecs.clusters["shop"]["attachmentsStatus"] = "UPDATE_IN_PROGRESS"
        reply = forward(call)
        ecs.clusters["shop"]["attachmentsStatus"] = "UPDATE_FAILED"
        return reply

    ecs.run(MODULE)
    ecs.aws.on("PutClusterCapacityProviders", fail_later)
    assert "UPDATE_FAILED" in ecs.fail(MODULE, PROVIDERS)["msg"]
