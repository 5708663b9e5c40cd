"""Tasks in plays, against the peers."""

import functools
import shutil
import statistics

from bench.measure import arrange, play_seconds, task_seconds
from bench.report import ms, row, table, verdict
from bench.work import PEERS
from testbed.processes import tool

HEADINGS = ("Task", "Gantry", "Peer", "Times faster", "Target")


class Plays:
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

    def race(self, label, connection, module, args_of, operation, goal, **how):
        self.ansible.hosts = self.inventories[connection]
        ours, theirs = task_seconds(self.ansible, self.work, module, args_of, operation, **how)
        row(label, ms(ours), ms(theirs), f"{theirs / ours:.1f}", verdict(goal, theirs / ours >= goal))

    def converged(self):
        table("Nothing to change", *HEADINGS)
        for module in PEERS:
            for connection in ("local", "SSH"):
                args_of, label = getattr(self.work, module), f"`{module}`, {connection}"
                self.race(label, connection, module, args_of, "converged", 10, rounds=self.rounds, extra=(30, 5))
        label, args_of = "`helm`, local, with a login program of 0.5 s", self.work.helm_with_login
        self.race(label, "local", "helm", args_of, "converged", 10, rounds=self.rounds, extra=(30, 5))

    def changes(self):
        table("Create and update, local", *HEADINGS)
        for operation in ("create", "update"):
            for module in PEERS:
                self.race(f"{operation} `{module}`", "local", module, getattr(self.work, module), operation, 5)

    def large(self):
        table("Large inputs and many hosts", *HEADINGS)
        work, slow = self.work, {"extra": (4, 1)}
        self.race("Chart of 500 objects, no change", "local", "helm", work.large_chart, "converged", 1)
        self.race("Chart of 500 objects, plan", "local", "helm", work.large_chart, "plan", 1)
        self.race("Chart of 500 objects, upgrade", "local", "helm", work.large_chart, "update", 1, **slow)
        label = "A pinned version from a 30 MB index, no change"
        self.race(label, "local", "helm", work.large_index, "converged", 10, extra=(20, 1))
        label = "`ecs_service` on 50 SSH hosts with 25 forks, no change"
        self.race(label, "50 hosts", "ecs_service", work.ecs_service, "converged", 5, flags=["--forks=25"], **slow)

    def first(self):
        table("What the first task on a target costs more", "Module", "Local", "SSH")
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
