"""Plans and applies a list of tasks through the real gate and the real modules, without Ansible."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from testbed.gate import Gate, GateError


@dataclass
class Plan:
    path: Path
    id: str
    entries: list
    results: list

    @property
    def receipt(self):
        return json.loads(self.path.with_suffix(".receipt.json").read_text())

    def lose_receipt(self):
        self.path.with_suffix(".receipt.json").unlink(missing_ok=True)


@dataclass
class Undone:
    """The results of an undo's tasks, and the message that it failed with or None."""

    results: list
    error: str | None


class Pipeline:
    """A task is a module's name and its arguments, or a function from the earlier tasks' results to those.

    It takes a tenth of Ansible's time. `how` goes to each Modules.start.
    """

    def __init__(self, modules, **how):
        self._modules, self._how = modules, how
        # The module that is under way, for a test that kills it.
        self.process = None

    def plan(self, tasks, *, atomic=False):
        path = self._modules.folder / f"plan-{os.urandom(4).hex()}.json"
        with self._gate({"GANTRY_PLAN_OUT": path, "GANTRY_ATOMIC": str(atomic)}, check=True) as gate:
            results = self._play(gate, tasks, check=True)
            assert not results[-1].get("failed"), results[-1]["msg"]
            gate.ask("finish", succeeded=True)
        file = json.loads(path.read_text())
        return Plan(path, file["id"], file["entries"], results)

    def attempt(self, plan, tasks, *, check=False, until=None, rescue=(), after_preflight=lambda: None):
        """Applies the plan, and returns the results up to the first failure. That may be the preflight's.

        With `until`, the real run dies after that many tasks. Those in `rescue` follow in the real run alone.
        """
        try:
            with self._gate({"GANTRY_APPROVED": plan.path}, check=check) as gate:
                replayed = self._play(gate, tasks, check=True)
                if not gate.ask("preflight ended", succeeded=not replayed[-1].get("failed"))["runs"]:
                    self._end(gate, succeeded=True)
                    return replayed
                after_preflight()
                results = self._play(gate, tasks[:until], check=check, rescue=rescue)
                if until is None and not rescue:
                    self._end(gate, succeeded=not results[-1].get("failed"))
                return results
        except GateError as error:
            return [{"changed": False, "failed": True, "msg": str(error)}]

    def fail_atomically(self, plan, tasks, *, before_undo=lambda: None):
        """Applies an atomic plan up to its first failure, or else fails after its last task. The undo follows."""
        with self._gate({"GANTRY_APPROVED": plan.path}, check=False) as gate:
            replayed = self._play(gate, tasks, check=True)
            gate.ask("preflight ended", succeeded=not replayed[-1].get("failed"))
            self._play(gate, tasks, check=False)
            before_undo()
            return self._end(gate, succeeded=False)

    def undo(self, plan, tasks, *, check=False, before_undo=lambda: None):
        """Does what gantry.deploy.undo does. before_undo is called once the tasks have been replayed."""
        with self._gate({"GANTRY_APPROVED": plan.path}, check=check, playbook="undo") as gate:
            self._play(gate, tasks, check=True, goes_on=True)
            gate.ask("preflight ended", succeeded=True)
            before_undo()
            return self._end(gate, succeeded=True, check=check)

    def apply(self, plan, tasks, **how):
        results = self.attempt(plan, tasks, **how)
        assert not results[-1].get("failed"), results[-1]["msg"]
        return results

    def refusal(self, plan, tasks):
        """Applies a plan that must be refused with nothing written, and returns the message."""
        results = self.attempt(plan, tasks)
        assert "not in the approved plan" in results[-1].get("msg", ""), results[-1]
        assert not any(result["changed"] for result in results)
        return results[-1]["msg"]

    def _gate(self, environment, *, check, playbook=""):
        gate = Gate(self._modules.folder, self._modules.env)
        try:
            gate.ask("open", environment=environment, playbooks=["site.yml"], check=check, playbook=playbook)
        except GateError:
            gate.close()
            raise
        return gate

    def _end(self, gate, *, succeeded, check=False):
        undone = Undone([], None)
        for task in gate.ask("playbooks ended", succeeded=succeeded) or ():
            undone.results.append(self._run(gate, task["name"], task["module"], {}, check=check, undoes=task["number"]))
        try:
            gate.ask("finish", succeeded=succeeded)
        except GateError as error:
            undone.error = str(error)
        return undone

    def _play(self, gate, tasks, *, check, rescue=(), goes_on=False):
        results = []
        for number, task in enumerate([*tasks, *rescue], 1):
            module, args = task(results) if callable(task) else task
            results.append(self._run(gate, f"task {number}", module, args, check=check, in_rescue=number > len(tasks)))
            if results[-1].get("failed") and not goes_on:
                break
        return results

    def _run(self, gate, name, module, args, **task):
        def run(given):
            self.process = self._modules.start(module, given, check=task["check"], **self._how)
            return self._modules.finish(self.process, may_be_killed=True)

        return gate.run_task(name, module, args, run, **task)
