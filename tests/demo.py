"""`make demo`: runs examples/deploy.yml against the testbed, from the tarball given."""

import json
import shlex
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from shop import PLAYBOOK, Shop
from testbed import ansibles
from testbed.aws import Aws, moto
from testbed.kube import api_server
from testbed.playbooks import Ansible, install


def show(ansible, title, ours, *flags, ok=True):
    print(f"\n\n# {title}\n$ ansible-playbook {ours} examples/deploy.yml {shlex.join(flags)}", flush=True)
    process = ansible.start("ansible-playbook", ours, PLAYBOOK, *flags, stderr=subprocess.STDOUT)
    for line in process.stdout:
        print(line, end="", flush=True)
    return ansible.finish(process, ok=ok)


def plan(ansible, title, *flags):
    show(ansible, title, "gantry.deploy.plan", *flags)
    print(f"$ cat plan.md\n{(ansible.folder / 'plan.md').read_text()}")


def apply(ansible, title, *flags, ok=True):
    """Returns whether anything changed."""
    return any(result["changed"] for result in show(ansible, title, "gantry.deploy.apply", *flags, ok=ok).results)


def main(tarball, which_ansible):
    print(f"This is ansible-core {ansibles.version(which_ansible)}.")
    print("Starting the testbed: a stand-in for AWS and a Kubernetes API server, both on loopback.", flush=True)
    with tempfile.TemporaryDirectory(prefix="gantry-demo-") as name:
        folder = Path(name)
        with (
            moto(folder / "moto") as port,
            Aws(port) as aws,
            api_server(folder / "cluster") as cluster,
            Ansible(folder, install(tarball.resolve(), folder / "collections"), which_ansible) as ansible,
        ):
            ansible.env["ANSIBLE_CALLBACK_RESULT_FORMAT"] = "yaml"
            ansible.env["ANSIBLE_FORCE_COLOR"] = str(sys.stdout.isatty())
            Shop(ansible, aws, cluster).ecs.steps = 3

            plan(ansible, "Plan the first deploy, from an empty account and cluster")
            assert apply(ansible, "Apply that plan")
            plan(ansible, "Plan version 1.1", "-e", "version=1.1")
            assert "task `Migrate the database`" in (folder / "plan.md").read_text()
            assert not apply(ansible, "Another version is refused, with nothing written", "-e", "version=6.6", ok=False)
            assert apply(ansible, "The reviewed one is applied", "-e", "version=1.1")

            broken = ("-e", "version=1.2 job_seconds=60 smoke_test=false")
            plan(
                ansible,
                "Plan version 1.2, as a release that is whole or goes back",
                *broken,
                "-e",
                "gantry_atomic=true",
            )
            assert apply(
                ansible, "Its smoke test fails, so the stack, the service and the chart go back", *broken, ok=False
            )
            print(f"$ cat plan.receipt.md\n{(folder / 'plan.receipt.md').read_text()}")
            assert ansible.receipt()["state"] == "undone"
            plan(ansible, "A plan of version 1.1 finds nothing to deploy", "-e", "version=1.1")
            assert json.loads((folder / "plan.json").read_text())["entries"] == []
    print("The demo went as it should, the refusal and the undo included.")


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the servers stop then too.
    main(Path(sys.argv[1]), sys.argv[2])
