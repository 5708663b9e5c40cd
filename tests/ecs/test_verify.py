"""What a deployment needs, looked up in moto's ECR, IAM, Secrets Manager, SSM, CloudWatch Logs, EC2 and ELB."""

import json
from types import SimpleNamespace

import pytest

from ecs.harness import container, fields
from testbed.aws import REGION

SERVICE = "ecs_service"
LOOKUPS = [
    *("DescribeImages", "GetRole", "DescribeSecret", "DescribeParameters", "DescribeLogGroups"),
    *("DescribeSubnets", "DescribeSecurityGroups", "DescribeTargetGroups"),
]
CACHE_RULES = "DescribePullThroughCacheRules"


def push(ecs, tag, content):
    """Puts an image in the repository app under the tag, and returns its digest."""
    ecr = ecs.aws.client("ecr")
    if not ecr.describe_repositories()["repositories"]:
        ecr.create_repository(repositoryName="app")
    kind = "application/vnd.docker.distribution.manifest.v2+json"
    manifest = {"schemaVersion": 2, "mediaType": kind, "layers": [{"digest": f"sha256:{content * 64}", "size": 1}]}
    pushed = ecr.put_image(repositoryName="app", imageTag=tag, imageManifest=json.dumps(manifest))
    return pushed["image"]["imageId"]["imageDigest"]


def in_ecr(ecs, image):
    return f"{ecs.account}.dkr.ecr.{REGION}.amazonaws.com/{image}"


def existing(ecs):
    client = ecs.aws.client
    push(ecs, "1", "a")
    client("logs").create_log_group(logGroupName="/app")
    client("logs").create_log_group(logGroupName="/gone-but-longer")
    for name in ("/app/db", "plain"):
        client("ssm").put_parameter(Name=name, Value="marker", Type="SecureString")
    subnet = client("ec2").describe_subnets()["Subnets"][0]
    group = client("elbv2").create_target_group(Name="web", Protocol="HTTP", Port=80, VpcId=subnet["VpcId"])
    return SimpleNamespace(
        image=in_ecr(ecs, "app:1"),
        role=client("iam").create_role(RoleName="run", Path="/team/", AssumeRolePolicyDocument="{}")["Role"]["Arn"],
        secret=client("secretsmanager").create_secret(Name="db", SecretString="marker")["ARN"],
        parameter=f"arn:aws:ssm:{REGION}:{ecs.account}:parameter/app/db",
        log_group="/app",
        subnet=subnet["SubnetId"],
        security_group=client("ec2").describe_security_groups()["SecurityGroups"][0]["GroupId"],
        target_group=group["TargetGroups"][0]["TargetGroupArn"],
    )


def missing(ecs):
    return SimpleNamespace(
        image=in_ecr(ecs, "app:404"),
        role="gone",
        secret=f"arn:aws:secretsmanager:{REGION}:{ecs.account}:secret:gone-AbCdEf",
        parameter="/app/gone",
        log_group="/gone",
        subnet="subnet-0404",
        security_group="sg-0404",
        target_group=f"arn:aws:elasticloadbalancing:{REGION}:{ecs.account}:targetgroup/gone/0404",
    )


def needing(ecs, needs):
    """Returns the arguments of a service that refers to all the needs."""
    plain = f"arn:aws:ssm:{REGION}:{ecs.account}:parameter/plain"
    foreign = "arn:aws:ssm:eu-west-1:999999999999:parameter/shared"
    sources = [f"{needs.secret}:password::", needs.parameter, plain, foreign]
    web = container(
        needs.image,
        secrets=[{"name": f"S{number}", "valueFrom": source} for number, source in enumerate(sources)],
        logConfiguration={"logDriver": "awslogs", "options": {"awslogs-group": needs.log_group}},
    )
    return {
        "task_definition": {"containers": [web], "network_mode": "awsvpc", "execution_role_arn": needs.role},
        "network_configuration": {"subnets": [needs.subnet], "security_groups": [needs.security_group]},
        "load_balancers": [{"target_group_arn": needs.target_group, "container_name": "web", "container_port": 80}],
    }


