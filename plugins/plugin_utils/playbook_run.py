# SPDX-License-Identifier: GPL-3.0-or-later
"""One run of Ansible: whether it plans or applies, and what happens before its first task and after its last."""

from __future__ import annotations

import atexit
import contextlib
import datetime
import json
import os
import signal
import subprocess
import textwrap
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ansible import context
from ansible.errors import AnsibleError
from ansible.release import __version__ as ansible_version
from ansible.utils.display import Display

from . import binaries, controller, core, gate, plan_file, secret_sources, task_args, termination
from .approved import Approved
from .journal import Journal
from .notes import Note, Notes

LOADED_LATE = (
    "This run is to write or apply a plan, but gantry.deploy was loaded only after it had begun, so tasks may have run "
    "that no plan covers. Name the playbook gantry.deploy.plan or gantry.deploy.apply first on the command line, or "
    "enable the callback gantry.deploy.plan with callbacks_enabled in ansible.cfg."
)
SET_LATE = (
    "This task has a gantry_plan_out or gantry_approved that the run did not start with, and a plan is for a whole "
    "run. Set it in the environment, with -e, in the inventory or in a play's vars, to one value."
)
UNKNOWN_ADVICE = (
    "If it needs the result of a task that is not previewed, no stage will bring that. Pass it through "
    "gantry.deploy.known_after_apply, or give that task check_mode: false if it only reads."
)
STAGED_ADVICE = (
    "If a task cannot be planned until the changes before it are made, set gantry_staged (or GANTRY_STAGED=true). "
    "The plan then ends before that task, and the next one goes further."
)


