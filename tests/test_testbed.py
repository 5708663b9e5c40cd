import re

import yaml

from testbed.processes import ROOT


def test_every_tool_is_pinned():
    files = (ROOT / "tests/testbed/tools").glob("*.yml")
    packages = [package for file in files for package in yaml.safe_load(file.read_text())["dependencies"]]
    assert "python=3.13" in packages
    assert [package for package in packages if not re.fullmatch(r"[\w-]+=\d[\w.]*", package)] == []
