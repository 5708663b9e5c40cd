import pytest

from helm.registry import Registry
from helm.release import Release
from helm.repository import Repository
from testbed.kube import KubeProxy, api_server


@pytest.fixture
def api(cluster):
    """The API server behind a proxy that records calls."""
    with KubeProxy(cluster) as proxy:
        yield proxy


@pytest.fixture
def web(modules, cluster, api):
    """A release named web of the example chart, in a namespace of its own, and not yet installed."""
    return Release(modules, cluster, api)


@pytest.fixture(scope="module")
def full_cluster(tmp_path_factory):
    """A cluster with its controllers, in which every webhook is down."""
    with api_server(tmp_path_factory.mktemp("full"), controllers=True) as running:
        yield running


@pytest.fixture
def repository():
    with Repository() as server:
        yield server


@pytest.fixture
def registry():
    with Registry() as server:
        yield server
