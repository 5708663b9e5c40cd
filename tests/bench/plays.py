"""Tasks in plays, against the peers."""

import functools
import shutil
import statistics

from bench.converged import GOAL
from bench.measure import arrange, wall_seconds
from bench.report import ms, row, table, verdict
from bench.turns import DEBUG, Rival, task_seconds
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

    def _tasks(self, action, module, args_of, operation, count):
        all_args = arrange(self.work, module, args_of, operation, count)
        peer_needs = {"binary_path": tool("helm")} if action == PEERS["helm"] else {}
        return [{action: args | peer_needs, "check_mode": operation == "plan"} for args in all_args]

    def race(self, label, connection, module, args_of, operation, goal, *, counts=(10, 2), rounds=None, flags=()):
        """Gantry has the larger count of tasks in a turn, and a turn before and after each of the peer's."""
        self.ansible.hosts = self.inventories[connection]
        rivals = [
            Rival(functools.partial(self._tasks, action, module, args_of, operation), count, operation != "converged")
            for action, count in zip((f"gantry.deploy.{module}", PEERS[module]), counts, strict=True)
        ]
        ours, theirs = task_seconds(self.ansible, [*rivals, rivals[0]], rounds or self.rounds, *flags).values()
        row(label, ms(ours), ms(theirs), f"{theirs / ours:.1f}", verdict(goal, theirs / ours >= goal))

    def _added_seconds(self, task, more=100):
        """Returns what each further task adds to a whole run. The long run stands between two short ones."""
        before, long, after = (wall_seconds(self.ansible.play, [task] * count) for count in (1, 1 + more, 1))
        return (long - statistics.mean([before, after])) / more

    def whole_runs(self):
        """Unlike a turn within a play, this counts the reading of each task, and `debug` runs without Gantry."""
        table("Nothing to change, in runs of their own", "Task", "Gantry", "`debug`", "Ratio", "Target")
        self.ansible.hosts = self.inventories["local"]
        for module in PEERS:
            (task,) = self._tasks(f"gantry.deploy.{module}", module, getattr(self.work, module), "converged", 1)
            self.ansible.play([task])  # Fills the cache.
            turns = [tuple(map(self._added_seconds, (task, *DEBUG.tasks(1)))) for _ in range(self.rounds)]
            ours, debug = map(statistics.median, zip(*turns, strict=True))
            row(f"`{module}`", ms(ours), ms(debug), f"{ours / debug:.1f}", verdict(GOAL, ours / debug <= GOAL))

    def over_ssh(self):
        table("Nothing to change, over SSH", *HEADINGS)
        for module in PEERS:
            self.race(f"`{module}`", "SSH", module, getattr(self.work, module), "converged", 12, counts=(15, 2))

    def changes(self):
        table("Create and update, local", *HEADINGS)
        for operation in ("create", "update"):
            for module in PEERS:
                self.race(f"{operation} `{module}`", "local", module, getattr(self.work, module), operation, 5)

    def large(self):
        table("Large inputs and many hosts", *HEADINGS)
        work, slow = self.work, {"counts": (2, 1), "rounds": 1}
        self.race("Chart of 500 objects, no change", "local", "helm", work.large_chart, "converged", 1)
        self.race("Chart of 500 objects, plan", "local", "helm", work.large_chart, "plan", 1, counts=(2, 2))
        self.race("Chart of 500 objects, upgrade", "local", "helm", work.large_chart, "update", 1, **slow)
        label = "A pinned version from a 30 MB index, no change"
        self.race(label, "local", "helm", work.large_index, "converged", 10, counts=(10, 1), rounds=1)
        label = "`ecs_service` on 50 SSH hosts with 25 forks, no change"
        self.race(label, "50 hosts", "ecs_service", work.ecs_service, "converged", 5, flags=["--forks=25"], **slow)

    def first(self):
        table("What the first task on a target costs more", "Module", "Local", "SSH")
        caches = {"local": self.ansible.folder / "home/.cache", "SSH": self.target.home / ".cache"}
        for module in PEERS:
            tasks = self._tasks(f"gantry.deploy.{module}", module, getattr(self.work, module), "converged", 1)
            play = functools.partial(wall_seconds, self.ansible.play, tasks)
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
