"""What a failed deployment and diagnose tell."""

import pytest

GROUP = "arn:aws:elasticloadbalancing:us-east-1:1:targetgroup/blue/73e2d6bc24d8a067"
DEPLOY = {"task_definition": "web:2", "wait": True}
MISMATCH = ("unhealthy", "Target.ResponseCodeMismatch", "Health checks failed with these codes: [503]")
OTHERS = [("healthy", "", ""), ("draining", "Target.DeregistrationInProgress", "Target deregistration is in progress")]


def failing(ecs):
    ecs.steady(
        loadBalancers=[{"targetGroupArn": GROUP, "containerName": "web", "containerPort": 80}],
        deploymentConfiguration={"deploymentCircuitBreaker": {"enable": True, "rollback": False}},
    )
    ecs.exit_codes["web:2"], ecs.target_health[GROUP] = 3, [MISMATCH, *OTHERS]


def test_a_failure_has_the_load_balancers_reason_and_diagnose_has_it_later(ecs):
    failing(ecs)
    failure = ecs.fail("ecs_service", DEPLOY)
    assert f"Target 10.0.0.1:80 in target group blue is unhealthy: {MISMATCH[2]} ({MISMATCH[1]})" in failure["msg"]
    assert [target["reason"] for target in failure["unhealthy_targets"]] == [MISMATCH[1]]
    (diagnosis,) = ecs.run("ecs_service_info", {"diagnose": True})["diagnoses"]
    assert "tasks failed to start" in diagnosis["summary"]
    for key in ("stopped_tasks", "unhealthy_targets"):
        assert diagnosis[key] == failure[key]
    assert diagnosis["events"][-1] == failure["events"][-1]


@pytest.mark.parametrize(
    "action", ["ListTasks", "DescribeTasks", "DescribeTaskDefinition", "GetLogEvents", "DescribeTargetHealth"]
)
def test_denied_evidence_is_noted_and_does_not_hide_the_failure(ecs, action):
    failing(ecs)
    ecs.aws.on(action, ecs.aws.denied)
    failure, info = ecs.fail("ecs_service", DEPLOY), ecs.run("ecs_service_info", {"diagnose": True})
    for text, (*_, warning) in (
        (failure["msg"], failure["warnings"]),
        (info["diagnoses"][0]["summary"], info["warnings"]),
    ):
        assert "tasks failed to start" in text
        assert f":{action}" in warning


def test_terminal_codes_stay_text(ecs):
    wipe = "\x1b[2J\x9b2J"
    failing(ecs)
    ecs.log = [wipe]
    ecs.at_read(2, lambda: ecs.event(ecs.service("web"), wipe))
    result = ecs.fail("ecs_service", DEPLOY | {"platform_version": wipe}, diff=True, progress=True)
    for text in (result["msg"], result["diff"]["prepared"], "\n".join(result["_gantry_progress"])):
        assert "2J" in text
        assert not {"\x1b", "\x9b"} & set(text)
