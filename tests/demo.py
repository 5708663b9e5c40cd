"""`make demo`: runs examples/deploy.yml against the testbed, from the tarball given."""

import shlex
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from shop import Shop
from testbed.aws import Aws, moto
from testbed.kube import api_server
from testbed.playbooks import Ansible, install

NEW_VERSION = ("-e", "version=1.1 job_seconds=60")


def show(shop, title, *flags, ok=True):
    print(f"\n\n# {title}\n$ ansible-playbook examples/deploy.yml {shlex.join(flags)}", flush=True)
    process = shop.start(*flags, stderr=subprocess.STDOUT)
    for line in process.stdout:
        print(line, end="", flush=True)
    return shop.ansible.finish(process, ok=ok)


def main(tarball):
    print("Starting the testbed: a stand-in for AWS and a Kubernetes API server, both on loopback.", flush=True)
    with tempfile.TemporaryDirectory(prefix="gantry-demo-") as name:
        folder = Path(name)
        with (
            moto(folder / "moto") as port,
            Aws(port) as aws,
            api_server(folder / "cluster") as cluster,
            Ansible(folder, install(tarball.resolve(), folder / "collections")) as ansible,
        ):
            ansible.env["ANSIBLE_CALLBACK_RESULT_FORMAT"] = "yaml"
            ansible.env["ANSIBLE_FORCE_COLOR"] = str(sys.stdout.isatty())
            shop = Shop(ansible, aws, cluster)
            shop.ecs.steps = 3

            show(shop, "Deploy a stack, a service and a chart")
            again = show(shop, "Again: nothing changes")
            assert not any(result["changed"] for result in again.results)
            show(shop, "A removal is denied before anything changes", "-e", "exposed=false", ok=False)
            show(shop, "Plan a new version", *NEW_VERSION, "--check", "--diff")
            show(shop, "Apply the reviewed plan, and only that", *NEW_VERSION, "-e", "@approved.json")
    print("The demo went as it should, the one denied task included.")


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the servers stop then too.
    main(Path(sys.argv[1]))
