"""Prints the benchmark's tables as Markdown. Name sections after the tarball to run only those."""

import argparse
import functools
import shutil
import signal
import statistics
import tempfile
from pathlib import Path

from bench.measure import arrange, binary_cost, play_seconds, task_seconds
from bench.work import PEERS, Work
from testbed.aws import Aws, moto
from testbed.kube import api_server
from testbed.playbooks import Ansible, install
from testbed.processes import tool
from testbed.sshd import sshd

BINARY_RUNS = 5


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def table(title, *headings):
    print(f"\n### {title}\n")
    row(*headings)
    print("|" + "---|" * len(headings))


def verdict(target, met):
    return f"{target}{'' if met else ' **missed**'}"


class Bench:
    def __init__(self, ansible, work, target, rounds):
        self.ansible, self.work, self.target, self.rounds = ansible, work, target, rounds
        remote = target.variables | {"ansible_python_interpreter": tool("python")}

        def alias(name):
            """Each name gets a connection of its own, as a real host would."""
            options = f"{remote['ansible_ssh_common_args']} -o HostName=127.0.0.1"
            return {"ansible_host": name, "ansible_ssh_common_args": options}

        self.inventories = {
            "local": ansible.hosts,
            "SSH": {"remote": remote},
            "50 hosts": {f"host{number}": remote | alias(f"host{number}") for number in range(50)},
        }

    def race(self, label, connection, module, args_of, operation, times, rounds, flags=()):
        self.ansible.hosts = self.inventories[connection]
        ours, theirs = task_seconds(self.ansible, self.work, module, args_of, operation, rounds, *flags)
        ratio = theirs / ours
        row(label, f"{ours * 1000:.0f} ms", f"{theirs * 1000:.0f} ms", f"{ratio:.1f}", verdict(times, ratio >= times))

    def all_services(self, title, operation, times, rounds):
        table(title, "Task", "Gantry", "Peer", "Times faster", "Target")
        for module in PEERS:
            for connection in ("local", "SSH"):
                args_of = getattr(self.work, module)
                self.race(f"`{module}`, {connection}", connection, module, args_of, operation, times, rounds)

    def converged(self):
        self.all_services("Nothing to change", "converged", 10, self.rounds)

    def create(self):
        self.all_services("Create, one round", "create", 5, 1)

    def update(self):
        self.all_services("Update, one round", "update", 5, 1)

    def large(self):
        table("A large chart, local, one round", "Task", "Gantry", "Peer", "Times faster", "Target")
        for operation in ("converged", "plan", "update"):
            self.race(f"Chart of 500 objects, {operation}", "local", "helm", self.work.large_chart, operation, 1, 1)

    def index(self):
        table("A repository with a 30 MB index, local, one round", "Task", "Gantry", "Peer", "Times faster", "Target")
        self.race("Pinned version, converged", "local", "helm", self.work.large_index, "converged", 10, 1)

    def hosts(self):
        table("50 SSH hosts, 25 forks, one round", "Task, on all hosts", "Gantry", "Peer", "Times faster", "Target")
        args_of = self.work.ecs_service
        self.race("`ecs_service`, converged", "50 hosts", "ecs_service", args_of, "converged", 5, 1, ["--forks=25"])

    def cost(self, module, args_of, operation):
        return binary_cost(self.work, module, arrange(self.work, module, args_of, operation, BINARY_RUNS), operation)

    def memory(self):
        table("The binary alone, with nothing to change", "Module", "Time", "Peak memory", "Target")
        for module, limit in (("ecs_service", 30), ("cfn_stack", 30), ("helm", 70)):
            seconds, megabytes = self.cost(module, getattr(self.work, module), "converged")
            row(
                f"`{module}`",
                f"{seconds * 1000:.0f} ms",
                f"{megabytes:.0f} MB",
                verdict(f"{limit} MB", megabytes < limit),
            )

    def growth(self):
        work = self.work

        def chart(operation, objects):
            return self.cost("helm", functools.partial(work.large_chart, objects=objects), operation)

        def stack(resources):
            return self.cost("cfn_stack", functools.partial(work.cfn_stack, resources=resources), "plan")

        def info(services):
            return binary_cost(work, "ecs_service_info", [work.ecs_service_info(services)] * BINARY_RUNS, "converged")

        table("The binary alone, with ten times the input", "Work", "Small", "Large", "Time, memory grow", "Target")
        for label, cost, size in (
            *((f"Chart objects, {op}", functools.partial(chart, op), 50) for op in ("converged", "plan", "update")),
            ("Stack resources, plan", stack, 50),
            ("Services, info", info, 100),
        ):
            small, large = cost(size), cost(10 * size)
            factors = [after / before for before, after in zip(small, large, strict=True)]
            shown = [f"{seconds * 1000:.0f} ms, {megabytes:.0f} MB" for seconds, megabytes in (small, large)]
            growth = ", ".join(f"{factor:.1f}" for factor in factors)
            row(f"{label}: {size} and {10 * size}", *shown, growth, verdict(12, max(factors) <= 12))

    def first(self):
        table("What the first task on a target costs more", "Binary", "Local", "SSH")
        caches = {"local": self.ansible.folder / "home/.cache", "SSH": self.target.home / ".cache"}
        for module in PEERS:
            args = arrange(self.work, module, getattr(self.work, module), "converged", 1)
            play = functools.partial(play_seconds, self.ansible, f"gantry.deploy.{module}", args, "converged")
            cells = []
            for connection, cache in caches.items():
                self.ansible.hosts = self.inventories[connection]
                play()
                extras = []
                for _ in range(self.rounds):
                    shutil.rmtree(next(cache.glob("gantry-*")))
                    extras.append(play() - play())
                cells.append(f"{statistics.median(extras):.1f} s")
            row(f"`{module}`", *cells)


SECTIONS = ("converged", "create", "update", "large", "index", "hosts", "memory", "growth", "first")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tarball", type=Path)
    parser.add_argument("sections", nargs="*", choices=SECTIONS)
    parser.add_argument("--rounds", type=int, default=3)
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
            bench = Bench(ansible, Work(folder, aws, cluster), target, args.rounds)
            for section in args.sections or SECTIONS:
                getattr(bench, section)()


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the servers stop then too.
    main()
