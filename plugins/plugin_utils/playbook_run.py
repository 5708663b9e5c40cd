# SPDX-License-Identifier: GPL-3.0-or-later
"""Reports to the gate what happens in Ansible's main process: the start of a run, its preflight, and its end."""

import atexit
import contextlib
import os
import signal
from collections.abc import Callable, Mapping
from typing import Any

from ansible import context
from ansible.errors import AnsibleActionFail, AnsibleError
from ansible.release import __version__ as ansible_version

from . import binaries, termination
from .core import command_line, fact_cache, private, replay, undo
from .core.runner import Runner
from .core.versions import register_secrets
from .gate import gate
from .task_args import as_json_data

# The exit status of an apply whose stage leaves more to come. Ansible has 1 to 6, 8, 99, 250 and 255.
MORE_TO_COME = 20


def _playbook_named(argument: str) -> str:
    """Returns which of our playbooks an argument of ansible-playbook names, by its full name or its path, or ""."""
    for name in ("plan", "apply", "undo"):
        is_its_path = os.path.realpath(argument) == os.path.realpath(f"{binaries.ROOT}/playbooks/{name}.yml")
        if is_its_path or argument.removesuffix(".yml") == f"gantry.deploy.{name}":
            return name
    return ""


def _is_ours(name: str) -> bool:
    return name[:6].lower() == "gantry"


