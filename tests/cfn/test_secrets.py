"""NoEcho values reach no output."""

import base64
import json

import pytest

from cfn.support import fields, is_unchanged, nested, queue, template

OLD, NEW = "marker-old-5f1c9a", "marker-new-77b2e0"
BODY = template(
    {"Parameters": {"Password": {"Type": "String", "NoEcho": True}}},
    Jobs=queue(Login={"Fn::Sub": "admin:${Password}"}, Colour="red"),
)
LOUD = {"diff": True, "progress": True}


def password(value):
    return {"template_parameters": {"Password": value}}


def assert_silent(*outputs):
    text = json.dumps(outputs, default=str)
    for secret in (OLD, NEW):
        assert secret not in text
        assert base64.b64encode(secret.encode()).decode() not in text


@pytest.mark.parametrize("detail", ["contexts", "values", "nothing"])
@pytest.mark.parametrize("has_templates", [True, False])
def test_neither_the_old_nor_the_new_value_is_in_a_plan(aws, cfn, modules, stack, changeset, detail, has_templates):
    created = stack(BODY, **password(OLD), **LOUD)
    cfn.detail = detail
    if not has_templates:
        aws.on("GetTemplate", aws.denied)
    previewed = stack(BODY, check=True, **password(NEW), **LOUD)
    planned = changeset(BODY, **password(NEW), **LOUD)
    by_id = {"change_set_id": planned["change_set_id"]}
    inspected = modules.run("cfn_changeset_info", aws.options | by_id, diff=True)
    marks = [change_set.summarize() for change_set in cfn.sets]
    executed = changeset(state="executed", expect_plan=previewed["plan"]["digest"], **by_id, **LOUD)
    assert_silent(created, previewed, planned, inspected, executed, marks)
    assert cfn["app"].definition.parameters == {"Password": NEW}
    if detail != "nothing":
        assert fields(executed, "Jobs") == {"Properties.Login": ("********", "********")}


@pytest.mark.parametrize("has_templates", [True, False])
def test_a_secret_stays_one_in_a_nested_stack_that_does_not_say_so(aws, cfn, stack, has_templates):
    cfn.urls["https://child"] = BODY.replace('"NoEcho": true', '"NoEcho": false')
    root = json.loads(BODY) | {"Resources": {"Child": nested("https://child", Password={"Ref": "Password"})}}
    stack(root, **password(OLD))
    if not has_templates:
        aws.on("GetTemplate", aws.denied)
    result = stack(root, check=True, **password(NEW), **LOUD)
    assert fields(result, "Child/Jobs") == {"Properties.Login": ("********", "********")}
    assert_silent(result)


def test_a_new_value_alone_is_a_change_with_its_own_digest(cfn, stack):
    stack(BODY, **password(OLD))
    assert is_unchanged(stack(BODY, **password(OLD)))
    assert is_unchanged(stack(BODY, **password({"use_previous_value": True})))
    digest = stack(BODY, check=True, **password(NEW))["plan"]["digest"]
    stack.fail(BODY, expect_plan=digest, **password("something else"))
    result = stack(BODY, **password(NEW))
    assert (result["changed"], result["plan"]["digest"]) == (True, digest)


@pytest.mark.parametrize("is_readable", [True, False])
def test_a_failure_that_quotes_the_value_is_masked(cfn, stack, is_readable):
    cfn.urls["ssm-doc://app"], cfn.failures["Jobs"] = BODY, f"'{NEW}' is too weak"
    source = {"template_body": BODY} if is_readable else {"template_url": "ssm-doc://app"}
    result = stack.fail(**source, **password(NEW), **LOUD)
    assert "'********' is too weak" in result["msg"]
    assert_silent(result)


def test_a_default_is_masked(aws, cfn, modules, stack):
    body = BODY.replace('"NoEcho"', f'"Default": "{OLD}", "NoEcho"')
    assert_silent(stack(body, **LOUD), modules.run("cfn_template_info", aws.options | {"template_body": body}))


@pytest.mark.parametrize("host", ["shop-postgres.db.example.com", {"Fn::GetAtt": ["Db", "shop-postgres.example.com"]}])
def test_a_common_word_is_masked_only_in_what_is_made_from_it(cfn, stack, host):
    outputs = {"Host": host, "Engine": "postgres", "Url": {"Fn::Sub": "sql://${User}@db"}}
    body = template(
        {"Parameters": {"User": {"Type": "String", "NoEcho": True}}}
        | {"Outputs": {key: {"Value": value} for key, value in outputs.items()}},
        Db={"Type": "AWS::RDS::DBInstance", "Properties": {"MasterUsername": {"Ref": "User"}, "Engine": "postgres"}},
    )
    created = stack(body, template_parameters={"User": "postgres"})
    assert fields(created, "Db") == {
        "Properties.Engine": (None, "postgres"),
        "Properties.MasterUsername": (None, "********"),
    }
    for result in (created, stack(body, template_parameters={"User": "postgres"})):
        assert result["stack_outputs"] == cfn["app"].definition.outputs | {"Url": "sql://********(withheld)@db"}
    cfn.failures["Db"] = "The user postgres is reserved"
    failed = stack.fail(body.replace("Engine", "Motor"), template_parameters={"User": "postgres"}, progress=True)
    assert "user postgres" not in json.dumps(failed)


WITH_DSN = json.dumps(json.loads(BODY) | {"Outputs": {"Dsn": {"Value": {"Fn::Sub": "sql://shop:${Password}@db"}}}})


def test_an_output_does_not_show_the_old_value_while_a_new_one_is_on_its_way(cfn, stack, changeset):
    created = stack(WITH_DSN, **password(OLD))
    assert created["stack_outputs"] == {"Dsn": "sql://shop:********(withheld)@db"}
    assert created["warnings"][0].endswith("use the lookup gantry.deploy.cfn_output: Dsn.")
    previewed, kept = stack(WITH_DSN, check=True, **password(NEW)), changeset(WITH_DSN, **password(NEW))
    assert_silent(previewed, kept, stack.fail(WITH_DSN, deny=["modify"], **password(NEW)))


def test_an_output_made_from_a_secret_passes_on_by_the_lookup_and_never_as_a_mask(ansible, aws, cfn):
    def tasks(dsn):
        db = {"stack_name": "db", "template_body": WITH_DSN, **password(OLD)}
        app = {"stack_name": "app", "template_body": template(Jobs=queue()), "tags": {"note": dsn}}
        return [{"gantry.deploy.cfn_stack": db, "register": "db"}, {"gantry.deploy.cfn_stack": app}]

    ansible.env |= aws.env
    assert "in the place of a secret" in ansible.plan(tasks("{{ db.stack_outputs.Dsn }}"), ok=False).results[1]["msg"]
    looked_up = tasks("{{ lookup('gantry.deploy.cfn_output', 'db.Dsn') | replace('sql://shop:', '') }}")
    ansible.plan(looked_up)
    assert OLD not in ansible.apply(looked_up, "--diff").output
    assert cfn["app"].definition.tags == {"note": f"{OLD}@db"}

    # A run that does not know the value still learns that the output is secret.
    assert OLD not in ansible.plan(tasks("dsn {{ lookup('gantry.deploy.cfn_output', 'db.Dsn') }}")[1:]).output
    assert OLD not in (ansible.folder / "plan.json").read_text()
