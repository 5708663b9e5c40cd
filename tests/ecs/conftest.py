import pytest

from ecs.harness import Harness


@pytest.fixture
def ecs(aws, modules):
    """Scripted ECS with a cluster named default and the revisions web:1 and web:2."""
    return Harness(aws, modules)
