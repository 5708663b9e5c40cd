"""The model test of approvals, on a service that is scaled to 0 and then deployed."""

import contextlib
from collections import Counter

import pytest

from ecs.harness import BREAKER, Harness, container
from testbed.aws import Aws
from testbed.history import Service, run_history


def image(version):
    return f"app:{version}"


class EcsService(Service):
    def __init__(self, ecs, style):
        self.ecs, self.style, self.earlier = ecs, style, "web:1"
        ecs.steady(deploymentConfiguration=BREAKER)

    @property
    def live(self):
        return self.ecs.service("web")

    def tasks(self, version):
        deploy = {
            "images": {"images": {"web": image(version)}, "wait": True},
            "inline": {"task_definition": {"containers": [container(image(version))]}, "rollback_on_failure": True},
        }[self.style]
        return [self.ecs.task("ecs_service", desired_count=0), self.ecs.task("ecs_service", desired_count=2, **deploy)]

    def content(self):
        return self.ecs.running()

    def runs(self, version):
        return self.content() == (image(version), 2)

    def writes(self):
        live = self.live
        return live["createdAt"], len(live["_history"]), live["desiredCount"], self.ecs.tag_list(live["serviceArn"])

    @contextlib.contextmanager
    def interrupted(self, chance):
        if chance.random() < 0.3:
            self.ecs.exit_codes = {image(n): 1 for n in range(50) if image(n) != self.content()[0]}
            yield
        else:
            with self.ecs.cut_off(chance.randrange(1, 8)):
                yield
        self.ecs.settle(self.live)
        self.ecs.exit_codes = {}

    def hotfix(self, version):
        self.earlier = self.live["taskDefinition"]
        self.ecs.deploy(image(version), desiredCount=2)

    def roll_back(self):
        back = {"taskDefinition": self.earlier, "desiredCount": 2, "forceNewDeployment": True}
        self.ecs.call("UpdateService", service="web", **back)
        self.ecs.settle(self.live)

    def recreate(self):
        same = {key: self.live[key] for key in ("taskDefinition", "desiredCount", "deploymentConfiguration")}
        tags = self.ecs.tag_list(self.live["serviceArn"])
        self.ecs.call("DeleteService", service="web", force=True)
        self.ecs.settle(self.live)
        self.ecs.steady(**same, **({"tags": tags} if tags else {}))


@pytest.mark.parametrize("style", ["images", "inline"])
@pytest.mark.slow
def test_no_write_lands_unreviewed_and_no_undisturbed_plan_is_refused(modules, moto_port, style):
    seen = Counter()
    for seed in range(20):
        with Aws(moto_port) as aws:
            ecs = Harness(aws, modules)
            seen += run_history(EcsService(ecs, style), ecs.pipeline, f"{style} {seed}")
        if seed >= 3 and len(+seen) == 4:
            break
    assert (+seen).keys() == {"refused", "written", "unchanged", "undone"}