class PlaybookRun:
    """The main process keeps this, and each task's fork inherits it."""

    def __init__(self) -> None:
        self.gate = gate.Gate()
        self.approved: Approved | None = None
        self.journal = Journal()
        # Which of our playbooks leads the run, if one does.
        self.playbook = ""
        self.is_late = self.is_quiet = self.is_ad_hoc = False
        # Why no task of this run may go on.
        self.fault = ""
        # The task that is under way: its name as written, and how many of that name have begun.
        self.position = ["", 0]
        # What to set up once the run is known to plan or apply.
        self.when_gated: Callable[[], None] = lambda: None
        self._begun: Counter[str] = Counter()
        self._has_started = self._has_stopped = False
        # The process that waits for this one, if this is a preflight.
        self._parent = 0

    @property
    def is_preflight(self) -> bool:
        return self.is_quiet

    @property
    def is_check(self) -> bool:
        return bool(context.CLIARGS.get("check"))

    @property
    def mode(self) -> str:
        return "plan" if self.gate.plan_out else "apply" if self.gate else ""

    def has_stopped(self) -> bool:
        """Whether the run has come to the end of a stage."""
        return self._has_stopped or (self.gate.staged and bool(self.journal.stops.all()))

    def load(self) -> None:
        """Takes our playbook off the command line. Voids an old plan at once, since the run may never start."""
        self.playbook = next(map(gate.playbook_named, core.named_playbooks()), "")
        if self.playbook:
            core.drop_first_playbook()
        with contextlib.suppress(AnsibleError):  # The start reports it.
            if self.is_check and (path := gate.combine(gate.from_environment()).plan_out):
                plan_file.void(path)

    def lead(self, runner: core.Runner) -> None:
        if not runner.playbooks:
            name = f"gantry.deploy.{self.playbook}"
            raise AnsibleError(f"Name your own playbook after this one: ansible-playbook {name} site.yml")
        if self.playbook == "plan":
            core.enter_check_mode(runner.manager)
            atexit.register(self._void_unless_started, runner)

    def _void_unless_started(self, runner: core.Runner) -> None:
        """Is for a playbook that Ansible cannot load. Only the start can tell the plan's file for certain."""
        with contextlib.suppress(AnsibleError):
            if not self._has_started and (path := self._find_gate(runner).plan_out):
                plan_file.void(path)

    def start(self, runner: core.Runner) -> None:
        self.is_late, self.is_ad_hoc = runner.is_late, not runner.playbooks
        termination.on_signal(termination.end_run)
        try:
            if any(map(gate.playbook_named, runner.playbooks)):
                raise AnsibleError(
                    "gantry.deploy.plan or gantry.deploy.apply must be the first playbook, and no later one."
                )
            self.gate, self._has_started = self._find_gate(runner), True
            runner.decrypt_again()
            if self.gate:
                self._open_gate(runner)
        except AnsibleError as error:
            self.fault = error.message
            raise

    def _find_gate(self, runner: core.Runner) -> gate.Gate:
        variables = list(runner.variables(gate.is_ours))
        gate.check_variables(name for name, _ in variables)
        gate.check_environment_keyword(runner.environment_names())
        given = task_args.as_json_data({"": gate.readable(variables)})[""]
        return gate.combine([*gate.from_environment(), *given], self.playbook)

    def _open_gate(self, runner: core.Runner) -> None:
        if self.gate.plan_out and not self.is_check:
            raise AnsibleError("GANTRY_PLAN_OUT is set, so this run is to write a plan. Add --check.")
        if self.gate.plan_out:
            plan_file.void(self.gate.plan_out)
        if self.is_late:
            raise AnsibleError(LOADED_LATE)
        core.require_support()
        if isinstance(path := self.gate.plan_out or self.gate.approved, Path):
            os.environ[gate.OUTER_PLAN] = str(path)
            if self.playbook:  # An ansible-playbook that a task starts must not take itself for ungated.
                os.environ[f"GANTRY_{gate.PLAYBOOKS[self.playbook].upper()}"] = str(path)
        if self.is_check:
            core.keep_facts_in_memory(runner.manager)
        self.when_gated()
        if self.gate.approved is not None:
            self.approved = Approved(plan_file.read(self.gate.approved))
            if self.gate.max_age:
                controller.ask("age", plan={"made": self.approved.plan["made"]}, max_age=self.gate.max_age)
            if not self.is_ad_hoc:
                self._preflight(runner, self.approved.plan)

    def _preflight(self, runner: core.Runner, plan: plan_file.Plan) -> None:
        Display().display("Checking the whole run against the approved plan.", stderr=True)
        journal, answers, parent = Journal(), Notes("answers"), os.getpid()

        def enter() -> None:
            self.journal, self.is_quiet, self._parent = journal, True, parent
            termination.on_signal(termination.end_run)
            core.keep_facts_in_memory(runner.manager)

        succeeded = core.replay_in_check_mode(
            runner, enter, lambda text: answers.add({"text": text}), lambda: [note["text"] for note in answers.all()]
        )
        log = {**journal.log(), "succeeded": succeeded, "hosts": runner.limited_hosts(), "made": _selection()}
        if refusals := controller.ask("preflight", plan=plan, log=log)["refusals"]:
            Display().display("\n\n".join(refusals), color="red", stderr=True)
            ran = sorted({ascii(note["task"]) for note in journal.admitted.all()})
            but = f" Only the approved tasks that run while planning have run: {', '.join(ran)}." if ran else ""
            raise AnsibleError(f"This run is not the one that was approved, so none of it was applied.{but}")

    def check_settings(self, variables: Mapping[str, object], render: Callable[[object], object]) -> None:
        """Fails a task if the run has a fault, or if the task has a setting that the run did not start with."""
        if self.fault:
            raise AnsibleError(self.fault)
        # A plan that is given as content is large, and the run has read it already.
        names = ["gantry_plan_out", *["gantry_approved"] * (not isinstance(self.gate.approved, Mapping))]
        own = gate.combine((name, render(variables[name])) for name in names if name in variables)
        expected = self.gate.plan_out or self.gate.approved
        is_other = own.plan_out not in (None, self.gate.plan_out) or own.approved not in (None, self.gate.approved)
        if is_other and not (self.playbook and (own.plan_out or own.approved) == expected):
            if own.plan_out and self.is_check:
                plan_file.void(own.plan_out)
            raise AnsibleError(LOADED_LATE if self.is_late else SET_LATE)

    def admit(self, task: Note) -> str:
        """Returns why a preflight must not run a task with check_mode: false, or "" if that was approved."""
        assert self.approved
        plan = self.approved.part_for(task["module"], {note["step"] for note in self.journal.admitted.all()})
        answer = controller.ask("admit", plan=plan, log={"run": self.journal.log()["run"]}, task=task)
        if not answer["refusal"]:
            self.journal.admitted.add({"step": answer["step"], "task": self.position[0]})
        return str(answer["refusal"])

    def next_play(self, private_variables: list[str]) -> None:
        secret_sources.private_variables.update(private_variables)

    def next_task(self, name: str) -> None:
        if self._parent not in (0, os.getppid()):  # The run was killed, and nobody waits for its preflight.
            signal.raise_signal(signal.SIGTERM)
        self._begun[name] += 1
        self.position = [name, self._begun[name]]
        if self.approved and (stop := self.approved.plan.get("stop")):
            self._has_stopped |= [stop["task"], stop["occurrence"]] == self.position
        self.journal.catch_up()
        secret_sources.begin_task()

    def finish(self, runner: core.Runner) -> None:
        if self.fault:
            raise AnsibleError(self.fault)
        if self.gate.plan_out:
            self._write_plan(runner, self.gate.plan_out)
        elif self.approved:
            recap = controller.ask("recap", plan=self.approved.plan, log=self.journal.log())
            for note in recap["notes"] or []:
                Display().display(note, stderr=True)
            for warning in recap["warnings"] or []:
                Display().warning(warning)
            self._check_progress(self.approved.plan)
            _tell_stop(self.approved.plan)

    def _check_progress(self, plan: plan_file.Plan) -> None:
        """Fails a stage that had no change to show and has made none, since the next plan would be the same."""
        others = (*(plan["other_tasks"] or ()), *self.journal.others.all())
        if plan.get("stop") and not plan["entries"] and all(other["status"] != "changes" for other in others):
            raise AnsibleError(f"This stage changed nothing, so the next plan would stop too. {_why_stopped(plan)}")

    def _write_plan(self, runner: core.Runner, path: Path) -> None:
        log = {**self.journal.log(), "succeeded": runner.has_succeeded(), "made": _origin(runner.playbooks)}
        made = controller.ask("assemble", log=log)
        plan = plan_file.write(path, made["plan"], made["comment"], made["page"])
        written = f"{path.name}, {plan_file.beside(path, '.md').name} and {plan_file.beside(path, '.html').name}"
        if plan["complete"]:
            runner.set_stat("gantry_plan", plan)
            Display().display(f"Wrote the plan to {written}.", stderr=True)
            _tell_stop(plan)
            return
        message = f"Wrote {written}, but a task failed or was refused, so this plan cannot be applied."
        if runner.has_succeeded():
            raise AnsibleError(message)
        stages_may_help = any(failure["may_end_stage"] for failure in log["failed"])
        Display().warning(f"{message} {STAGED_ADVICE}" if stages_may_help else message)


