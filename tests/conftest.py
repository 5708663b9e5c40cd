from collections import Counter
from pathlib import Path

import pytest

pytest.register_assert_rewrite("testbed")

from testbed import ansibles, machine, playbooks  # noqa: E402
from testbed.aws import Aws, moto  # noqa: E402
from testbed.faults import Sweep, UndoSweep  # noqa: E402
from testbed.kube import api_server  # noqa: E402
from testbed.modules import Modules  # noqa: E402
from testbed.pipeline import Pipeline  # noqa: E402
from testbed.sshd import sshd  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--tarball", type=Path, help="the collection to install; without it, the working tree is used")
    parser.addoption("--all-faults", action="store_true", help="run the whole fault sweep, not a sample")
    parser.addoption("--ansible", help="run just the tests that use Ansible, on oldest, main, newest or a path")


def pytest_generate_tests(metafunc):
    if marker := metafunc.definition.get_closest_marker("ansible"):
        chosen = metafunc.config.getoption("--ansible")
        *others, last = [chosen] if chosen else marker.args
        repeats = [pytest.param(name, marks=pytest.mark.slow) for name in others]
        metafunc.parametrize("which_ansible", [*repeats, last], indirect=True)


def pytest_collection_modifyitems(config, items):
    if config.getoption("--ansible"):
        items[:] = [item for item in items if "which_ansible" in item.fixturenames]


def pytest_terminal_summary(terminalreporter):
    reports = terminalreporter.stats.get("passed", [])
    if runs := sum(value for report in reports for name, value in report.user_properties if name == "faults"):
        terminalreporter.write_line(f"faults injected: {runs}")
    used = Counter(value for report in reports for name, value in report.user_properties if name == "ansible")
    for version, tests in sorted(used.items()):
        terminalreporter.write_line(f"passed on ansible-core {version}: {tests}")


@pytest.fixture(scope="session")
def moto_port(tmp_path_factory):
    with moto(tmp_path_factory.mktemp("moto")) as port:
        yield port


@pytest.fixture
def aws(moto_port):
    """An empty AWS account behind a scriptable proxy."""
    with Aws(moto_port) as proxy:
        yield proxy


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with api_server(tmp_path_factory.mktemp("cluster")) as running:
        yield running


@pytest.fixture(scope="module")
def full_cluster(tmp_path_factory):
    """A cluster with its controllers and a stand-in node, in which every webhook is down."""
    with api_server(tmp_path_factory.mktemp("full"), controllers=True) as running:
        yield running


@pytest.fixture(scope="session")
def ssh_target(tmp_path_factory):
    with sshd(tmp_path_factory.mktemp("sshd")) as target:
        yield target


@pytest.fixture
def modules(tmp_path):
    return Modules(tmp_path)


@pytest.fixture(scope="session")
def collections(request, tmp_path_factory):
    folder, tarball = tmp_path_factory.mktemp("collections"), request.config.getoption("--tarball")
    return playbooks.install(tarball.resolve(), folder) if tarball else playbooks.stage(folder)


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    """One cache of binaries for the tests that are not about it."""
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def which_ansible(request, record_property):
    """The Ansible that --ansible or the test's marker names, or else the newest that this machine has."""
    which = request.config.getoption("--ansible") or getattr(request, "param", None) or ansibles.default()
    if reason := ansibles.why_unavailable(which):
        machine.lacks(reason)
    record_property("ansible", ansibles.version(which))
    return which


@pytest.fixture
def ansible(which_ansible, tmp_path, collections, shared_cache):
    with playbooks.Ansible(tmp_path, collections, which_ansible) as runner:
        runner.env["GANTRY_CACHE_DIR"] = str(shared_cache)
        yield runner


def _sweep_by(kind, request, modules, record_property):
    run = kind(modules, request.node.nodeid, everything=request.config.getoption("--all-faults"))
    return lambda arrange: record_property("faults", run(arrange))


@pytest.fixture
def sweep(request, modules, record_property):
    """Runs the fault sweep for one operation. Mark the test with `faults`."""
    return _sweep_by(Sweep, request, modules, record_property)


@pytest.fixture
def undo_sweep(request, modules, record_property):
    """Runs it for the undo of one."""
    return _sweep_by(UndoSweep, request, modules, record_property)


@pytest.fixture
def pipeline(modules):
    return Pipeline(modules)


@pytest.fixture
def go_back(pipeline):
    """Plans and applies the tasks, calls `between`, and undoes them. Returns the plan and how the undo went."""

    def run(*tasks, between=lambda: None):
        plan = pipeline.plan(tasks)
        pipeline.apply(plan, tasks)
        between()
        return plan, pipeline.undo(plan, tasks)

    return run
