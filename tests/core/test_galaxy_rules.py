"""A tarball that Galaxy would refuse is found when it is packed."""

import io
import json
import subprocess
import tarfile

import pytest

from testbed.processes import ROOT, tool
from tools import galaxy_rules

INFO = {
    **dict.fromkeys(("license_file", "documentation", "homepage", "issues")),
    "namespace": "gantry",
    "name": "deploy",
    "authors": ["The Gantry project"],
    "license": ["GPL-3.0-or-later"],
    "readme": "README.md",
    "repository": "https://git.example/gantry",
    "tags": ["cloud"],
}
FILES = {"README.md": "", "meta/runtime.yml": "requires_ansible: '>=2.16.0'", "plugins/action/__init__.py": ""}


@pytest.mark.parametrize(
    ("info", "files", "faults"),
    [
        ({}, {}, []),
        ({"tags": ["k8s", "Helm-3"]}, {}, ["'Helm-3' is no valid name or tag"]),
        ({"name": "deploy__linux"}, {}, ["'deploy__linux' is no valid name or tag"]),
        ({"tags": ["a"] * 21}, {}, ["it has more than 20 tags"]),
        ({"authors": ["a" * 65]}, {}, ["it needs authors, each of at most 64 characters"]),
        ({"license_file": "LICENSE"}, {}, ["it needs exactly one of license and license_file"]),
        ({"issues": "ask us"}, {}, ["its issues is no valid URL"]),
        ({"readme": "README.rst"}, {}, ["its readme, README.rst, is missing"]),
        ({}, {"meta/runtime.yml": ""}, ["meta/runtime.yml has no requires_ansible"]),
        ({}, {"plugins/filter/a-b.py": ""}, ["plugins/filter/a-b.py has no valid name for a plugin"]),
        ({}, {"binaries/helm": "x" * 20_000_000}, ["it is larger than 20 MB"]),
    ],
)
def test_each_rule(tmp_path, info, files, faults):
    with tarfile.open(tmp_path / "collection.tar", "w") as archive:
        for name, text in (FILES | files | {"MANIFEST.json": json.dumps({"collection_info": INFO | info})}).items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    assert list(galaxy_rules.faults(tmp_path / "collection.tar")) == faults


def test_a_repository_that_is_no_url_is_refused_before_anything_is_packed(tmp_path):
    command = [tool("python"), "-m", "tools.dist", "--repository=git@git.example:gantry", tmp_path, "linux-amd64=bin"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, list(tmp_path.iterdir())) == (2, [])
    assert "'git@git.example:gantry' is not an http or https URL" in done.stderr
