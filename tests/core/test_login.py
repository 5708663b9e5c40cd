"""Tasks work through a login shell, and on a target whose login prints a banner."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from testbed import machine
from testbed.processes import wait_for
from testbed.sshd import sshd

# Lines that look like a result and like progress, and no line break at the end.
BANNER = '{"failed": true, "msg": "the banner"}\n12:00 is when we reboot\n[notice] Welcome'
AWKWARD = "it's $HOME `id` 100%\\n!"

on_both_versions = pytest.mark.ansible("oldest", "newest")


@pytest.fixture(scope="module")
def chatty_target(tmp_path_factory):
    with sshd(tmp_path_factory.mktemp("chatty"), banner=BANNER) as target:
        yield target


def may_sudo():
    return shutil.which("sudo") and subprocess.run(["sudo", "-n", "true"], capture_output=True).returncode == 0


@on_both_versions
def test_a_real_sudo_with_a_login_shell(probed, ssh_target, chatty_target):
    if not may_sudo():
        machine.lacks("this needs sudo without a password, which `make test` can install only as root and with apt")
    probed.env["ANSIBLE_BECOME_ALLOW_SAME_USER"] = "true"
    probed.hosts = {
        "local": {"ansible_connection": "local", "ansible_pipelining": True},
        "piped": ssh_target.variables | {"ansible_pipelining": True},
        "uploaded": ssh_target.variables | {"ansible_pipelining": False},
        "chatty": chatty_target.variables | {"ansible_pipelining": True},
    }
    caches = {host: probed.folder / "caches" / f"{host} {AWKWARD}" for host in probed.hosts}
    for host, cache in caches.items():
        probed.hosts[host]["gantry_cache_dir"] = str(cache)
    tasks = [{"name": name, "gantry.deploy.ecs_service": {"str": AWKWARD}} for name in ("cold", "warm")]
    try:
        run = probed.play(tasks, become=True, become_flags="-i", environment={"PROBE": AWKWARD})
    finally:
        subprocess.run(["sudo", "-n", "rm", "-rf", probed.folder / "caches"], check=True)

    assert len(run.results) == 2 * len(caches)
    for result in run.results:
        assert (result["uid"], result["str"], result["environment"]) == (0, AWKWARD, AWKWARD)
        assert Path(result["program"]).parent == caches[result["_host"]] / "gantry-0"
        assert result["folder"] == os.path.expanduser("~root"), "only a login shell moves there"


@on_both_versions
def test_a_banner_is_neither_result_nor_progress(probed, chatty_target):
    probed.hosts = {"far": chatty_target.variables}
    task = {"gantry.deploy.ecs_service": {"do": "wait", "until": str(probed.folder / "go")}}
    log = probed.folder / "stderr"
    with log.open("w") as stderr:
        process = probed.start("ansible-playbook", probed.write_play([task]), stderr=stderr)
    try:
        wait_for(lambda: "waiting" in log.read_text() or process.poll() is not None, "the first line")
    finally:
        (probed.folder / "go").touch()
    assert probed.finish(process).results[0]["module"] == "ecs_service"
    assert [line.split()[2] for line in log.read_text().splitlines()] == ["waiting", "done"]
