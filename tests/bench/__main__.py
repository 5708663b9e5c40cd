"""Prints the benchmark's tables as Markdown. Name sections after the tarball to run only those."""

import argparse
import signal
import tempfile
from pathlib import Path

from bench import assembly, binaries, chart, converged, distance, fleet, kubernetes, plans
from bench.plays import Plays
from bench.work import Work
from testbed.aws import Aws, moto
from testbed.kube import api_server
from testbed.playbooks import Ansible, install
from testbed.sshd import sshd

SECTIONS = {
    "kubernetes": kubernetes.race,
    "helm": converged.helm,
    "aws": converged.aws,
    "runs": Plays.whole_runs,
    "ssh": Plays.over_ssh,
    "far-helm": lambda plays: distance.against_helm(plays.work),
    "far-aws": lambda plays: distance.aws(plays.work),
    "memory": lambda plays: binaries.memory(plays.work),
    "fleet": fleet.deploy,
    "gate": plans.overhead,
    "flat": plans.growth,
    "no_log": plans.hidden_loops,
    "gated": plans.against_peer,
    "assembly": assembly.peak_memory,
    "changes": Plays.changes,
    "first": Plays.first,
    "large": Plays.large,
    "growth": lambda plays: binaries.growth(plays.work),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tarball", type=Path)
    parser.add_argument("sections", nargs="*", choices=SECTIONS)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--chart", type=Path, help="a real chart to install beside the helm program")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory(prefix="gantry-bench-") as name:
        folder = Path(name)
        with (
            moto(folder / "moto") as port,
            Aws(port) as aws,
            api_server(folder / "cluster") as cluster,
            sshd(folder / "sshd") as target,
            Ansible(folder, install(args.tarball.resolve(), folder / "collections")) as ansible,
        ):
            ansible.add_peers()
            ansible.env["ANSIBLE_PIPELINING"] = "true"
            plays = Plays(ansible, Work(folder, aws, cluster), target, args.rounds)
            for section in args.sections or SECTIONS:
                SECTIONS[section](plays)
            if args.chart:
                chart.against_helm(plays.work, args.chart.resolve())


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the servers stop then too.
    main()
