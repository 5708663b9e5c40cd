import pytest

from helm.registry import Registry
from helm.release import Release
from helm.repository import Repository
from testbed.kube import KubeProxy


@pytest.fixture
def api(cluster):
    """The API server behind a proxy that records calls."""
    with KubeProxy(cluster) as proxy:
        yield proxy


@pytest.fixture
def web(modules, cluster, api):
    """A release named web of the example chart, in a namespace of its own, and not yet installed."""
    return Release(modules, cluster, api)


@pytest.fixture
def repository():
    with Repository() as server:
        yield server


@pytest.fixture
def registry():
    with Registry() as server:
        yield server
