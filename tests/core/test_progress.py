"""Progress shows while a task waits, and Ctrl-C or the task's timeout ends the module."""

import json
import os
import signal
from pathlib import Path

import pytest

from testbed.processes import is_running, wait_for


def everywhere(test):
    return pytest.mark.ansible("oldest", "newest")(pytest.mark.parametrize("connection", ["local", "ssh"])(test))


def waiting_task(probed, **keywords):
    args = {"do": "wait", "until": str(probed.folder / "go"), "secret_key": "marker-secret-key"}
    return {"gantry.deploy.ecs_service": args, **keywords}


def aim_at(probed, connection, request):
    variables = request.getfixturevalue("ssh_target").variables if connection == "ssh" else {}
    probed.hosts = {"web1": {"ansible_connection": connection, **variables}}


@everywhere
def test_lines_show_on_stderr_while_the_task_runs(probed, connection, request):
    aim_at(probed, connection, request)
    log = probed.folder / "stderr"
    with log.open("w") as stderr:
        process = probed.start("ansible-playbook", probed.write_play([waiting_task(probed)]), stderr=stderr)
    try:
        wait_for(lambda: "waiting" in log.read_text(), "the first line")
    finally:
        (probed.folder / "go").touch()
    run = probed.finish(process)

    first, last = log.read_text().splitlines()
    assert first == "[web1] 0:00 waiting with ********"
    assert last.startswith("[web1] 0:")
    assert last.endswith(" done")
    assert "waiting" not in run.stdout
    assert "_gantry_progress" not in run.results[0]
    assert list(probed.cache.glob("progress-*")) == []


@pytest.mark.ansible("main")
def test_a_json_callback_stays_valid(probed):
    probed.add_peers()
    probed.env["ANSIBLE_STDOUT_CALLBACK"] = "ansible.posix.json"
    (probed.folder / "go").touch()
    run = probed.play([waiting_task(probed)])
    assert json.loads(run.stdout)["stats"]["localhost"]["ok"] == 1
    assert "[localhost] 0:00 done" in run.stderr


def test_no_log_and_the_setting_silence_it(probed):
    (probed.folder / "go").touch()
    run = probed.play([waiting_task(probed, no_log=True), waiting_task(probed, vars={"gantry_progress": False})])
    assert run.stderr == ""


def assert_ends_the_module(probed, interrupt):
    """Calls interrupt with the IDs of Ansible's process and the module's, once the module waits."""
    process = probed.start("ansible-playbook", probed.write_play([waiting_task(probed)]), start_new_session=True)
    pid_file = probed.folder / "pid"
    try:
        pid = int(wait_for(lambda: pid_file.exists() and pid_file.read_text(), "the module to wait"))
        assert is_running(pid)
        interrupt(process.pid, pid)
        wait_for(lambda: not is_running(pid), "the module to end", timeout=20)
    finally:
        (probed.folder / "go").touch()
    probed.finish(process, ok=False)


@everywhere
def test_ctrl_c_leaves_no_process_on_the_target(probed, connection, request):
    aim_at(probed, connection, request)
    assert_ends_the_module(probed, lambda ansible, _module: os.killpg(ansible, signal.SIGINT))
    assert list(probed.cache.glob("progress-*")) == []


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_the_thread_that_reads_progress_swallows_no_signal(probed, name):
    def signal_the_reader(_ansible, module):
        worker = os.getpgid(module)
        [reader] = {int(thread.name) for thread in Path(f"/proc/{worker}/task").iterdir()} - {worker}
        os.kill(reader, getattr(signal, name))  # Linux offers it to that thread first, and else to another.

    assert_ends_the_module(probed, signal_the_reader)


@everywhere
def test_at_the_tasks_timeout_the_module_stops_and_answers(probed, connection, request):
    aim_at(probed, connection, request)
    tasks = [{"gantry.deploy.ecs_service": {}, "timeout": 60}, waiting_task(probed, timeout=1)]
    try:
        in_time, late = probed.play(tasks, ok=False).results
    finally:
        (probed.folder / "go").touch()
    assert "timedout" not in in_time
    assert late["msg"].startswith("interrupted by the task's timeout of 1 s: ")
    assert (late["timedout"], late["module"]) == ({"period": 1}, "ecs_service")
    assert not is_running(int((probed.folder / "pid").read_text()))
