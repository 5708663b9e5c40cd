"""Options that are known only after apply."""

import pytest

from ecs.harness import container
from ecs.test_verify import existing, in_ecr, needing
from testbed.tasks import command, facts

UNKNOWN = "(known after apply: x)"


def later(value, label):
    return f"{{{{ '{value}' | gantry.deploy.known_after_apply('{label}') }}}}"


@pytest.mark.parametrize(
    ("module", "option"),
    [
        *(("ecs_service", name) for name in ("state", "desired_count", "force_new_deployment", "load_balancers")),
        *(("ecs_service", name) for name in ("images", "tags", "region", "expect_plan")),
        ("ecs_taskdefinition", "containers"),
        ("ecs_task", "overrides"),
    ],
)
def test_what_no_plan_can_do_without_is_named(ecs, module, option):
    message = ecs.fail(module, {option: UNKNOWN}, check=True)["msg"]
    assert f"holds {UNKNOWN}, which is known only after apply" in message.partition(f"option {option}")[2]


def test_a_key_must_be_known_but_in_a_real_run_it_is_only_text(ecs):
    args = {"containers": [container(dockerLabels={UNKNOWN: "a"})]}
    assert "option containers, in a key: holds" in ecs.fail("ecs_taskdefinition", args, check=True)["msg"]
    assert ecs.run("ecs_taskdefinition", args)["changed"]


@pytest.mark.parametrize("unknown", ["tag", "repository"])
@pytest.mark.slow
def test_what_tasks_need_may_be_unknown(ansible, ecs, unknown):
    ansible.env |= ecs.aws.env
    needs = existing(ecs)
    known = needing(ecs, needs)
    for name in ("role", "secret", "target_group", "log_group", "subnet"):
        setattr(needs, name, later(getattr(needs, name), name))
    repository = in_ecr(ecs, "app")
    needs.image = f"{repository}:{later(1, 'tag')}" if unknown == "tag" else f"{later(repository, 'repository')}:1"
    tasks = [
        {"gantry.deploy.ecs_service": {"name": "web", "state": "present", **needing(ecs, needs)}},
        {"gantry.deploy.ecs_service": {"name": "web", "state": "present", "images": {"web": later("web:9", "image")}}},
    ]
    assert "WARNING" not in ansible.plan(tasks).output
    assert [result["changed"] for result in ansible.apply(tasks).results] == [True, True]
    assert ecs.running()[0] == "web:9"
    assert not ecs.run("ecs_service", known | {"images": {"web": "web:9"}})["changed"]


def test_what_is_read_under_an_unknown_name_is_unknown(ecs):
    tasks = [
        ecs.task("ecs_service_info", cluster=UNKNOWN),
        ecs.task("ecs_service_info", service=[UNKNOWN], details=True),
        ecs.task("ecs_taskdefinition_info", task_definition=UNKNOWN),
        ecs.task("ecs_service_info", service=["gone"], details=True),
    ]
    assert [result.get("gantry_unknown") for result in ecs.pipeline.plan(tasks).results] == [True, True, True, None]


@pytest.mark.slow
def test_two_subnets_of_a_new_stack_and_a_tag_from_a_command(ansible, ecs):
    ansible.env |= ecs.aws.env
    made = {"Net": {"Type": "AWS::EC2::VPC", "Properties": {"CidrBlock": "10.0.0.0/16"}}}
    for number, name in enumerate("AB"):
        made[name] = {
            "Type": "AWS::EC2::Subnet",
            "Properties": {"VpcId": {"Ref": "Net"}, "CidrBlock": f"10.0.{number}.0/24"},
        }
    template = {"Resources": made, "Outputs": {"Subnets": {"Value": {"Fn::Join": [",", [{"Ref": "A"}, {"Ref": "B"}]]}}}}
    service = {
        "name": "web",
        "state": "present",
        "task_definition": {"family": "web", "network_mode": "awsvpc", "containers": [container("web:{{ tag }}")]},
        "network_configuration": {"subnets": "{{ net.stack_outputs.Subnets.split(',') }}"},
    }
    tasks = [
        command("Read the commit", "echo 1a2b3c", register="commit", changed_when=False),
        facts(tag="{{ commit.stdout | trim }}"),
        {"gantry.deploy.cfn_stack": {"stack_name": "net", "template_body": template}, "register": "net"},
        {"gantry.deploy.ecs_service": service},
    ]
    ansible.plan(tasks)
    assert "net.stack_outputs.Subnets.split as a list)" in (ansible.folder / "plan.md").read_text()
    subnets = ansible.apply(tasks).results[2]["stack_outputs"]["Subnets"].split(",")
    assert len(subnets) == 2
    assert ecs.running()[0] == "web:1a2b3c"
    assert sorted(ecs.service("web")["networkConfiguration"]["awsvpcConfiguration"]["subnets"]) == sorted(subnets)
    assert not any(result["changed"] for result in ansible.apply(tasks).results)


@pytest.mark.slow
@pytest.mark.ansible("main")
def test_what_the_peers_would_create_is_used_in_the_same_round(ansible, ecs):
    ansible.env |= ecs.aws.env
    ansible.add_peers()
    needs = existing(ecs)
    vpc = ecs.aws.client("ec2").describe_subnets()["Subnets"][0]["VpcId"]
    needs.role, needs.secret = "{{ role.iam_role.arn }}", "{{ stored.secret.arn }}"
    needs.target_group = "{{ group.target_group_arn }}"
    service = needing(ecs, needs)
    service["task_definition"]["containers"][0]["environment"] = [
        {"name": "FROM", "value": "{{ repo.repository.repositoryUri }}"}
    ]
    group = {"name": "new", "protocol": "http", "port": 80, "vpc_id": vpc, "target_type": "ip", "state": "present"}
    tasks = [
        {
            "amazon.aws.iam_role": {"name": "new", "assume_role_policy_document": "{}", "wait": False},
            "register": "role",
        },
        {"community.aws.ecs_ecr": {"name": "new"}, "register": "repo"},
        {"community.aws.secretsmanager_secret": {"name": "new", "secret": "MARK-secret"}, "register": "stored"},
        {"community.aws.elb_target_group": group, "register": "group"},
        {"gantry.deploy.ecs_service": {"name": "web", "state": "present", **service}},
    ]
    ansible.plan(tasks)
    assert ansible.apply(tasks).results[-1]["changed"]
    assert ecs.definition(ecs.service("web")["taskDefinition"])["executionRoleArn"].endswith(":role/new")
