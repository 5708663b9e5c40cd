"""The model test of approvals and undos, on a plain object."""

import time
from collections import Counter

import pytest

from k8s.objects import config_map
from testbed.history import Service, run_history
from testbed.kube import next_second


class Settings(Service):
    """A ConfigMap that two tasks write in turn."""

    def __init__(self, space, options):
        space.name = space.cluster.new_namespace()
        self.space, self.options, self.states = space, options, []

    def tasks(self, version):
        if time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()) in str(self.live()):
            next_second()
        return [
            ("k8s", self.space.args(config_map(version=str(version), stage="migrating"), **self.options)),
            ("k8s", self.space.args(config_map(stage=f"serving {version}"))),
        ]

    def live(self):
        return self.space.get("configmaps") or {}

    def content(self):
        self.states.append(self.live().get("data"))
        return self.states[-1]

    def runs(self, version):
        return self.content() == {"version": str(version), "stage": f"serving {version}"}

    def writes(self):
        return self.live().get("metadata", {}).get("resourceVersion")

    def interrupted(self, chance):
        return self.space.api.denying_write(chance.randrange(2))

    def put(self, data):
        next_second()
        body, path = {"metadata": {"name": "web"}, "data": data}, self.space.path("configmaps", "")
        if not self.space.cluster.request("PATCH", f"{path}web?fieldManager=on-call", body):
            self.space.cluster.request("POST", f"{path}?fieldManager=on-call", body)

    def hotfix(self, version):
        self.put({"version": str(version), "stage": f"hotfix {version}"})

    def roll_back(self):
        now = self.content() or {}
        earlier = [state for state in self.states if state and not state.items() & now.items()]
        if earlier:
            self.put(earlier[-1])

    def recreate(self):
        if content := self.content():
            self.space.cluster.request("DELETE", self.space.path("configmaps", "web"))
            self.put(content)


@pytest.mark.parametrize("options", [{}, {"apply": True}], ids=["patch", "apply"])
@pytest.mark.slow
def test_no_write_lands_unreviewed_and_no_undisturbed_plan_is_refused(space, pipeline, options):
    histories = (run_history(Settings(space, options), pipeline, f"{options}{seed}") for seed in range(3))
    assert sum(histories, Counter()).keys() >= {"refused", "written"}
