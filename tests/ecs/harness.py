"""What the ECS scenarios share."""

from ecs.scripted import ScriptedEcs

LOGGING = {"logDriver": "awslogs", "options": {"awslogs-group": "/ecs/web", "awslogs-stream-prefix": "ecs"}}
NETWORK = {"subnets": ["subnet-0a", "subnet-0b"], "security_groups": ["sg-0a"]}
DEFAULTS = {
    "ecs_service": {"name": "web", "state": "present"},
    "ecs_deployment": {"service": "web"},
    "ecs_cluster": {"name": "shop", "state": "present"},
    "ecs_taskdefinition": {"family": "app", "state": "present"},
    "ecs_task": {"operation": "run", "task_definition": "web:1"},
}
READS = ("Describe", "List", "Get")


def container(image="web:1", **more):
    return {"name": "web", "image": image, "memory": 128, "logConfiguration": LOGGING, **more}


def fields(result):
    """Returns what a plan changes, as path: (before, after)."""
    return {f["path"]: (f["before"], f["after"]) for change in result["plan"]["changes"] for f in change["fields"]}


def actions(result):
    return [(change["action"], change["kind"], change["name"]) for change in result["plan"]["changes"]]


class Harness(ScriptedEcs):
    """Runs modules against scripted ECS. After each run, the proxy holds that run's calls only."""

    def __init__(self, aws, modules):
        super().__init__(aws)
        self.aws, self.modules = aws, modules
        self.call("CreateCluster")
        for image in ("web:1", "web:2"):
            self.call("RegisterTaskDefinition", family="web", containerDefinitions=[container(image)])

    def args(self, module, args):
        return self.aws.options | DEFAULTS.get(module, {}) | args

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

    def at_read(self, number, act):
        """Acts just before a run's DescribeServices of that number, counted from 1."""

        def intercept(call, forward):
            if self.aws.actions.count("DescribeServices") == number:
                remove()
                act()
            return forward(call)

        remove = self.aws.on("DescribeServices", intercept)
