"""The gate is one process that ends with its run, and each module asks it in a single start, wherever it runs."""

import contextlib
import os
import signal
from collections import Counter
from pathlib import Path

import pytest

from core.running import applying, waiting
from testbed.processes import is_running, tool, wait_for
from testbed.tasks import command

on_both_versions = pytest.mark.ansible("oldest", "newest")


def gates_in(folder):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (process / "exe").readlink().name.startswith("gate") and (process / "cwd").readlink() == folder:
                found.append(int(process.name))
    return found


def socket_paths(pid):
    """Returns the paths of the Unix sockets that a process has open."""
    opened = set()
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):  # The process may close it after the listing.
            opened.add(descriptor.readlink().name)
    sockets = (line.split() for line in Path("/proc/net/unix").read_text().splitlines())
    return {Path(fields[7]) for fields in sockets if len(fields) > 7 and f"socket:[{fields[6]}]" in opened}


@on_both_versions
@pytest.mark.slow
def test_a_module_starts_once_for_a_task_however_it_is_reached(site, ssh_target):
    far = ssh_target.variables | {"ansible_python_interpreter": tool("python")}
    site.ansible.hosts |= {"far": far, "terminal": far | {"ansible_ssh_extra_args": "-tt"}}
    site.ansible.env["TMPDIR"] = str(site.folder / "no such folder")
    starts = {"starts": site.folder / "starts"}
    name = "{{ inventory_hostname }}"
    tasks = [
        site.thing(name, {"size": 1}, title="make", options=starts, register="made"),
        site.thing(name, {"size": 2, "id": "{{ made.id }}"}, title="grow", options=starts),
        site.thing(f"job-{name}", title="job", options=starts, poll=1, **{"async": 60}),
        site.thing(f"last-{name}", title="last", options=starts),
    ]
    site.plan(tasks)
    # Under other names, the tasks give no hint of their entries.
    site.apply([task | {"name": "renamed"} for task in tasks])
    checks = Counter(line.split()[0] for line in starts["starts"].read_text().splitlines())
    assert checks == {"true": 2 * 12, "false": 12}
    for host in site.ansible.hosts:
        assert site.live()[host]["values"] == {"size": 2, "id": site.live()[host]["id"]}
    assert gates_in(site.folder) == []
    assert list(site.ansible.cache.glob("re*")) == []


def test_hosts_that_share_a_target_make_its_change_once(site, ssh_target):
    tasks = [site.thing("shared", {"size": 1})]
    site.plan(tasks)
    site.ansible.hosts |= {f"far{n}": ssh_target.variables for n in range(3)}
    assert sorted(result["changed"] for result in site.apply(tasks).results) == [False, False, False, True]
    assert site.live()["shared"]["writes"] == 1


@on_both_versions
def test_if_the_gate_dies_nothing_more_is_written(site):
    lenient = {"ignore_errors": True}
    tasks = [waiting(site, "a", **lenient), command("next", "touch next", **lenient), site.thing("b")]
    with applying(site, tasks) as (process, module):
        (gate,) = gates_in(site.folder)
        os.kill(gate, signal.SIGKILL)
        wait_for(lambda: not is_running(module), "the module to end")
    run = site.ansible.finish(process, ok=False)
    assert "The gate of gantry.deploy has ended before its run" in run.said
    assert (run["a"]["changed"], site.live(), (site.folder / "next").exists()) == (False, {}, False)


@pytest.mark.parametrize("name", ["SIGKILL", "SIGTERM"])
def test_the_gate_ends_with_its_run_and_is_its_users_alone(site, name):
    with applying(site, [waiting(site, "a")]) as (process, _):
        (gate,) = gates_in(site.folder)
        (folder,) = {path.parent for path in socket_paths(gate)}
        assert folder.stat().st_mode & 0o777 == 0o700
        process.send_signal(getattr(signal, name))
        wait_for(lambda: not is_running(gate), "the gate to end")
    site.ansible.finish(process, ok=False)
    assert not folder.exists()


@on_both_versions
def test_ctrl_c_ends_a_far_module_that_has_asked_the_gate(site, ssh_target):
    site.ansible.hosts = {"far": ssh_target.variables}
    with applying(site, [waiting(site, "a")]) as (process, module):
        os.killpg(process.pid, signal.SIGINT)
        wait_for(lambda: not is_running(module), "the module to end", timeout=20)
    site.ansible.finish(process, ok=False)
    assert site.live() == {}


def test_a_plan_needs_no_other_binary_and_no_right_to_run_programs_in_the_collection(site):
    for path in site.folder.glob("collections/**/binaries/*/*"):
        path.unlink() if path.stem in ("cfn_changeset", "k8s") else path.chmod(0o644)
    site.plan([site.thing("a")])
    assert site.apply([site.thing("a")])["a"]["changed"]
    assert sorted(path.name.split("-")[0] for path in site.ansible.cache.iterdir()) == ["ecs_service", "gate"]
