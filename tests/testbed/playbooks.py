"""Installs the collection, and runs the real Ansible against it."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import yaml

from testbed import ansibles
from testbed.processes import ROOT, sealed_environment, tool

PEERS = next((ROOT / ".tools/main/lib").glob("python3.*/site-packages"), None)
# The exit status of an apply whose stage leaves more to come.
MORE_TO_COME = 20
# Older versions wrap a warning over several lines.
DEPRECATION = re.compile(r"\[DEPRECATION WARNING\].*\n?.*")


def install(source, collections, env=None):
    """Installs from a tarball or a git URL into the folder, as a user would."""
    return _galaxy_install(collections, [source], env or {}, None)


def install_requirements(path, collections):
    return _galaxy_install(collections, ["-r", path.name], {}, path.parent)


def _galaxy_install(collections, args, env, folder):
    environment = sealed_environment(collections / "home") | env
    command = [tool("ansible-galaxy"), "collection", "install", "-p", collections, *args]
    done = subprocess.run(command, cwd=folder, env=environment, input="", capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return collections


def pretend_platform(ansible, uname):
    """Makes `uname -sm` print that on local targets."""
    script = ansible.folder / "pretend/uname"
    script.parent.mkdir(exist_ok=True)
    script.write_text(f"#!/bin/sh\necho {uname}\n")
    script.chmod(0o755)
    ansible.env["PATH"] = f"{script.parent}:{ansible.env['PATH']}"


def stage(collections):
    """Lays the working tree out as an install. This skips the tarball's compression while developing."""
    root = collections / "ansible_collections/gantry/deploy"
    for folder in ("meta", "playbooks", "plugins"):
        shutil.copytree(ROOT / folder, root / folder)
    uname = os.uname()
    into = root / "binaries" / f"{uname.sysname.lower()}-{'amd64' if uname.machine == 'x86_64' else 'arm64'}"
    shutil.copytree(ROOT / "bin", into)
    for binary in list(into.iterdir()):
        content = binary.read_bytes()
        binary.with_suffix(".sum").write_text(f"{hashlib.sha256(content).hexdigest()} {len(content)}\n")
    return collections


@dataclass
class Run:
    status: int
    stdout: str
    stderr: str
    # Each task's result in order, with its name under "_task" and its host under "_host".
    results: list

    def __getitem__(self, task_name):
        (result,) = (result for result in self.results if result["_task"] == task_name)
        return result

    @property
    def output(self):
        return self.stdout + self.stderr

    @property
    def said(self):
        """The output without the line breaks that some versions put in."""
        return " ".join(self.output.split())


class Ansible:
    """Ansible in a folder of its own. The peer collections are out of its path unless asked for."""

    def __init__(self, folder, collections, which="main"):
        self.folder = folder
        self.programs = ansibles.programs(which)
        # A run fails its test if it warns of a deprecation that holds none of these texts.
        self.expected_deprecations = []
        self.hosts = {"localhost": {"ansible_connection": "local", "ansible_python_interpreter": tool("python")}}
        self._collections = collections
        self._sockets = Path(tempfile.mkdtemp(prefix="ssh"))  # A socket's path must be short.
        self.env = sealed_environment(folder / "home") | {
            "PATH": f"{os.defpath}:{Path(tool('ssh')).parent}",
            "ANSIBLE_COLLECTIONS_PATH": str(collections),
            "ANSIBLE_COLLECTIONS_SCAN_SYS_PATH": "false",
            "ANSIBLE_CALLBACK_PLUGINS": str(Path(__file__).parent / "callbacks"),
            "ANSIBLE_INVENTORY": str(folder / "inventory.json"),
            "ANSIBLE_ASYNC_DIR": str(folder / "home/ansible-async"),
            "ANSIBLE_REMOTE_TMP": str(folder / "home/ansible-tmp"),
            "ANSIBLE_HOST_KEY_CHECKING": "false",
            "ANSIBLE_SSH_CONTROL_PATH_DIR": str(self._sockets),
            "RECORDED_RESULTS": str(folder / "results.jsonl"),
        }

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for socket in self._sockets.iterdir():
            subprocess.run([tool("ssh"), "-S", socket, "-O", "exit", "127.0.0.1"], capture_output=True)
        shutil.rmtree(self._sockets)

    def add_peers(self):
        """Adds community.aws, amazon.aws and kubernetes.core, and helm 3 for the last."""
        self.expected_deprecations.append("")  # The peers have many of their own.
        self.env["ANSIBLE_COLLECTIONS_PATH"] = f"{self._collections}:{PEERS}"
        self.env["PATH"] = f"{Path(tool('helm')).parent}:{os.defpath}"

    def write_play(self, tasks, **keywords):
        path = self.folder / "play.yml"
        play = {"hosts": "all", "gather_facts": False, **keywords, "tasks": tasks}
        path.write_text(yaml.safe_dump([json.loads(json.dumps(play, default=str))], sort_keys=False, width=1000))
        return path

    def play(self, tasks, *flags, ok=True, **keywords):
        """Runs tasks as one play, which takes the keywords."""
        return self.run("ansible-playbook", self.write_play(tasks, **keywords), *flags, ok=ok)

    def plan(self, tasks, *flags, **how):
        """Writes the plan of a play, or of the playbook at a path, to plan.json in the folder."""
        return self._play_after("gantry.deploy.plan", tasks, *flags, **how)

    def apply(self, tasks, *flags, **how):
        """Runs it with that plan as the approved one."""
        return self._play_after("gantry.deploy.apply", tasks, *flags, **how)

    def undo(self, tasks, *flags, **how):
        """Takes back what that apply has written."""
        return self._play_after("gantry.deploy.undo", tasks, *flags, **how)

    def receipt(self):
        return json.loads((self.folder / "plan.receipt.json").read_text())

    def refusal(self, tasks, *flags, **keywords):
        """Applies a plan that must be refused before the first task, and returns what is said, on one line."""
        run = self.apply(tasks, *flags, ok=False, **keywords)
        assert [(result["_task"], result["failed"]) for result in run.results] == [("Pass the gate", True)], run.output
        return run.said

    def _play_after(self, ours, tasks, *flags, ok=True, **keywords):
        playbook = tasks if isinstance(tasks, Path) else self.write_play(tasks, **keywords)
        return self.run("ansible-playbook", ours, playbook, *flags, ok=ok)

    def start(self, program, *args, **popen):
        Path(self.env["ANSIBLE_INVENTORY"]).write_text(json.dumps({"all": {"hosts": self.hosts}}, default=str))
        Path(self.env["RECORDED_RESULTS"]).write_text("")
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [self.programs / program, *map(str, args)]
        return subprocess.Popen(command, cwd=self.folder, env=self.env, text=True, **streams | popen)

    def finish(self, process, *, ok=True):
        try:
            stdout, stderr = process.communicate(timeout=900)
        finally:
            process.kill()
        results = [json.loads(line) for line in Path(self.env["RECORDED_RESULTS"]).read_text().splitlines()]
        assert (process.returncode == 0) == ok, stdout[-6000:] + stderr[-3000:]
        for warning in DEPRECATION.findall(stdout + (stderr or "")):
            assert any(text in " ".join(warning.split()) for text in self.expected_deprecations), warning
        return Run(process.returncode, stdout, stderr, results)

    def run(self, program, *args, ok=True):
        return self.finish(self.start(program, *args), ok=ok)

    def documentation(self, module):
        return json.loads(self.run("ansible-doc", "--json", module).stdout)[module]["doc"]
