"""An SSH server for the current user, with a home of its own, as the remote target."""

import contextlib
import getpass
import os
import pwd
import subprocess
from dataclasses import dataclass
from pathlib import Path

from testbed.processes import accepts, free_port, sealed_environment, server, tool


@dataclass
class Target:
    home: Path
    variables: dict  # For Ansible's inventory.


@contextlib.contextmanager
def sshd(folder, banner=""):
    """Each login prints the banner to stdout before it runs its command."""
    folder = Path(folder)
    home, port = folder / "home", free_port()
    environment = sealed_environment(home)
    for key in ("host", "client"):
        subprocess.run([tool("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
    settings = {
        "ListenAddress": f"127.0.0.1:{port}",
        "HostKey": folder / "host",
        "AuthorizedKeysFile": folder / "client.pub",
        "PasswordAuthentication": "no",
        "KbdInteractiveAuthentication": "no",
        "PermitUserRC": "no",
        "StrictModes": "no",
        "PidFile": "none",
        "MaxStartups": 200,
        "MaxSessions": 200,
        "Subsystem": "sftp internal-sftp",
        "SetEnv": " ".join(f"{name}={value}" for name, value in environment.items()),
    }
    if banner:
        (folder / "banner").write_text(banner)
        settings["ForceCommand"] = f'cat {folder}/banner; exec /bin/sh -c "$SSH_ORIGINAL_COMMAND"'
    (folder / "sshd_config").write_text("".join(f"{name} {value}\n" for name, value in settings.items()))
    if os.geteuid() == 0:
        _provide_privilege_separation()
    with server([tool("sshd"), "-D", "-e", "-f", folder / "sshd_config"], folder, lambda: accepts(port)):
        yield Target(
            home,
            {
                "ansible_host": "127.0.0.1",
                "ansible_port": port,
                "ansible_user": getpass.getuser(),
                "ansible_ssh_private_key_file": str(folder / "client"),
                "ansible_ssh_common_args": "-F /dev/null -o UserKnownHostsFile=/dev/null -o LogLevel=ERROR",
                "ansible_remote_tmp": str(home / "ansible-tmp"),
                "ansible_async_dir": str(home / "ansible-async"),
            },
        )


def _provide_privilege_separation():
    """As root, sshd refuses to start without these two, which a bare container lacks."""
    Path("/var/empty").mkdir(mode=0o755, exist_ok=True)
    try:
        pwd.getpwnam("sshd")
    except KeyError:
        subprocess.run(["/usr/sbin/useradd", "--system", "--shell", "/bin/false", "sshd"], check=False)
