"""Finds the installations of Ansible that tests run on."""

import functools
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from testbed.processes import ROOT, sealed_environment

TOOLS = ROOT / ".tools"
# The testbed's own. Only "main" has the peer collections.
NAMES = ("oldest", "main", "newest")


def programs(ansible):
    """Returns the folder of an Ansible's programs, given one of NAMES or the path of its ansible-playbook."""
    if ansible in NAMES:
        return TOOLS / ansible / "bin"
    found = shutil.which(os.path.expanduser(ansible))
    if not found:
        raise FileNotFoundError(f"{ansible} is neither {', '.join(NAMES)} nor an ansible-playbook that can be run")
    return Path(found).resolve().parent


def why_unavailable(ansible):
    """Returns why this machine does not have that Ansible, or None."""
    if (programs(ansible) / "ansible-playbook").exists():
        return None
    note = TOOLS / ansible / "unavailable"
    return note.read_text().strip() if note.exists() else f"the {ansible} Ansible is missing; `make test` installs it"


def default():
    return "main" if why_unavailable("newest") else "newest"


@functools.cache
def version(ansible):
    """Returns the version as that Ansible prints it."""
    with tempfile.TemporaryDirectory() as home:
        command = [programs(ansible) / "ansible-playbook", "--version"]
        done = subprocess.run(command, env=sealed_environment(home), input="", capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return re.search(r"\[core (\S+)\]", done.stdout)[1]
