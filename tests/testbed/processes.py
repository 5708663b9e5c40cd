"""Finds the testbed's programs, and runs them where they cannot reach a real account or cluster."""

import contextlib
import os
import socket
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def tool(name, environment="main"):
    path = ROOT / ".tools" / environment / "bin" / name
    if not path.exists():
        raise FileNotFoundError(f"{path} is missing; `make test` installs it")
    return str(path)


def sealed_environment(home):
    """Returns an environment that inherits no credentials, proxies or configuration."""
    home = Path(home)
    home.mkdir(parents=True, exist_ok=True)
    return {
        "PATH": os.defpath,
        "HOME": str(home),
        "LANG": "C.UTF-8",
        "AWS_EC2_METADATA_DISABLED": "true",
        # Nothing listens here. Role and SSO profiles of other programs ignore the general variable.
        **{f"AWS_ENDPOINT_URL{service}": "http://127.0.0.1:9" for service in ("", "_STS", "_SSO", "_SSO_OIDC")},
        "KUBECONFIG": str(home / "no-kubeconfig"),
        "HELM_CACHE_HOME": str(home / "helm/cache"),
        "HELM_CONFIG_HOME": str(home / "helm/config"),
        "HELM_DATA_HOME": str(home / "helm/data"),
    }


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def accepts(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def wait_for(condition, what, timeout=60):
    deadline = time.monotonic() + timeout
    while not (outcome := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.05)
    return outcome


@contextlib.contextmanager
def server(command, folder, ready, env=None):
    """Runs a server from when ready() holds until the block ends."""
    name = Path(command[0]).name
    environment = sealed_environment(folder) | (env or {})
    log = Path(folder) / f"{name}.log"
    with log.open("w") as output:
        process = subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output)

    def is_up():
        if process.poll() is not None:
            raise RuntimeError(f"{name} ended early:\n{log.read_text()[-2000:]}")
        return ready()

    try:
        wait_for(is_up, name, timeout=180)
        yield process
    finally:
        process.kill()  # Its data is scratch, and the API server takes long to stop politely.
        process.wait()


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False
