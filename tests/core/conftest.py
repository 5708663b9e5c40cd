import hashlib
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from testbed.playbooks import Ansible
from testbed.processes import ROOT


@pytest.fixture(scope="session")
def probe(tmp_path_factory):
    path = tmp_path_factory.mktemp("probe") / "ecs_service"
    flags = ["-trimpath", "-buildvcs=false", "-tags=validator_novalidatefn", "-ldflags=-s -w"]
    command = ["go", "build", *flags, "-o", path, "./tests/core/probe"]
    subprocess.run(command, cwd=ROOT, env=os.environ | {"CGO_ENABLED": "0"}, check=True)
    return path


@pytest.fixture
def ship(tmp_path, collections):
    """Makes a copy of the installed collection, and returns a function that sets its binaries' content."""
    root = tmp_path / "collections/ansible_collections/gantry/deploy"
    installed = collections / "ansible_collections/gantry/deploy"
    for folder in ("meta", "playbooks", "plugins"):
        shutil.copytree(installed / folder, root / folder)
    (platform,) = (found.parent for found in installed.glob("binaries/*/helm.sum"))
    into = root / "binaries" / platform.name
    into.mkdir(parents=True)
    for name in ("gate", "gate.sum"):
        shutil.copy(platform / name, into)

    def set_content(content):
        for name in ("ecs_service", "cfn_changeset", "helm", "k8s"):
            (into / name).write_bytes(content)
            (into / f"{name}.sum").write_text(f"{hashlib.sha256(content).hexdigest()} {len(content)}\n")

    return set_content


@pytest.fixture
def probed(which_ansible, tmp_path, probe, ship):
    """Ansible with a collection whose binaries are the probe, and an empty cache on its targets."""
    ship(probe.read_bytes())
    with Ansible(tmp_path, tmp_path / "collections", which_ansible) as runner:
        runner.env["GANTRY_CACHE_DIR"] = str(tmp_path / "cache")
        runner.cache = Path(tmp_path / "cache" / f"gantry-{os.getuid()}")
        yield runner


@pytest.fixture(scope="session")
def path_without_go(tmp_path_factory):
    folder = tmp_path_factory.mktemp("path")
    for program in Path("/usr/bin").iterdir():
        if program.name != "go":
            (folder / program.name).symlink_to(program)
    return str(folder)


class Site:
    """A folder of the probe's things, and playbooks that deploy to it."""

    def __init__(self, ansible):
        self.ansible, self.folder = ansible, ansible.folder
        self.store = ansible.folder / "store"
        self.store.mkdir()
        self.file, self.comment = ansible.folder / "plan.json", ansible.folder / "plan.md"
        self.plan, self.apply, self.refusal = ansible.plan, ansible.apply, ansible.refusal

    def thing(self, name, values=None, *, title=None, options=None, **keywords):
        args = {"store": self.store, "name": name, "values": values or {}, **(options or {})}
        return {"name": title or name, "gantry.deploy.ecs_cluster": args, **keywords}

    def live(self):
        return {path.name.removeprefix("north-"): json.loads(path.read_text()) for path in self.store.iterdir()}

    def planned(self):
        return json.loads(self.file.read_text())

    def other(self, name):
        (task,) = (task for task in self.planned()["other_tasks"] if task["task"] == name)
        return task

    def published(self):
        return "".join(self.file.with_suffix(suffix).read_text() for suffix in (".json", ".md", ".html"))


@pytest.fixture
def site(probed):
    return Site(probed)
