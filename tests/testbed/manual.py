"""Reads the samples in the manual, and runs them as its reader would."""

import json
import re
import subprocess
from pathlib import Path

from testbed.processes import ROOT, tool

# The times, ports and plan IDs in a sample, which are others in each run.
VARYING = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d UTC|127\.0\.0\.1:\d+|\b[0-9a-f]{16}\b")


def fenced(page):
    """Returns the language and the text of each code block."""
    found = re.findall(r"^(`{3,})(\w*)\n(.*?)^\1$", (ROOT / "docs" / page).read_text(), re.DOTALL | re.MULTILINE)
    return [(language, text) for _, language, text in found]


def blocks(page, language):
    return [text for its_language, text in fenced(page) if its_language == language]


def shows(sample, output):
    """Reports whether the output is the sample, in which `...` on a line of its own stands for any text."""

    def steady(text):
        return VARYING.sub("*", " ".join(text.split()))

    parts = [re.escape(steady(part)) for part in re.split(r"^\.\.\.$", sample, flags=re.MULTILINE)]
    return re.fullmatch(".*".join(parts), steady(output)) is not None


class Shell:
    """A shell in an Ansible's folder, with its programs and the testbed's on the path."""

    def __init__(self, ansible):
        self.folder = ansible.folder
        (self.folder / "inventory.json").write_text(json.dumps({"all": {"hosts": ansible.hosts}}, default=str))
        path = f"{ansible.programs}:{ansible.env['PATH']}:{Path(tool('jq')).parent}"
        # Without a buffer, the lines of stdout and stderr come in the order that a terminal shows.
        self.env = ansible.env | {"PATH": path, "PYTHONUNBUFFERED": "1"}

    def run(self, script, **streams):
        return subprocess.run(["sh", "-ec", script], cwd=self.folder, env=self.env, input="", text=True, **streams)

    def follow(self, page):
        """Does what the page does, and returns how many commands printed what it shows.

        A block that begins with a comment such as `# site.yml` is that file, or a diff to make in it.
        """
        count = 0
        for language, text in fenced(page):
            if language == "console":
                count += self._type(text)
            elif named := re.match(r"# (\S+\.yml)\n", text):
                path = self.folder / named[1]
                path.write_text(_patched(path.read_text(), text) if language == "diff" else text)
        return count

    def _type(self, session):
        status, commands = 0, re.split(r"^\$ ", session, flags=re.MULTILINE)[1:]
        for command, _, sample in (text.partition("\n") for text in commands):
            if command.startswith("export "):
                self.env |= dict(setting.split("=") for setting in command.split()[1:])
            done = self.run(command.replace("$?", str(status)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
            assert shows(sample, done.stdout), f"$ {command}\n{done.stdout}"
            status = done.returncode
        return len(commands)


class Job(Shell):
    """The shell of a job in CI, with the files that GitHub gives each step."""

    def __init__(self, ansible):
        super().__init__(ansible)
        (self.folder / "requirements.yml").write_text("collections: []")
        (self.folder / "clients").mkdir()
        self.env |= {"GITHUB_STEP_SUMMARY": "summary", "GITHUB_OUTPUT": "output"}
        self.env["PATH"] = f"{self.folder / 'clients'}:{self.env['PATH']}"

    def add_program(self, name, script):
        (self.folder / "clients" / name).write_text(script)
        (self.folder / "clients" / name).chmod(0o755)

    def shell(self, script):
        return self.run(script).returncode

    def take(self, name):
        """Returns the lines of a file, and empties it."""
        path = self.folder / name
        lines = path.read_text().splitlines() if path.exists() else []
        path.write_text("")
        return lines


def _patched(text, diff):
    before, after = ("\n".join(re.findall(rf"^\{sign}(.*)", diff, re.MULTILINE)) for sign in "-+")
    assert before in text
    return text.replace(before, after)
