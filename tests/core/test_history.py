"""The model test of approvals, on the probe's things. Each service runs it on its own resources too."""

import contextlib
import json
import os
from collections import Counter

import pytest

from testbed.history import Service, run_history
from testbed.modules import Modules
from testbed.pipeline import Pipeline


class Thing(Service):
    """It is stopped and then deployed, so that each plan has two entries for it."""

    def __init__(self, store):
        store.mkdir()
        self.store, self.path, self.earlier = store, store / "north-web", None
        self.hurdles = [store / "first", store / "second"]

    def tasks(self, version):
        steps = [{"stopping for": version}, {"version": version}]
        return [
            ("ecs_cluster", {"store": self.store, "name": "web", "values": values, "hurdle": hurdle})
            for values, hurdle in zip(steps, self.hurdles, strict=True)
        ]

    def writes(self):
        return json.loads(self.path.read_text()) if self.path.exists() else {}

    def content(self):
        return self.writes().get("values")

    def runs(self, version):
        return self.content() == {"version": version}

    @contextlib.contextmanager
    def interrupted(self, chance):
        hurdle = chance.choice(self.hurdles)
        hurdle.touch()
        yield
        hurdle.unlink(missing_ok=True)

    def put(self, values, **others):
        live = {"id": "first", "writes": 0} | self.writes()
        self.earlier = self.content()
        self.path.write_text(json.dumps({"id": live["id"], "values": values, "writes": live["writes"] + 1} | others))

    def hotfix(self, version):
        self.put({"version": version})

    def roll_back(self):
        self.put(self.earlier or {"version": 0})

    def recreate(self):
        if live := self.writes():
            self.put(live["values"], id=os.urandom(4).hex(), writes=live["writes"])


@pytest.mark.slow
def test_no_write_lands_unreviewed_and_no_undisturbed_plan_is_refused(tmp_path, probe):
    pipeline = Pipeline(Modules(tmp_path, probe.parent))
    seen = sum((run_history(Thing(tmp_path / str(seed)), pipeline, seed) for seed in range(6)), Counter())
    assert (+seen).keys() == {"refused", "written", "unchanged", "undone"}