class PlaybookRun:
    """The main process keeps this, and each task's fork inherits it."""

    def __init__(self) -> None:
        # Which of our playbooks leads the run, if one does.
        self.playbook = ""
        self.is_gated = self.is_preflight = self.is_undoing = False
        # The gate's answer to the start of the run, and to that of the task which is under way.
        self.opened: dict[str, Any] = {"watched": ["gantry_plan_out", "gantry_approved"]}
        self.position: object = None
        # The variables of the private prompts so far.
        self.private_variables: set[str] = set()
        # What to set up once the run is known to plan or apply.
        self.when_gated: Callable[[], None] = lambda: None
        # Why the run could not start. A task may still be forked off, if Gantry was loaded late.
        self._fault = ""
        self._parent = 0

    def load(self) -> None:
        """Takes our playbook off the command line. Has an old plan voided at once, since the run may never start."""
        self.playbook = next(map(_playbook_named, command_line.named_playbooks()), "")
        if self.playbook:
            command_line.drop_first_playbook()
        if context.CLIARGS.get("check"):
            with contextlib.suppress(AnsibleError):  # The start reports it.
                gate.ask("abandon", environment=dict(os.environ))

    def lead(self, runner: Runner) -> None:
        if not runner.playbooks:
            name = f"gantry.deploy.{self.playbook}"
            raise AnsibleError(f"Name your own playbook after this one: ansible-playbook {name} site.yml")
        if self.playbook == "plan":
            command_line.enter_check_mode(runner.manager)
            atexit.register(self._abandon_unless_started, runner)

    def _abandon_unless_started(self, runner: Runner) -> None:
        with contextlib.suppress(AnsibleError):
            if "phase" not in self.opened:
                gate.ask("abandon", **self._sources(runner))

    def _sources(self, runner: Runner) -> dict[str, object]:
        found = {"variables": list(runner.variables(_is_ours)), "keyword": runner.environment_names()}
        return dict(as_json_data({**found, "playbook": self.playbook, "environment": os.environ}))

    def start(self, runner: Runner) -> None:
        termination.on_signal(termination.end_run)
        try:
            self._open(runner)
        except AnsibleError as error:
            self._fault = error.message
            self._publish_receipt(runner)
            raise

    def _open(self, runner: Runner) -> None:
        if any(map(_playbook_named, runner.playbooks)):
            raise AnsibleError(
                "gantry.deploy.plan, gantry.deploy.apply or gantry.deploy.undo must be the first playbook."
            )
        runner.decrypt_again()
        is_check = bool(context.CLIARGS.get("check"))
        command = {"playbooks": runner.playbooks, "check": is_check, "flags": command_line.selection()}
        about = {"late": runner.is_late, "ansible": ansible_version, "root": binaries.ROOT}
        self.opened = gate.ask("open", **self._sources(runner), **command, **about)
        self.is_gated = self.opened["phase"] != "ungated"
        if not self.is_gated:
            return
        private.require_support()
        os.environ.update(self.opened["export"])
        if is_check:
            fact_cache.keep_facts_in_memory(runner.manager)
        self.when_gated()
        if self.opened["phase"] in ("preflight", "tracing"):
            self._preflight(runner)

    def _preflight(self, runner: Runner) -> None:
        parent = os.getpid()

        def enter() -> None:
            self.is_preflight, self._parent = True, parent
            termination.on_signal(termination.end_run)
            fact_cache.keep_facts_in_memory(runner.manager)

        succeeded = replay.in_check_mode(runner, enter, lambda text: gate.ask("prompt answered", text=text))
        sequel = gate.ask("preflight ended", succeeded=succeeded, hosts=runner.limited_hosts())
        replay.answer_prompts(sequel["answers"] or [])
        if not sequel["runs"]:
            command_line.drop_all_playbooks()
        elif self.opened["keeps_routes"]:
            termination.interrupt_on_signal()

    def check_settings(self, variables: Mapping[str, object], render: Callable[[object], object], ours: bool) -> None:
        """Fails a task if the run has a fault, or if the task has a setting that the run did not start with."""
        if self._fault:
            raise AnsibleActionFail(self._fault)
        own = [{"name": name, "value": render(variables[name])} for name in self.opened["watched"] if name in variables]
        names = list(filter(_is_ours, map(str, variables))) if ours else []
        if own or names:
            gate.ask("settings", **as_json_data({"variables": own, "names": names}))

    def next_play(self, hosts: str) -> None:
        if self.is_gated and context.CLIARGS.get("check"):
            gate.ask("next play", text=hosts)

    def next_task(self, name: str, line: str) -> None:
        if self._parent not in (0, os.getppid()):  # The run was killed, and nobody waits for its preflight.
            signal.raise_signal(signal.SIGTERM)
        placement = gate.ask("next task", text=name, line=line)
        self.position = placement["position"]
        register_secrets(placement["secrets"] or ())

    def finish(self, runner: Runner) -> int:
        if self._fault:
            raise AnsibleError(self._fault)
        if self._is_under_plan():
            finished = self._end_under_plan(runner, succeeded=not runner.has_lost_hosts())
        else:
            finished = gate.ask("finish", succeeded=runner.has_succeeded())
        if finished["artifact"]:
            runner.set_stat("gantry_plan", finished["artifact"])
        return MORE_TO_COME if finished["more_to_come"] else 0

    def cut_short(self, runner: Runner, *, is_interrupted: bool) -> bool:
        if self._fault or not self._is_under_plan():
            return False
        self._end_under_plan(runner, succeeded=False, interrupted=is_interrupted)
        return True

    def _is_under_plan(self) -> bool:
        return self.opened.get("phase") in ("preflight", "tracing")

    def _end_under_plan(self, runner: Runner, **ending: object) -> dict[str, Any]:
        """Runs the undo if the gate has one, and returns its answer to the run's end."""
        ending["hosts"] = runner.limited_hosts()
        try:
            if tasks := gate.ask("playbooks ended", **ending):
                self.is_undoing = True
                undo.run_tasks(runner, tasks)
            return dict(gate.ask("finish", **ending))
        finally:
            self._publish_receipt(runner)

    def _publish_receipt(self, runner: Runner) -> None:
        with contextlib.suppress(AnsibleError):  # The gate may be gone.
            if receipt := gate.ask("receipt"):
                runner.set_stat("gantry_receipt", receipt)


run = PlaybookRun()
