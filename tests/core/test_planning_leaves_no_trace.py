"""A plan run and a preflight leave the machine as it was, and run nothing that was not approved for that."""

import json
import os
import signal
from pathlib import Path

import pytest

from testbed.processes import wait_for
from testbed.tasks import command, write

on_both_versions = pytest.mark.ansible("oldest", "newest")


@on_both_versions
@pytest.mark.slow
def test_a_task_that_runs_while_planning_is_admitted_first(site):
    def counting(name, **keywords):
        return {"name": name, "ansible.builtin.shell": f"echo >>{name}", "check_mode": False, **keywords}

    def runs(name):
        return len((site.folder / name).read_text()) if (site.folder / name).exists() else 0

    approved = [counting("read", changed_when=False), counting("later", check_mode="{{ ansible_check_mode }}")]
    site.plan(approved)
    assert "task `read` on `localhost`: **runs while planning**" in site.comment.read_text()
    for tasks in (
        [counting("added"), *approved],
        [counting("added", ignore_errors=True), *approved],
        [counting("read", changed_when=False) | {"ansible.builtin.shell": "echo >>added"}, approved[1]],
        [approved[0], counting("later")],
    ):
        said = site.refusal(tasks)
        assert (runs("added"), runs("later")) == (0, 0)
    assert said.count('Task "later": it has check_mode: false now') == 1
    assert "Only the approved tasks that run while planning have run: 'read'" in said
    before = runs("read")
    site.refusal([approved[0], *approved])
    assert runs("read") == before + 1

    site.apply([counting("added", vars={"gantry_unplanned": True}), *approved])
    assert (runs("added"), runs("later")) == (1, 1)


def test_a_task_of_ours_cannot_write_in_the_preflight(site):
    site.plan([site.thing("a")])
    assert "check_mode: false" in site.refusal([site.thing("a", check_mode=False, ignore_errors=True)])
    assert site.live() == {}


@pytest.mark.ansible("oldest", "main", "newest")
@pytest.mark.slow
def test_a_persistent_fact_cache_stays_as_it_was(site):
    cache = site.folder / "facts"
    site.ansible.env |= {"ANSIBLE_CACHE_PLUGIN": "jsonfile", "ANSIBLE_CACHE_PLUGIN_CONNECTION": str(cache)}

    def remember(**facts):
        return {"ansible.builtin.set_fact": {**facts, "cacheable": True}}

    def stored():
        return {path.name: path.read_text() for path in cache.iterdir()}

    site.ansible.play([remember(earlier="kept")])
    before = stored()
    tasks = [
        command("migrate", "touch migrated-{{ ansible_facts.earlier }}", when="migrated is not defined"),
        remember(migrated=True),
        site.thing("web", {"migrated": "{{ ansible_facts.migrated }}"}),
    ]
    site.plan([*tasks, {"meta": "clear_facts"}])
    assert stored() == before
    site.plan(tasks)
    site.refusal([*tasks, command("new")])
    assert stored() == before
    site.apply(tasks)
    assert (site.folder / "migrated-kept").exists()
    assert "migrated" in json.dumps(stored())


def processes_in(folder):
    """Returns the command lines of the processes of Ansible that were started in the folder."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if os.readlink(process / "cwd") == str(folder):
                found.append((process / "cmdline").read_bytes())
        except OSError:
            continue
    return [line for line in found if b"ansible-playbook" in line]


@on_both_versions
@pytest.mark.parametrize("playbook", ["plan", "apply"])
def test_sigterm_leaves_no_planned_file_and_no_fork(site, playbook):
    wait = "touch waiting; while [ -e hold ]; do sleep 0.1; done # {{ lookup('file', 'values') | length }}"
    tasks = [write(site, "values", "Zq8-planned-9x"), {"ansible.builtin.shell": wait, "check_mode": False}]
    site.plan(tasks)
    (site.folder / "waiting").unlink()
    (site.folder / "hold").touch()
    running = site.ansible.start("ansible-playbook", f"gantry.deploy.{playbook}", "play.yml")
    try:
        wait_for((site.folder / "waiting").exists, "the task")
        running.send_signal(signal.SIGTERM)
        assert running.wait(30) == -signal.SIGTERM
        assert processes_in(site.folder) == []
        assert list((site.folder / "home/.ansible/tmp").iterdir()) == []
    finally:
        (site.folder / "hold").unlink()
        running.communicate()
