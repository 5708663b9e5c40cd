"""The model test of approvals, on plain objects."""

import time
from collections import Counter

import pytest

from k8s.objects import config_map, secret
from testbed.history import Service, run_history
from testbed.kube import next_second


def differs_wholly(data, other):
    return data and not data.items() & (other or {}).items()


class Objects(Service):
    """A ConfigMap that two tasks write in turn, and maybe a Secret."""

    def __init__(self, space, options, plurals):
        space.name = space.cluster.new_namespace()
        self.space, self.options, self.states = space, options, []
        self.plurals, self.can_be_undone = plurals, "secrets" not in plurals

    def tasks(self, version):
        if time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()) in str(self.live()):
            next_second()
        first = [config_map(version=str(version), stage="migrating"), secret(password=f"password-{version}")]
        return [
            ("k8s", self.space.args(first[: len(self.plurals)], **self.options)),
            ("k8s", self.space.args(config_map(stage=f"serving {version}"))),
        ]

    def live(self):
        return [self.space.get(plural) or {} for plural in self.plurals]

    def content(self):
        content = [live.get("data") for live in self.live()]
        self.states.append(content)
        return content

    def runs(self, version):
        return self.content()[0] == {"version": str(version), "stage": f"serving {version}"}

    def writes(self):
        return [live and live["metadata"]["resourceVersion"] for live in self.live()]

    def interrupted(self, chance):
        return self.space.api.denying_write(chance.randrange(len(self.plurals) + 1))

    def put(self, content):
        next_second()
        for plural, data in zip(self.plurals, content, strict=False):
            body, path = {"metadata": {"name": "web"}, "data": data}, self.space.path(plural, "")
            if not self.space.cluster.request("PATCH", f"{path}web?fieldManager=on-call", body):
                self.space.cluster.request("POST", f"{path}?fieldManager=on-call", body)

    def hotfix(self, version):
        self.put([{"version": str(version), "stage": f"hotfix {version}"}, {"password": f"{version:04}"}])

    def roll_back(self):
        now = self.content()
        earlier = [state for state in self.states if all(map(differs_wholly, state, now))]
        if earlier:
            self.put(earlier[-1])

    def recreate(self):
        if all(content := self.content()):
            for plural in self.plurals:
                self.space.cluster.request("DELETE", self.space.path(plural, "web"))
            self.put(content)


@pytest.mark.parametrize("options", [{}, {"apply": True}], ids=["patch", "apply"])
@pytest.mark.parametrize("plurals", [["configmaps"], ["configmaps", "secrets"]], ids=["with undos", "with a Secret"])
@pytest.mark.slow
def test_no_write_lands_unreviewed_and_no_undisturbed_plan_is_refused(space, pipeline, options, plurals):
    histories = (run_history(Objects(space, options, plurals), pipeline, f"{options}{seed}") for seed in range(2))
    assert sum(histories, Counter()).keys() >= {"refused", "written"}
