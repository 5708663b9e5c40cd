"""The model test of approvals, on plain objects."""

from collections import Counter

import pytest

from k8s.objects import config_map, secret
from testbed.history import Service, run_history
from testbed.kube import next_second
from testbed.pipeline import Pipeline

PLURALS = ("configmaps", "secrets")


class Objects(Service):
    """A ConfigMap that two tasks write in turn, and a Secret."""

    def __init__(self, space, options):
        space.name = space.cluster.new_namespace()
        self.space, self.options, self.states = space, options, []

    def tasks(self, version):
        first = [config_map(version=str(version), stage="migrating"), secret(password=f"password-{version}")]
        return [
            ("k8s", self.space.args(first, **self.options)),
            ("k8s", self.space.args(config_map(stage=f"serving {version}"))),
        ]

    def live(self):
        return [self.space.get(plural) or {} for plural in PLURALS]

    def content(self):
        content = [live.get("data") for live in self.live()]
        self.states.append(content)
        return content

    def runs(self, version):
        return self.content()[0] == {"version": str(version), "stage": f"serving {version}"}

    def writes(self):
        return [live and live["metadata"]["resourceVersion"] for live in self.live()]

    def interrupted(self, chance):
        return self.space.api.denying_write(chance.randrange(3))

    def put(self, content):
        next_second()
        for plural, data in zip(PLURALS, content, strict=True):
            body, path = {"metadata": {"name": "web"}, "data": data}, self.space.path(plural, "")
            if not self.space.cluster.request("PATCH", f"{path}web?fieldManager=on-call", body):
                self.space.cluster.request("POST", f"{path}?fieldManager=on-call", body)

    def hotfix(self, version):
        self.put([{"version": str(version), "stage": f"hotfix {version}"}, {"password": f"{version:04}"}])

    def roll_back(self):
        now = self.content()
        earlier = [state for state in self.states if all(a and a != b for a, b in zip(state, now, strict=True))]
        if earlier:
            self.put(earlier[-1])

    def recreate(self):
        if all(content := self.content()):
            for plural in PLURALS:
                self.space.cluster.request("DELETE", self.space.path(plural, "web"))
            self.put(content)


@pytest.mark.parametrize("options", [{}, {"apply": True}], ids=["patch", "apply"])
@pytest.mark.slow
def test_no_write_lands_unreviewed_and_no_undisturbed_plan_is_refused(space, modules, options):
    histories = (run_history(Objects(space, options), Pipeline(modules), f"{options}{seed}") for seed in range(3))
    assert sum(histories, Counter()).keys() >= {"refused", "written"}
