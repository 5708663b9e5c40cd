from ecs.harness import actions, container, fields

MODULE = "ecs_service"
TARGET, POLICY = "AWS::ApplicationAutoScaling::ScalableTarget", "AWS::ApplicationAutoScaling::ScalingPolicy"
ID = "service/default/web"
CPU = {"name": "cpu", "metric": "cpu", "target_value": 60}
REQUESTS = {
    "name": "requests",
    "target_value": 500,
    "predefined_metric_specification": {"predefined_metric_type": "ALBRequestCountPerTarget", "resource_label": "a/b"},
    "scale_in_cooldown": 60,
}


def scaled(low=2, high=8, **more):
    return {"autoscaling": {"min_capacity": low, "max_capacity": high, **more}}


def add_step_policy(ecs):
    ecs.call("PutScalingPolicy", ResourceId=ID, PolicyName="queue", PolicyType="StepScaling")


def test_a_new_service_starts_within_its_bounds(ecs):
    result = ecs.converge(MODULE, {"task_definition": "web:1"} | scaled(3, policies=[CPU, REQUESTS]))
    assert actions(result)[1:] == [("add", TARGET, "web"), ("add", POLICY, "cpu"), ("add", POLICY, "requests")]
    assert ecs.sent("CreateService")["desiredCount"] == 3
    assert "warnings" not in result


def test_desired_count_never_fights_it(ecs):
    args = {"task_definition": "web:1", "desired_count": 2} | scaled()
    ecs.converge(MODULE, args)
    ecs.service("web")["desiredCount"] = 7
    result = ecs.run(MODULE, args | {"task_definition": "web:2"})
    assert "desiredCount" not in ecs.sent("UpdateService")
    assert "desired_count is ignored" in result["warnings"][0]


def test_the_plan_shows_a_count_that_new_bounds_will_move(ecs):
    live = ecs.steady()
    assert fields(ecs.converge(MODULE, scaled(5)))["desiredCount"] == (None, 5)
    assert live["desiredCount"] == 5


def test_a_list_replaces_the_policies_of_its_type_and_what_is_omitted_stays(ecs):
    ecs.steady()
    ecs.run(MODULE, scaled(policies=[CPU, REQUESTS]))
    add_step_policy(ecs)
    assert fields(ecs.converge(MODULE, {"autoscaling": {"max_capacity": 9}})) == {"maxCapacity": (8, 9)}
    policies = [CPU | {"name": "renamed"}, REQUESTS | {"target_value": 400}]
    result = ecs.converge(MODULE, {"autoscaling": {"policies": policies}})
    assert sorted(actions(result)) == [
        ("add", POLICY, "renamed"),
        ("modify", POLICY, "requests"),
        ("remove", POLICY, "cpu"),
    ]
    assert ecs.scaling[ID]["policies"].keys() == {"renamed", "requests", "queue"}


def test_turning_it_off_shows_every_policy_that_goes_and_frees_the_count(ecs):
    live = ecs.steady()
    ecs.run(MODULE, scaled(policies=[CPU]))
    add_step_policy(ecs)
    args = {"autoscaling": {"state": "absent"}, "desired_count": 1}
    assert "queue" in ecs.fail(MODULE, args | {"deny": ["remove"]})["msg"]
    ecs.converge(MODULE, args)
    assert (ecs.scaling, live["desiredCount"]) == ({}, 1)


def test_it_goes_with_its_service(ecs):
    ecs.steady()
    ecs.run(MODULE, scaled())
    ecs.fail(MODULE, scaled() | {"state": "absent"})
    assert ID in ecs.scaling
    ecs.converge(MODULE, scaled() | {"state": "absent", "force_deletion": True})
    assert ecs.scaling == {}


def test_a_rollback_restores_it(ecs):
    ecs.steady(deploymentConfiguration={"deploymentCircuitBreaker": {"enable": True, "rollback": True}})
    ecs.run(MODULE, scaled(policies=[CPU]))
    ecs.exit_codes["web:2"] = 1
    args = {"task_definition": "web:2", "rollback_on_failure": True} | scaled(1, 4, policies=[REQUESTS])
    assert ecs.fail(MODULE, args)["rolled_back"]
    assert not ecs.run(MODULE, scaled(policies=[CPU]))["changed"]


def test_it_also_converges_on_plain_moto(modules, aws):
    def run(module, **args):
        return modules.run(module, aws.options | args | {"state": "present"})["changed"]

    run("ecs_cluster", name="default")
    service = {"name": "web", "task_definition": {"containers": [container()]}}
    for autoscaling in (
        scaled(policies=[CPU, REQUESTS]),
        scaled(1, policies=[CPU]),
        {"autoscaling": {"state": "absent"}},
    ):
        assert [run(MODULE, **service, **autoscaling) for _ in "12"] == [True, False]
