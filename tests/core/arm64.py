"""`make test-arm64`: the example, from a release's companion for linux-arm64, under qemu's user mode."""

from pathlib import Path

from shop import Shop, changed
from testbed.playbooks import Ansible, install_requirements, pretend_platform
from testbed.processes import ROOT

AARCH64 = b"\xb7\x00"


def test_the_example_is_planned_and_applied_on_arm64(tmp_path, aws, cluster, path_without_go):
    collections = install_requirements(ROOT / "dist/release/requirements.yml", tmp_path / "collections")
    with Ansible(tmp_path, collections) as ansible:
        ansible.env["PATH"] = path_without_go
        pretend_platform(ansible, "Linux aarch64")
        shop = Shop(ansible, aws, cluster)
        shop.plan()
        assert all(changed(shop.apply()))
        assert not any(changed(shop.apply()))
        binaries = list(Path(ansible.env["HOME"]).glob(".cache/gantry-*/*"))
    machines = {binary.name.rpartition("-")[0]: binary.read_bytes()[18:20] for binary in binaries}
    assert machines == dict.fromkeys(("cfn_changeset", "ecs_service", "helm", "k8s"), AARCH64)