def test_what_exists_is_no_warning_no_value_is_read_and_a_converged_task_looks_nothing_up(ecs):
    args = needing(ecs, existing(ecs))
    assert "warnings" not in ecs.run(SERVICE, args, check=True)
    assert {*LOOKUPS, CACHE_RULES} == set(ecs.aws.actions) - {"DescribeServices", "DescribeTaskDefinition"}
    ecs.run(SERVICE, args)
    assert not ecs.run(SERVICE, args, check=True)["changed"]
    assert sorted(ecs.aws.actions) == ["DescribeServices", "DescribeTaskDefinition"]


def test_each_thing_that_is_missing_is_a_warning(ecs):
    existing(ecs)
    needs = missing(ecs)
    warnings = ecs.run(SERVICE, needing(ecs, needs), check=True)["warnings"]
    assert sorted(warning.partition(" does not exist")[0].split()[-1] for warning in warnings) == sorted(
        vars(needs).values()
    )


def test_what_an_earlier_task_creates_is_not_missing(ecs, ansible):
    def logging_to(group):
        options = {"awslogs-group": group, "awslogs-region": REGION}
        return container(name=group, logConfiguration={"logDriver": "awslogs", "options": options})

    resources = {
        "Logs": {"Type": "AWS::Logs::LogGroup", "Properties": {"LogGroupName": "by-stack"}},
        "Role": {"Type": "AWS::IAM::Role", "Properties": {"RoleName": "only-a-role"}},
    }
    containers = [logging_to(group) for group in ("by-stack", "by-command", "only-a-role")]
    definition = {"family": "web", "containers": containers, "task_role_arn": "only-a-role"}
    stack = {"stack_name": "base", "template_body": json.dumps({"Resources": resources})}
    ansible.env |= ecs.aws.env
    ansible.plan(
        [
            {"gantry.deploy.cfn_stack": stack | {"capabilities": ["CAPABILITY_NAMED_IAM"]}},
            {"ansible.builtin.command": "aws logs create-log-group --log-group-name by-command"},
            {"gantry.deploy.ecs_service": {"name": "web", "state": "present", "task_definition": definition}},
        ]
    )
    dangers = json.loads((ansible.folder / "plan.json").read_text())["dangers"]
    (warning,) = (danger["detail"] for danger in dangers if danger["reason"] == "gave a warning")
    assert warning.startswith("Log group only-a-role does not exist")


def test_a_one_off_task_and_a_change_of_count_are_checked_too(ecs):
    ecs.call("RegisterTaskDefinition", family="web", containerDefinitions=[container()], taskRoleArn="gone")
    ecs.steady(taskDefinition="web:3")
    for module, args in (("ecs_task", {"task_definition": "web"}), (SERVICE, {"desired_count": 3})):
        (warning,) = ecs.run(module, args, check=True)["warnings"]
        assert "role/gone does not exist" in warning


def test_tasks_in_the_awsvpc_mode_need_a_network(ecs):
    args = {"task_definition": {"containers": [container()], "network_mode": "awsvpc"}}
    assert "without a network_configuration" in ecs.run(SERVICE, args, check=True)["warnings"][0]


def test_what_may_not_be_read_is_noted_once_and_fails_nothing(ecs):
    args = needing(ecs, missing(ecs))
    for action in LOOKUPS:
        ecs.aws.on(action, ecs.aws.denied)
    warnings = ecs.run(SERVICE, args, check=True)["warnings"]
    assert sorted(warning.rpartition(":")[2].rstrip(".") for warning in warnings) == sorted(LOOKUPS)
    ecs.converge(SERVICE, args)


def test_a_live_load_balancer_and_an_override_must_fit_too(ecs):
    ecs.steady(loadBalancers=[{"targetGroupArn": "arn:tg", "containerName": "web", "containerPort": 80}])
    renamed = {"containers": [container(name="app")]}
    assert 'no container "web", only app' in ecs.fail(SERVICE, {"task_definition": renamed, "tags": {"a": "b"}})["msg"]
    assert ecs.writes == []
    overrides = {"container_overrides": [{"name": "wbe", "command": ["true"]}]}
    assert 'no container "wbe"' in ecs.fail("ecs_task", {"overrides": overrides}, check=True)["msg"]


