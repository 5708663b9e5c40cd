"""The playbooks and commands of the guides give the output that the guides show."""

import pytest

from testbed.kube import api_server
from testbed.manual import Shell, shows


@pytest.fixture
def reader(ansible, tmp_path):
    """Has a cluster of its own, since the guides name their namespace."""
    with api_server(tmp_path / "cluster") as cluster:
        ansible.add_peers()
        ansible.env["KUBECONFIG"] = str(cluster.kubeconfig)
        yield Shell(ansible)


@pytest.mark.ansible("newest")
def test_a_release_is_planned_refused_applied_and_undone(reader):
    assert reader.follow("review.md")
    assert reader.follow("undo.md")


@pytest.mark.ansible("newest")
def test_secrets_are_masked_and_a_write_is_stopped(reader):
    assert reader.run("kubectl create namespace shop").returncode == 0
    assert reader.follow("security.md")


@pytest.mark.parametrize(
    ("sample", "is_shown"),
    [
        ("one two\nthree at 127.0.0.1:1\n", True),
        ("one\n...\n", True),
        ("one\n", False),
        ("...\nthree\n...\ntwo\n...\n", False),
        ("one two three at 127.0.0.2:80\n", False),
    ],
)
def test_a_sample_may_differ_only_in_its_line_breaks_and_what_varies(sample, is_shown):
    assert shows(sample, "one\ntwo three at 127.0.0.1:80\n") == is_shown
