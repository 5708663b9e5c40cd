"""Local code and nested templates, on their way to S3."""

import io
import os
import shutil
import zipfile

import pytest

from cfn.support import TOPIC, actions, is_unchanged, nested, queue, template, uploads, writes

pytestmark = pytest.mark.usefixtures("cfn")


def function(code):
    return {"Type": "AWS::Lambda::Function", "Properties": {"Code": code}}


@pytest.fixture
def project(tmp_path):
    """A root template, a child in a folder of its own with code and a grandchild, and an idle child."""
    files = {
        "app.json": template(Child=nested("./child/child.json"), Idle=nested("idle.json")),
        "idle.json": template(News=TOPIC),
        "child/child.json": template(Fn=function("./fn"), Deep=nested("deep.json")),
        "child/deep.json": template(Data=queue(QueueName="a")),
        "child/fn/bootstrap": "#!/bin/sh\n",
        "child/fn/lib/data.txt": "one",
    }
    for name, text in files.items():
        (tmp_path / "project" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "project" / name).write_text(text)
    (tmp_path / "project/child/fn/bootstrap").chmod(0o755)
    return tmp_path / "project"


@pytest.fixture
def packaged(project, bucket):
    return {"template": project / "app.json", "template_bucket": bucket}


@pytest.mark.parametrize(("module", "options"), [("stack", {}), ("changeset", {"state": "executed"})])
def test_a_project_is_planned_without_uploads_and_deployed_once(aws, cfn, request, packaged, module, options):
    task, options = request.getfixturevalue(module), options | packaged
    previewed = task(check=True, **options)
    assert actions(previewed) == dict.fromkeys(
        ["Child", "Child/Deep", "Child/Deep/Data", "Child/Fn", "Idle", "Idle/News"], "add"
    )
    assert "Child/Deep/Data" in task.fail(deny=["add"], allow=["AWS::CloudFormation::Stack"], **options)["msg"]
    assert (uploads(aws), writes(aws)) == ([], [])

    assert task(expect_plan=previewed["plan"]["digest"], **options)["plan"] == previewed["plan"]
    assert len(uploads(aws)) == 4
    code = cfn["app-Child"].definition.resources["Fn"]["Properties"]["Code"]
    stored = aws.client("s3").get_object(Bucket=code["S3Bucket"], Key=code["S3Key"])["Body"].read()
    modes = {
        member.filename: member.external_attr >> 16 & 0o777 for member in zipfile.ZipFile(io.BytesIO(stored)).filelist
    }
    assert modes == {"bootstrap": 0o755, "lib/data.txt": 0o644}

    aws.calls.clear()
    assert is_unchanged(task(**options))
    assert (uploads(aws), writes(aws)) == ([], [])


def test_only_content_counts_and_only_what_changed_is_uploaded(aws, stack, project, packaged):
    stack(**packaged)
    (project / "child/fn/lib/data.txt").write_text("two")
    aws.calls.clear()
    previewed = stack(check=True, **packaged)
    assert actions(previewed) == {"Child": "modify", "Child/Fn": "modify"}
    assert [key.rpartition(".")[2] for key in uploads(aws)] == ["template"]

    elsewhere = shutil.copytree(project, project.with_name("another checkout"))
    os.utime(elsewhere / "child/fn/lib/data.txt", (1, 1))
    (project / "child/fn/lib/data.txt").write_text("three")
    stack.fail(expect_plan=previewed["plan"]["digest"], **packaged)
    aws.calls.clear()
    stack(expect_plan=previewed["plan"]["digest"], **packaged | {"template": elsewhere / "app.json"})
    assert [key.rpartition(".")[2] for key in uploads(aws)] == ["zip"]


def test_a_kept_set_has_all_it_needs_to_run_without_the_files(aws, changeset, project, packaged):
    planned = changeset(**packaged)
    shutil.rmtree(project)
    assert len(uploads(aws)) == 4
    executed = changeset(
        state="executed", change_set_id=planned["change_set_id"], expect_plan=planned["plan"]["digest"]
    )
    assert executed["plan"] == planned["plan"]


@pytest.mark.parametrize("code", [{"Ref": "Path"}, {"Fn::Sub": "./${AWS::Region}"}, {"Fn::If": ["Always", "./fn", ""]}])
@pytest.mark.parametrize("where", ["root", "child", "S3"])
def test_a_path_that_cannot_be_packaged_is_refused_before_any_write(aws, stack, project, packaged, code, where):
    sections = {
        "Parameters": {"Path": {"Type": "String", "Default": "./fn"}},
        "Conditions": {"Always": {"Fn::Equals": ["a", "a"]}},
    }
    body = template(sections, Api=function(code))
    (project / ("idle.json" if where == "child" else "app.json")).write_text(body)
    if where == "S3":
        aws.client("s3").put_object(Bucket=packaged["template_bucket"], Key="app", Body=body)
        packaged = {"template_url": f"https://s3.amazonaws.com/{packaged['template_bucket']}/app"}
    assert "Api is the local path ./" in stack.fail(**packaged)["msg"]
    assert (uploads(aws), writes(aws)) == ([], [])


@pytest.mark.parametrize(
    ("encryption", "demanded"),
    [("AES256", ["AES256", None]), ("aws:kms", ["aws:kms", None]), ("alias/code", ["aws:kms", "alias/code"])],
)
def test_a_bucket_may_demand_an_encryption_header(aws, stack, packaged, encryption, demanded):
    def policy(call, forward):
        sent = [call.headers.get(f"x-amz-server-side-encryption{key}") for key in ("", "-aws-kms-key-id")]
        return aws.denied(call) if call.method == "PUT" and sent != demanded else forward(call)

    aws.use(policy)
    assert "template_bucket_encryption" in stack.fail(**packaged)["msg"]
    assert stack(template_bucket_encryption=encryption, **packaged)["changed"]
