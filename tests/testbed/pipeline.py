"""Plans and applies a list of tasks with the binaries alone, carrying what the launcher would carry."""

import os
from dataclasses import dataclass


@dataclass
class Plan:
    id: str
    entries: list
    results: list


class Pipeline:
    """A task is a module's name and its arguments, or a function from the earlier tasks' results to those.

    It takes a tenth of Ansible's time. `how` goes to each Modules.start.
    """

    def __init__(self, modules, **how):
        self._modules, self._how = modules, how

    def plan(self, tasks):
        run = {"id": os.urandom(8).hex(), "mode": "plan"}
        results, entries = self._play(tasks, run, check=True)
        assert not results[-1].get("failed"), results[-1]["msg"]
        return Plan(run["id"], entries, results)

    def attempt(self, plan, tasks, *, check=False):
        """Applies the plan, and returns the results up to the first failure."""
        run = {"id": os.urandom(8).hex(), "mode": "apply", "plan": plan.id, "approved": plan.entries}
        return self._play(tasks, run, check=check)[0]

    def apply(self, plan, tasks):
        results = self.attempt(plan, tasks)
        assert not results[-1].get("failed"), results[-1]["msg"]
        return results

    def refusal(self, plan, tasks):
        """Applies a plan that must be refused with nothing written, and returns the message."""
        results = self.attempt(plan, tasks)
        assert "not in the approved plan" in results[-1].get("msg", ""), results[-1]
        assert not any(result["changed"] for result in results)
        return results[-1]["msg"]

    def _play(self, tasks, run, *, check):
        results, entries, records = [], [], []
        for step, task in enumerate(tasks, 1):
            module, args = task(results) if callable(task) else task
            context = {**run, "step": step, "host": "localhost", "task": f"task {step}", "key": "0" * 64}
            record = {"wants": step}
            while record.get("wants"):
                given = {**args, "_gantry_run": {**context, "records": records, "held": record["wants"]}}
                result = self._modules.finish(self._modules.start(module, given, check=check, **self._how))
                record = result.pop("_gantry_record")
            entries += [record.pop("entry")] if "entry" in record else []
            records.append(record)
            results.append(result)
            if result.get("failed"):
                break
        return results, entries
