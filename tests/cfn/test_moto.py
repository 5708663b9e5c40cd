"""Happy paths on bare moto, where people try the modules first."""

from cfn.support import QUEUE, TOPIC, actions, fields, is_unchanged, nested, queue, template


def timeout_of(aws):
    sqs = aws.client("sqs")
    (url,) = sqs.list_queues()["QueueUrls"]
    return sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["All"])["Attributes"]["VisibilityTimeout"]


def test_a_stack_is_created_updated_and_deleted(aws, stack):
    assert actions(stack(QUEUE, check=True)) == {"Jobs": "add"}
    created = stack(QUEUE)
    assert (created["changed"], created["output"]) == (True, "Stack CREATE complete")
    assert created["stack_outputs"] == {"Timeout": "30"}
    assert is_unchanged(stack(QUEUE))
    assert is_unchanged(stack(QUEUE, check=True))

    for seconds in (60, 90):
        updated = stack(QUEUE, template_parameters={"Timeout": seconds})
        assert fields(updated, "Jobs")["Properties.VisibilityTimeout"] == (seconds - 30, seconds)
        assert updated["output"] == "Stack UPDATE complete"
    assert is_unchanged(stack(QUEUE, template_parameters={"Timeout": 90}))

    assert stack(state="absent")["output"] == "Stack Deleted"
    assert stack(state="absent")["output"] == "Stack not found."
    assert "QueueUrls" not in aws.client("sqs").list_queues()


def test_a_plan_is_kept_reused_and_executed(aws, changeset):
    planned = changeset(QUEUE)
    assert (planned["changed"], actions(planned)) == (True, {"Jobs": "add"})
    again = changeset(QUEUE)
    assert (again["changed"], again["change_set_id"]) == (False, planned["change_set_id"])

    assert changeset(state="executed", change_set_id=planned["change_set_id"])["changed"]
    assert timeout_of(aws) == "30"
    assert is_unchanged(changeset(state="executed", change_set_id=planned["change_set_id"]))
    assert is_unchanged(changeset(QUEUE))
    assert is_unchanged(changeset(QUEUE, state="executed"))


def test_an_update_is_planned_and_executed_in_one_task(changeset):
    changeset(template(Jobs=queue(QueueName="jobs", DelaySeconds=1)), state="executed")
    for delay in (2, 3):
        body = template(Jobs=queue(QueueName="jobs", DelaySeconds=delay), News=TOPIC)
        updated = changeset(body, state="executed")
        assert fields(updated, "Jobs") == {"Properties.DelaySeconds": (delay - 1, delay)}
        assert is_unchanged(changeset(body, state="executed"))


def test_a_deleted_set_takes_its_empty_stack_along(aws, changeset):
    changeset(QUEUE, changeset_name="first")
    assert changeset(changeset_name="first", state="absent")["changed"]
    assert aws.client("cloudformation").describe_stacks()["Stacks"] == []
    assert not changeset(changeset_name="first", state="absent")["changed"]


def test_a_large_template_goes_through_a_bucket(aws, stack):
    aws.client("s3").create_bucket(Bucket="templates")
    body = QUEUE + "# padding\n" * 6000
    assert stack(body, template_bucket="templates")["changed"]
    assert timeout_of(aws) == "30"


def test_a_template_is_validated(aws, modules):
    result = modules.run("cfn_template_info", aws.options | {"template_body": QUEUE})
    assert [parameter["parameter_key"] for parameter in result["parameters"]] == ["Name", "Timeout"]


def test_the_info_modules_describe_what_was_deployed(aws, modules, stack, changeset):
    stack(QUEUE)
    changeset(QUEUE + "# v2\n", template_parameters={"Timeout": 5}, changeset_name="next")
    facts = modules.run("cfn_stack_info", aws.options | {"all_facts": True})["cloudformation"]["app"]
    assert facts["stack_resources"]["Jobs"].endswith("app-jobs")
    assert facts["stack_template"] == QUEUE
    listed = modules.run("cfn_changeset_info", aws.options | {"stack_name": "app"})
    assert [summary["change_set_name"] for summary in listed["change_sets"]] == ["next"]


def test_a_nested_template_is_packaged(aws, stack, bucket, tmp_path):
    (tmp_path / "child.yml").write_text(QUEUE)
    options = {"template_body": template(Child=nested("./child.yml", Name="inner")), "template_bucket": bucket}
    assert actions(stack(**options)) == {"Child": "add", "Child/Jobs": "add"}
    assert timeout_of(aws) == "30"
    assert is_unchanged(stack(**options))
