"""The fault sweep: each kind of fault, at each API call of an operation in turn."""

import itertools
import random
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass, field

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


class Sweep:
    """Call it with a context manager function that yields a fresh Trial. It returns the runs made."""

    def __init__(self, modules, seed, *, everything):
        self._modules = modules
        self._random = random.Random(seed)
        self._everything = everything

    def __call__(self, arrange):
        with arrange() as trial:
            trial.proxy.calls.clear()
            assert self._modules.run(trial.module, trial.args)["changed"]
            positions = range(len(trial.proxy.calls))
            trial.verify()
        if self._everything:
            cases = list(itertools.product(positions, CAUSES))
        else:
            cases = [(self._random.choice(positions), fault) for fault in CAUSES]
        for position, fault in cases:
            with arrange() as trial:
                self._try(trial, position, fault)
        return len(cases)

    def _try(self, trial, position, fault):
        before = trial.snapshot()
        counter, started, struck = itertools.count(), threading.Event(), []

        def inject(call, forward):
            if next(counter) != position:
                return forward(call)
            struck.append(call.action)
            if fault == "hang":
                raise Hang
            if fault in ("throttled", "broken", "denied"):
                return getattr(trial.proxy, fault)(call)
            forward(call)
            if fault == "killed":
                started.wait()
                process.kill()
            raise Drop

        remove = trial.proxy.use(inject)
        process = self._modules.start(trial.module, trial.args)
        started.set()
        try:
            if fault == "killed":
                process.communicate(timeout=DEADLINE_SECONDS)
                remove()
            else:
                result = self._modules.finish(process, timeout=DEADLINE_SECONDS)
                remove()
                _judge(trial, fault, result, before)
            assert struck, "the fault never fired"
            self._modules.run(trial.module, trial.args | trial.rerun_args)
            trial.verify()
            assert not self._modules.run(trial.module, trial.args)["changed"], "the rerun did not converge"
        except Exception as error:
            error.add_note(f"{fault} at call {position}, {struck}")
            raise


def _judge(trial, fault, result, before):
    if not result.get("failed"):
        trial.verify()
        assert result["changed"], "it wrote, and reported no change"
        return
    # A read that only makes the plan vaguer is a warning, and it is deny that then fails the task.
    said = "\n".join(result.get("warnings", [])) if result["msg"].startswith("deny forbids") else result["msg"]
    assert re.search(CAUSES[fault], said, re.IGNORECASE), f"the cause is not named: {result['msg']}"
    assert result["changed"] or trial.snapshot() == before, "it wrote, failed, and reported no change"
