"""The model test of approvals: random histories of plans, applies, undos and other people's writes on one service.

The model knows one thing, which is who has written since each plan was made. From that alone it says
what an apply must do: finish a plan that nobody has disturbed, and write nothing under any other. An undo
likewise brings back what such a plan found, and leaves alone what anybody has written since.
"""

import abc
import os
import random
from collections import Counter
from dataclasses import dataclass

from testbed.pipeline import Plan


class Service(abc.ABC):
    """One deployed thing. Each write by others must reach all that the tasks write."""

    # This is false for one whose earlier state only the apply itself remembers, such as a Secret.
    can_be_undone = True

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
    is_undone: bool = False
    has_lost_receipt: bool = False


class _History:
    def __init__(self, service, pipeline, chance):
        self.service, self.pipeline, self.chance = service, pipeline, chance
        self.approvals, self.version, self.told, self.seen = [], 0, [], Counter()

    def step(self):
        moves = {self.plan: 3, self.hotfix: 1}
        if self.approvals:
            moves |= {self.apply: 4, self.interrupt: 2, self.apply_old: 2, self.roll_back: 1, self.recreate: 1}
            moves |= {self.undo: 2 * self.service.can_be_undone, self.lose_receipt: 1}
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

    def lose_receipt(self):
        approval = self.chance.choice(self.approvals)
        if not approval.is_undone:  # Of a thing that came and went, only the receipt tells.
            approval.plan.lose_receipt()
            approval.has_lost_receipt |= approval.has_written

    def undo(self):
        approval = self.chance.choice([self.approvals[-1], *self.approvals])
        if not approval.has_written or approval.has_lost_receipt:
            return None
        before, found = self.service.writes(), self.service.content()
        error = self.pipeline.undo(approval.plan, self.service.tasks(approval.version)).error
        wrote, now = self.service.writes() != before, self.service.content()
        if approval.is_disturbed:
            assert now == found, "an undo wrote over what somebody else had written"
        else:
            assert not error, f"an undisturbed undo failed: {error}"
            assert now == approval.reviewed, "an undo did not bring back what the plan had found"
            assert not (approval.is_undone and wrote), "a finished undo wrote again"
        self.seen["undone"] += wrote
        approval.is_undone |= approval.plan.receipt["state"].endswith("undone")
        return approval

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
        if approval.is_undone:
            assert not wrote, "a plan that was undone wrote again"
            assert "spent" in failure
            is_refused = True
        elif approval.is_disturbed and wrote:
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
    """Runs one history, and returns how many applies were refused, written and unchanged, and how many undos wrote."""
    history = _History(service, pipeline, random.Random(f"{os.environ.get('RAPID_SEED', '1')}/{seed}"))
    try:
        for _ in range(steps):
            history.step()
    except AssertionError as error:
        error.add_note(f"The history: {', '.join(history.told)}")
        raise
    return history.seen
