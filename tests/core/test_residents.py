"""A module's process runs one task after another, and no task can tell but by its speed."""

import pytest

from core.test_launcher import on_both_versions, task
from testbed.processes import is_running, tool


@pytest.fixture(params=["local", "ssh"])
def warm(probed, request):
    """Ansible with one host, which has the binary and an open connection."""
    if request.param == "ssh":
        far = request.getfixturevalue("ssh_target").variables
        probed.hosts = {"far": far | {"ansible_python_interpreter": tool("python")}}
    probed.play([task("install")])
    return probed


@on_both_versions
def test_tasks_share_a_process_and_nothing_else(warm):
    tasks = [
        task("first", {"do": "litter", "secret_key": "secret-of-the-first"}, check_mode=True),
        task("own", environment={"PROBE": "own", "AWS_SECRET_ACCESS_KEY": "secret-of-its-own"}),
        {"ansible.builtin.debug": {"msg": "This touches no machine."}},
        task("second"),
        task("failure", {"do": "fail"}, ignore_errors=True),
        task("after a failure"),
    ]
    run = warm.play(tasks)
    first, own, second, failure, last = (run[task["name"]] for task in tasks if "name" in task)

    assert first["pid"] == second["pid"] == failure["pid"]
    assert len({first["pid"], own["pid"], last["pid"]}) == 3
    assert (own["environment"], own["secret_key"]) == ("own", "********(withheld)")
    assert (second["environment"], second["secret_key"], second["check_mode"]) == ("", "", False)
    assert second["folder"] == first["folder"] != "/"
    assert "a child says" in failure["module_stderr"]
    assert "left by" not in failure["module_stderr"]
    assert [result["pid"] for result in (first, own, last) if is_running(result["pid"])] == []


@on_both_versions
def test_no_process_is_kept_past_a_task_that_may_change_its_machine(warm):
    tasks = [
        task("first", register="first"),
        {"name": "look", "ansible.builtin.raw": "kill -0 {{ first.pid }}", "failed_when": False},
        task("second"),
        {"ansible.builtin.meta": "reset_connection"},
        task("third"),
    ]
    run = warm.play(tasks)
    assert (run["first"]["args_file"], run["look"]["rc"]) == ("--resident", 1)
    assert run["second"]["pid"] != run["first"]["pid"]
    assert (run["third"]["pid"] == run["second"]["pid"]) == ("localhost" in warm.hosts)


def test_a_process_that_dies_fails_its_task_alone(warm):
    lenient = {"ignore_errors": True, "ignore_unreachable": True}
    run = warm.play([task("dies", {"do": "die"}, register="dead", **lenient), task("next", {"str": "{{ dead.msg }}"})])
    assert ("deserialization failed" if "localhost" in warm.hosts else "connection was lost") in run["next"]["str"]