def _tell_stop(plan: plan_file.Plan) -> None:
    if stop := plan.get("stop"):
        message = f"More is to come: this stage ends before the task {stop['task']!a}. Once it is applied, plan again."
        Display().display(f"{message}\n{_why_stopped(plan)}", color="bright yellow", stderr=True)


def _why_stopped(plan: plan_file.Plan) -> str:
    cause = f"The task {plan['stop']['task']!a} failed with {textwrap.shorten(plan['stop']['message'], 400)!a}."
    return f"{cause} {UNKNOWN_ADVICE}" if plan["summary"]["not_previewed"] else cause


def _selection() -> dict[str, str]:
    flags = {name: context.CLIARGS.get(name) for name in ("tags", "skip_tags", "start_at_task")}
    chosen = {name: value if isinstance(value, str) else ",".join(sorted(value or ())) for name, value in flags.items()}
    words = (f"--{name.replace('_', '-')}={value}" for name, value in chosen.items() if value not in ("", "all"))
    return {"selection": " ".join(words)}


def _origin(playbooks: tuple[str, ...]) -> dict[str, Any]:
    origin = {"at": datetime.datetime.now(datetime.timezone.utc).isoformat(), "ansible": ansible_version}
    with contextlib.suppress(OSError):  # Only an installed collection has a manifest.
        origin["gantry"] = json.loads(Path(binaries.ROOT, "MANIFEST.json").read_bytes())["collection_info"]["version"]
    with contextlib.suppress(OSError, subprocess.CalledProcessError):
        folder = os.path.dirname(os.path.abspath(playbooks[0])) if playbooks else None
        head = subprocess.run(["git", "rev-parse", "HEAD"], cwd=folder, capture_output=True, text=True, check=True)
        origin["commit"] = head.stdout.strip()
    return {**origin, **_selection(), "playbooks": [os.path.relpath(playbook) for playbook in playbooks]}


run = PlaybookRun()
