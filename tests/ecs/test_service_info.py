import threading

MODULE = "ecs_service_info"


def test_reads_a_thousand_services_in_concurrent_batches(ecs):
    names = ecs.seed_services(1000)
    assert [arn.rpartition("/")[2] for arn in ecs.run(MODULE)["services"]] == names
    assert len({call.body for call in ecs.aws.calls}) == 10

    together = threading.Barrier(4, timeout=30)

    def meet(call, forward):
        together.wait()
        return forward(call)

    ecs.aws.on("DescribeServices", meet, times=4)
    result = ecs.run(MODULE, {"details": True})
    assert [service["serviceName"] for service in result["services"]] == names
    assert len({call.body for call in ecs.aws.calls}) == 10 + 100


def test_describes_named_services_and_lists_the_missing(ecs):
    ecs.steady()
    result = ecs.run(MODULE, {"details": True, "name": "web,gone"})
    assert result["services"][0]["events"]
    assert result["services_not_running"] == [{"arn": ecs.arn("service/default/gone"), "reason": "MISSING"}]
    assert "events" not in ecs.run(MODULE, {"details": True, "events": False})["services"][0]


def test_an_empty_cluster_is_empty_and_a_failure_is_not(ecs):
    assert ecs.run(MODULE, {"details": True}) == {"changed": False, "services": [], "services_not_running": []}
    assert "ClusterNotFoundException" in ecs.fail(MODULE, {"cluster": "other"})["msg"]
    ecs.seed_services(30)
    ecs.aws.on("DescribeServices", ecs.aws.denied, times=1)
    assert "ecs:DescribeServices" in ecs.fail(MODULE, {"details": True})["msg"]