def deploying(ecs, form):
    ecs.call("RegisterTaskDefinition", family="web", containerDefinitions=[container(in_ecr(ecs, "app"))])
    ecs.steady(taskDefinition="web:3" if form == "forced" else "web:1")
    return {
        "images": [ecs.task(SERVICE, images={"web": in_ecr(ecs, "app:latest")})],
        "revision": [ecs.task(SERVICE, task_definition="web:3")],
        "forced": [ecs.task(SERVICE, force_new_deployment=True)],
        "task": [ecs.task("ecs_task", task_definition="web:3")],
    }[form]


@pytest.mark.parametrize("form", ["images", "revision", "forced", "task"])
def test_an_approval_is_for_the_image_that_the_tag_stood_for(ecs, form):
    reviewed, tasks = push(ecs, "latest", "a"), deploying(ecs, form)
    plan = ecs.pipeline.plan(tasks)
    assert fields(plan.results[0])["imageDigests[web]"] == (None, reviewed)
    moved = push(ecs, "latest", "b")
    assert f'would become "{moved}"' in ecs.pipeline.refusal(plan, tasks)
    push(ecs, "latest", "a")
    assert ecs.pipeline.apply(plan, tasks)[0]["changed"]


def test_an_image_that_is_pushed_after_the_plan_is_deployed(ecs):
    tasks = deploying(ecs, "images")
    plan = ecs.pipeline.plan(tasks)
    assert fields(plan.results[0])["imageDigests[web]"] == (None, "(known after apply)")
    push(ecs, "latest", "a")
    ecs.pipeline.apply(plan, tasks)


def test_an_apply_that_may_not_ask_ecr_goes_on_and_one_that_gets_no_answer_does_not(ecs):
    push(ecs, "latest", "a")
    tasks = [
        (module, args | {"aws_config": {"retries": {"max_attempts": 0}}}) for module, args in deploying(ecs, "images")
    ]
    plan = ecs.pipeline.plan(tasks)
    remove = ecs.aws.on("DescribeImages", ecs.aws.broken)
    assert "imageDigests[web]" in ecs.pipeline.refusal(plan, tasks)
    remove()
    ecs.aws.on("DescribeImages", ecs.aws.denied)
    assert "ecr:DescribeImages" in ecs.pipeline.apply(plan, tasks)[0]["warnings"][0]


def test_a_tag_that_ecs_does_not_resolve_once_is_listed_as_not_verified(ecs):
    digest = push(ecs, "1", "a")

    def warnings(image, **more):
        definition = {"containers": [container(in_ecr(ecs, image), **more)]}
        return ecs.run(SERVICE, {"task_definition": definition}, check=True).get("warnings", [])

    (warning,) = warnings("app:1", versionConsistency="disabled")
    assert "container web is not verified, since with version_consistency disabled" in warning
    assert warnings(f"app@{digest}", versionConsistency="disabled") == warnings("app:1") == []

    ecs.cached_prefixes = ["hub"]
    (warning,) = warnings("hub/library/nginx:1")
    assert "not verified, since a pull through cache" in warning
    assert warnings(f"hub/library/nginx@{digest}") == warnings("app:1") == []
    assert "does not exist" in warnings("hubris:1")[0]

    ecs.cached_prefixes = ["ROOT"]
    assert "not verified, since a pull through cache" in warnings("app:1")[0]
    ecs.aws.on(CACHE_RULES, ecs.aws.denied)
    assert "does not exist" not in " ".join(said := warnings("hub/library/nginx:1"))
    assert f"IAM does not allow ecr:{CACHE_RULES}" in said[0]


def test_a_plan_for_an_image_that_the_cache_has_yet_to_pull_applies(ecs):
    ecs.cached_prefixes = ["hub"]
    tasks = [ecs.task(SERVICE, task_definition={"containers": [container(in_ecr(ecs, "hub/nginx:1"))]})]
    (result,) = ecs.pipeline.apply(ecs.pipeline.plan(tasks), tasks)
    assert (result["changed"], result.get("warnings")) == (True, None)
