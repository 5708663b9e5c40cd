"""Holds an apply in the middle of a write."""

import contextlib

from testbed.processes import wait_for


@contextlib.contextmanager
def applying(site, tasks, *plan_flags):
    """Plans, and starts the apply. Gives its process and the module's ID, once a write waits for the file `go`."""
    site.plan(tasks, *plan_flags)
    process = site.ansible.start("ansible-playbook", "gantry.deploy.apply", "play.yml", start_new_session=True)
    pid_file = site.folder / "pid"
    try:
        yield process, int(wait_for(lambda: pid_file.exists() and pid_file.read_text(), "the write"))
    finally:
        (site.folder / "go").touch()


def waiting(site, name, **keywords):
    return site.thing(name, options={"until": site.folder / "go"}, **keywords)
