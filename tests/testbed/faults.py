"""The fault sweep: each kind of fault, at each API call of an operation in turn."""

import itertools
import random
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from testbed.pipeline import Pipeline
from testbed.proxy import Drop, Hang, Proxy

# Each fault, and what a failure that it causes must mention.
CAUSES = {
    "throttled": r"throttl|rate exceeded|too many requests",
    "broken": r"internal error|error on the server",
    "lost reply": r"EOF|connection|no answer",
    "denied": r"not authorized|forbidden",
    "hang": r"time(d)? ?out|deadline|no answer",
    "killed": None,
}
DEADLINE_SECONDS = 60


@dataclass
class Trial:
    """One operation on a target of its own, arranged and ready to run."""

    proxy: Proxy
    module: str
    # With a short timeout for each request, so that a hang ends soon.
    args: dict
    # Asserts the right end state, and that nothing was made twice.
    verify: Callable[[], None]
    # Returns something that differs once a write has happened.
    snapshot: Callable[[], object]
    # Added for the rerun.
    rerun_args: dict = field(default_factory=dict)


@dataclass
class UndoTrial:
    """A target of its own in its earlier state, and the tasks for a Pipeline that change it."""

    proxy: Proxy
    tasks: list
    # Asserts that the earlier state is back.
    verify: Callable[[], None]


class Sweep:
    """Call it with a context manager function that yields a fresh Trial. It returns the runs made."""

    def __init__(self, modules, seed, *, everything):
        self._modules = modules
        self._random = random.Random(seed)
        self._everything = everything

    def __call__(self, arrange):
        with arrange() as trial:
            positions = range(self._count_calls(trial))
        if self._everything:
            cases = list(itertools.product(positions, CAUSES))
        else:
            cases = [(self._random.choice(positions), fault) for fault in CAUSES]
        for position, fault in cases:
            with arrange() as trial:
                injection = _Injection(trial.proxy, position, fault)
                try:
                    self._try(trial, injection)
                except Exception as error:
                    error.add_note(f"{fault} at call {position}, {injection.struck}")
                    raise
        return len(cases)

    def _count_calls(self, trial):
        trial.proxy.calls.clear()
        assert self._modules.run(trial.module, trial.args)["changed"]
        count = len(trial.proxy.calls)
        trial.verify()
        return count

    def _try(self, trial, injection):
        before, started = trial.snapshot(), threading.Event()
        injection.begin(kill=lambda: started.wait() and process.kill())
        process = self._modules.start(trial.module, trial.args)
        started.set()
        result = self._modules.finish(process, timeout=DEADLINE_SECONDS, may_be_killed=injection.fault == "killed")
        injection.end()
        if injection.fault != "killed":
            _judge(trial, injection.fault, result, before)
        self._modules.run(trial.module, trial.args | trial.rerun_args)
        trial.verify()
        assert not self._modules.run(trial.module, trial.args)["changed"], "the rerun did not converge"


class UndoSweep(Sweep):
    """The same for the undo of a plan that was applied. Its function yields an UndoTrial."""

    def _applied(self, trial):
        pipeline = Pipeline(self._modules)
        plan = pipeline.plan(trial.tasks)
        pipeline.apply(plan, trial.tasks)
        return pipeline, plan

    def _count_calls(self, trial):
        pipeline, plan = self._applied(trial)
        undone = pipeline.undo(plan, trial.tasks, before_undo=trial.proxy.calls.clear)
        count = len(trial.proxy.calls)
        assert undone.error is None
        assert any(result["changed"] for result in undone.results)
        trial.verify()
        return count

    def _try(self, trial, injection):
        pipeline, plan = self._applied(trial)
        undone = pipeline.undo(plan, trial.tasks, before_undo=lambda: injection.begin(lambda: pipeline.process.kill()))
        injection.end()
        if undone.error is None:
            trial.verify()
        elif injection.fault != "killed":
            assert re.search(CAUSES[injection.fault], undone.error, re.IGNORECASE), f"no cause: {undone.error}"
        assert pipeline.undo(plan, trial.tasks).error is None, "the rerun did not finish"
        trial.verify()
        assert plan.receipt["state"] == "undone"


class _Injection:
    """One fault, at one of the calls that a proxy gets from begin on."""

    def __init__(self, proxy, position, fault):
        self._proxy, self._position, self.fault, self.struck = proxy, position, fault, []

    def begin(self, kill):
        counter = itertools.count()

        def inject(call, forward):
            if next(counter) != self._position:
                return forward(call)
            self.struck.append(call.action)
            if self.fault == "hang":
                raise Hang
            if self.fault in ("throttled", "broken", "denied"):
                return getattr(self._proxy, self.fault)(call)
            forward(call)
            if self.fault == "killed":
                kill()
            raise Drop

        self._remove = self._proxy.use(inject)

    def end(self):
        self._remove()
        assert self.struck, "the fault never fired"


def _judge(trial, fault, result, before):
    if not result.get("failed"):
        trial.verify()
        assert result["changed"], "it wrote, and reported no change"
        return
    # A read that only makes the plan vaguer is a warning, and it is deny that then fails the task.
    said = "\n".join(result.get("warnings", [])) if result["msg"].startswith("deny forbids") else result["msg"]
    assert re.search(CAUSES[fault], said, re.IGNORECASE), f"the cause is not named: {result['msg']}"
    assert result["changed"] or trial.snapshot() == before, "it wrote, failed, and reported no change"
