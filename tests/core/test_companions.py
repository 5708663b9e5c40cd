"""One requirements.yml serves every platform, with no Go."""

import json
import lzma
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from testbed.playbooks import Ansible, install_requirements, pretend_platform
from testbed.processes import ROOT, tool

pytestmark = pytest.mark.slow
UNAMES = {"linux-arm64": "Linux aarch64", "darwin-arm64": "Darwin arm64"}
REPOSITORY = "https://git.example/team/gantry?a=b&c=d"
TASK = [{"name": "run", "gantry.deploy.helm": {}}]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A release as make release packs it, with scripts for binaries: each says which platform it is for."""
    folder = tmp_path_factory.mktemp("release")
    for platform in UNAMES:
        (folder / platform).mkdir()
        for name in ("ecs_service", "cfn_changeset", "helm", "k8s", "kustomize"):
            answer = json.dumps({"platform": platform})
            (folder / platform / name).write_text(f"#!/bin/sh\ncat >/dev/null\necho '{answer}'\n")
    builds = [f"{platform}={folder / platform}" for platform in UNAMES]
    command = [
        tool("python"),
        "-m",
        "tools.dist",
        f"--repository={REPOSITORY}",
        "--companions",
        f"--gates={ROOT}/build/gates",
        folder / "dist",
        *builds,
    ]
    subprocess.run(command, cwd=ROOT, check=True)
    return install_requirements(folder / "dist/requirements.yml", folder / "collections")


@pytest.fixture
def team(which_ansible, tmp_path, installed, path_without_go):
    shutil.copytree(installed, tmp_path / "collections")
    with Ansible(tmp_path, tmp_path / "collections", which_ansible) as ansible:
        ansible.env["PATH"] = path_without_go
        ansible.companion = tmp_path / "collections/ansible_collections/gantry/deploy_helm_linux_arm64"
        pretend_platform(ansible, UNAMES["linux-arm64"])
        yield ansible


@pytest.mark.ansible("oldest", "newest")
def test_each_platform_gets_its_own_binary(team):
    elsewhere = team.folder / "elsewhere/ansible_collections/gantry"
    elsewhere.mkdir(parents=True)
    shutil.move(team.companion, elsewhere)
    team.env["ANSIBLE_COLLECTIONS_PATH"] += f"{os.pathsep}{team.folder / 'elsewhere'}"
    for platform, uname in UNAMES.items():
        pretend_platform(team, uname)
        assert [result["platform"] for result in team.play([*TASK, {"gantry.deploy.k8s": {}}]).results] == [
            platform
        ] * 2


def test_a_platforms_first_companion_brings_the_other(installed):
    manifest = json.loads((installed / "ansible_collections/gantry/deploy_linux_arm64/MANIFEST.json").read_text())
    info = manifest["collection_info"]
    assert info["dependencies"] == {"gantry.deploy_helm_linux_arm64": info["version"]}


def test_every_collection_names_the_repository(installed):
    manifests = [json.loads(path.read_text()) for path in installed.glob("ansible_collections/*/*/MANIFEST.json")]
    assert [manifest["collection_info"]["repository"] for manifest in manifests] == [REPOSITORY] * 5


def another_version(companion):
    manifest = json.loads((companion / "MANIFEST.json").read_text())
    manifest["collection_info"]["version"] = "0.0.1"
    (companion / "MANIFEST.json").write_text(json.dumps(manifest))


def another_binary(companion):
    (companion / "binaries/linux-arm64/helm.xz").write_bytes(lzma.compress(b"#!/bin/sh\necho {}\n"))


def half_a_binary(companion):
    os.truncate(companion / "binaries/linux-arm64/helm.xz", 40)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (shutil.rmtree, "has no helm binary for linux-arm64"),
        (another_version, "gantry.deploy_helm_linux_arm64 is version 0.0.1"),
        (another_binary, "does not have the hash that gantry.deploy lists"),
        (half_a_binary, "is damaged"),
    ],
)
def test_a_wrong_companion_is_refused_and_the_right_one_named(team, spoil, cause):
    spoil(team.companion)
    message = team.play(TASK, ok=False)["run"]["msg"]
    version = json.loads((team.companion.with_name("deploy") / "MANIFEST.json").read_text())["collection_info"][
        "version"
    ]
    assert cause in message
    assert f"Install gantry.deploy_helm_linux_arm64 {version}" in message
    assert list(Path(team.env["HOME"]).glob(".cache/gantry-*/helm-*")) == []
