"""What the ECS scenarios share."""

import contextlib
import itertools

from ecs.scripted import LOG_GROUP, ScriptedEcs
from testbed.pipeline import Pipeline

LOGGING = {"logDriver": "awslogs", "options": {"awslogs-group": LOG_GROUP, "awslogs-stream-prefix": "ecs"}}
PORTS = [{"containerPort": 80, "name": "http"}]
NETWORK = {"subnets": ["subnet-0a", "subnet-0b"], "security_groups": ["sg-0a"]}
BREAKER = {"deploymentCircuitBreaker": {"enable": True, "rollback": True}}
DEFAULTS = {
    "ecs_service": {"name": "web", "state": "present"},
    "ecs_deployment": {"service": "web"},
    "ecs_cluster": {"name": "shop", "state": "present"},
    "ecs_taskdefinition": {"family": "app", "state": "present"},
    "ecs_task": {"operation": "run", "task_definition": "web:1"},
}
READS = ("Describe", "List", "Get")


def container(image="web:1", **more):
    return {"name": "web", "image": image, "memory": 128, "portMappings": PORTS, "logConfiguration": LOGGING, **more}


def fields(result):
    """Returns what a plan changes, as path: (before, after)."""
    return {f["path"]: (f["before"], f["after"]) for change in result["plan"]["changes"] for f in change["fields"]}


def actions(result):
    return [(change["action"], change["kind"], change["name"]) for change in result["plan"]["changes"]]


class Harness(ScriptedEcs):
    """Runs modules against scripted ECS. After each run, the proxy holds that run's calls only."""

    def __init__(self, aws, modules):
        super().__init__(aws)
        self.aws, self.modules, self.pipeline = aws, modules, Pipeline(modules)
        self.call("CreateCluster")
        for image in ("web:1", "web:2"):
            self.call("RegisterTaskDefinition", family="web", containerDefinitions=[container(image)])

    def args(self, module, args):
        return self.aws.options | DEFAULTS.get(module, {}) | args

    def task(self, module, /, **args):
        """Returns a task for the pipeline."""
        return module, self.args(module, args)

    def run(self, module, args=None, **how):
        self.aws.calls.clear()
        return self.modules.run(module, self.args(module, args or {}), **how)

    def fail(self, module, args=None, **how):
        self.aws.calls.clear()
        return self.modules.fail(module, self.args(module, args or {}), **how)

    def converge(self, module, args):
        """Checks, applies the plan that the check showed, and asserts that a rerun is idle."""
        planned = self.run(module, args, check=True)
        assert planned["changed"]
        assert self.writes == []
        applied = self.run(module, args | {"expect_plan": planned["plan"]["digest"]})
        assert applied["changed"]
        assert applied["plan"] == planned["plan"]
        made = list(self.aws.calls)
        again = self.run(module, args | {"expect_plan": planned["plan"]["digest"]})
        assert not again["changed"]
        assert self.writes == []
        assert again.keys() - {"warnings"} == applied.keys() - {"warnings"} == planned.keys() - {"warnings"}
        self.aws.calls[:] = made
        return applied

    def steady(self, **params):
        """Makes the service web, with two tasks of web:1 running, and returns ECS's own record of it."""
        self.call("CreateService", **{"serviceName": "web", "taskDefinition": "web:1", "desiredCount": 2} | params)
        self.settle(self.service("web"))
        return self.service("web")

    @property
    def writes(self):
        return [action for action in self.aws.actions if not action.rpartition("/")[2].startswith(READS)]

    def sent(self, action):
        (call,) = (call for call in self.aws.calls if call.action == action)
        return call.params

    def deploy(self, image, **params):
        """Deploys an image to the service web as somebody would who does not use Gantry. Tags are copied."""
        tags = self.tag_list(self.definition("web")["taskDefinitionArn"])
        copied = {"tags": tags} if tags else {}
        self.call("RegisterTaskDefinition", family="web", containerDefinitions=[container(image)], **copied)
        self.call("UpdateService", service="web", taskDefinition="web", **params)
        self.settle(self.service("web"))

    def running(self):
        """Returns the image and the count of the service web."""
        live = self.service("web")
        return self.definition(live["taskDefinition"])["containerDefinitions"][0]["image"], live["desiredCount"]

    @contextlib.contextmanager
    def cut_off(self, writes):
        """Lets that many writes through and no call after them, as if the module were killed. Yields the rest."""
        made, refused = itertools.count(1), []
        is_dead = writes == 0

        def intercept(call, forward):
            nonlocal is_dead
            if is_dead:
                refused.append(call.action)
                return self.aws.denied(call)
            is_dead = not call.action.startswith(READS) and next(made) == writes
            return forward(call)

        remove = self.aws.use(intercept)
        yield refused
        remove()

    def at_read(self, number, act):
        """Acts just before a run's DescribeServices of that number, counted from 1."""

        def intercept(call, forward):
            if self.aws.actions.count("DescribeServices") == number:
                remove()
                act()
            return forward(call)

        remove = self.aws.on("DescribeServices", intercept)
