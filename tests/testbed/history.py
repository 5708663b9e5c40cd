"""The model test of approvals: random histories of plans, applies and other people's writes on one service.

The model knows one thing, which is who has written since each plan was made. From that alone it says
what an apply must do: finish a plan that nobody has disturbed, and write nothing under any other.
"""

import abc
import os
import random
from collections import Counter
from dataclasses import dataclass

from testbed.pipeline import Plan


class Service(abc.ABC):
    """One deployed thing. Each write by others must reach all that the tasks write."""

    @abc.abstractmethod
    def tasks(self, version):
        """The playbook that deploys a version, for a Pipeline. Versions count from 1."""

    @abc.abstractmethod
    def content(self):
        """What runs now, without revision numbers or times."""

    @abc.abstractmethod
    def runs(self, version):
        """Whether the version is deployed whole."""

    @abc.abstractmethod
    def writes(self):
        """Anything that comes out different after each write to what is deployed."""

    @abc.abstractmethod
    def interrupted(self, chance):
        """A context in which an apply fails part of the way, at a point that chance may pick."""

    @abc.abstractmethod
    def hotfix(self, version):
        """Deploys a version as somebody would who has no plan. It makes the thing if there is none."""

    @abc.abstractmethod
    def roll_back(self):
        """Goes back to what ran before, as on-call would. It does nothing where that cannot be done."""

    @abc.abstractmethod
    def recreate(self):
        """Deletes the thing and makes it again as it was. It does nothing where there is none."""


@dataclass
class _Approval:
    plan: Plan
    version: int
    reviewed: object
    has_written: bool = False
    is_finished: bool = False
    is_disturbed: bool = False


class _History:
    def __init__(self, service, pipeline, chance):
        self.service, self.pipeline, self.chance = service, pipeline, chance
        self.approvals, self.version, self.told, self.seen = [], 0, [], Counter()

    def step(self):
        moves = {self.plan: 3, self.hotfix: 1}
        if self.approvals:
            moves |= {self.apply: 4, self.interrupt: 2, self.apply_old: 2, self.roll_back: 1, self.recreate: 1}
        (move,) = self.chance.choices(list(moves), list(moves.values()))
        self.told.append(move.__name__)
        before = self.service.writes()
        writer = move()
        if self.service.writes() != before:
            assert move != self.plan, "planning wrote something"
            for approval in self.approvals:
                approval.is_disturbed |= approval is not writer

    def plan(self):
        self.version += 1
        plan = self.pipeline.plan(self.service.tasks(self.version))
        self.approvals.append(_Approval(plan, self.version, self.service.content()))

    def hotfix(self):
        self.version += 1
        self.service.hotfix(self.version)

    def roll_back(self):
        self.service.roll_back()

    def recreate(self):
        self.service.recreate()

    def apply(self):
        return self.attempt(self.approvals[-1])

    def apply_old(self):
        return self.attempt(self.chance.choice(self.approvals))

    def interrupt(self):
        with self.service.interrupted(self.chance):
            return self.attempt(self.approvals[-1], may_fail=True)

    def attempt(self, approval, *, may_fail=False):
        before, found = self.service.writes(), self.service.content()
        results = self.pipeline.attempt(approval.plan, self.service.tasks(approval.version))
        wrote, failure = self.service.writes() != before, results[-1].get("failed") and results[-1]["msg"]
        is_refused = bool(failure) and "not in the approved plan" in failure
        if approval.is_disturbed and wrote:
            # Others may have put back exactly what was reviewed. That does not revive a plan that was applied.
            assert found == approval.reviewed, "a write landed on a state that was not reviewed"
            assert not approval.has_written, "a plan that was applied and undone wrote again"
            approval.is_disturbed = False
        elif not approval.is_disturbed:
            assert not is_refused, f"an undisturbed plan was refused: {failure}"
            assert may_fail or not failure, failure
            assert not (approval.is_finished and wrote), "a finished plan wrote again"
        assert failure or self.service.runs(approval.version), "an apply succeeded without its version"
        self.seen["refused" if is_refused else "written" if wrote else "unchanged"] += 1
        approval.has_written |= wrote
        approval.is_finished |= not failure
        return approval


def run_history(service, pipeline, seed, steps=14):
    """Runs one history, and returns how many applies were refused, written and unchanged."""
    history = _History(service, pipeline, random.Random(f"{os.environ.get('RAPID_SEED', '1')}/{seed}"))
    try:
        for _ in range(steps):
            history.step()
    except AssertionError as error:
        error.add_note(f"The history: {', '.join(history.told)}")
        raise
    return history.seen
