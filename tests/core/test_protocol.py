"""A binary writes exactly one JSON object to stdout, and nothing to stderr, whatever happens."""

import json
import signal
import subprocess

import pytest

from testbed.processes import wait_for

SECRET = "marker-secret-key"


def start(probe, tmp_path, **args):
    (tmp_path / "args").write_text(json.dumps({"secret_key": SECRET, **args}))
    return subprocess.Popen([probe, tmp_path / "args"], env={"PATH": "/bin"}, stdout=-1, stderr=-1, text=True)


def finish(process):
    stdout, stderr = process.communicate(timeout=60)
    assert stderr == ""
    assert SECRET not in stdout
    result = json.loads(stdout)
    assert process.returncode == (1 if result.get("failed") else 0)
    return result


def test_what_libraries_print_stays_out_of_the_result(probe, tmp_path):
    result = finish(start(probe, tmp_path, do="print"))
    assert (result["changed"], result["secret_key"]) == (False, "********(withheld)")
    assert not {"noise", "module_stderr", "failed"} & result.keys()


def test_a_failure_carries_the_result_and_the_noise(probe, tmp_path):
    result = finish(start(probe, tmp_path, do="fail", region="r"))
    assert (result["msg"], result["region"]) == ("refused ********", "r")
    assert result["module_stderr"] == '{"noise": true}\na child says ********'


def test_a_panic_is_a_failure_that_remembers_the_change(probe, tmp_path):
    result = finish(start(probe, tmp_path, do="panic"))
    assert result["changed"]
    assert result["msg"].endswith("cannot handle ********")
    assert "main.probe" in result["exception"]


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_is_a_failure(probe, tmp_path, name):
    process = start(probe, tmp_path, do="wait", until=str(tmp_path / "never"))
    wait_for((tmp_path / "pid").exists, "the module to wait")
    process.send_signal(getattr(signal, name))
    assert f"interrupted by {name}" in finish(process)["msg"]


def test_the_module_ends_when_nobody_listens(probe, tmp_path):
    process = start(probe, tmp_path, do="wait", until=str(tmp_path / "never"))
    process.stdout.close()
    assert process.wait(timeout=60) == 1


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "no such file"), ("", "not a JSON object"), ("name=x", "not a JSON object"), ("[" * 20000, "max depth")],
    ids=["missing", "empty", "pairs", "nested"],
)
def test_unreadable_arguments(probe, tmp_path, content, cause):
    if content is not None:
        (tmp_path / "args").write_text(content)
    assert cause in finish(subprocess.Popen([probe, tmp_path / "args"], stdout=-1, stderr=-1, text=True))["msg"]
