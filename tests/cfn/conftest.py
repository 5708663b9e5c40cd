import pytest

from cfn.scripted import ScriptedCloudFormation
from cfn.support import Tasks


@pytest.fixture
def cfn(aws):
    return ScriptedCloudFormation(aws)


@pytest.fixture
def stack(modules, aws):
    """Runs cfn_stack on the stack "app"."""
    return Tasks(modules, aws, "cfn_stack")


@pytest.fixture
def changeset(modules, aws):
    """Runs cfn_changeset on the stack "app"."""
    return Tasks(modules, aws, "cfn_changeset")


@pytest.fixture
def bucket(aws):
    """The name of an empty bucket."""
    name = f"artifacts-{aws.account}"
    aws.client("s3").create_bucket(Bucket=name)
    return name
