import contextlib
import itertools

import pytest

from k8s.pods import Pods
from testbed.kube import KubeProxy
from testbed.proxy import Drop

PATHS = dict.fromkeys(("deployments", "daemonsets", "statefulsets"), "apis/apps/v1") | {"jobs": "apis/batch/v1"}


class Space:
    """A namespace of its own, as the modules and the API server each see it."""

    def __init__(self, modules, cluster, api):
        self.modules, self.cluster, self.api = modules, cluster, api
        self.name = cluster.new_namespace()

    def args(self, definition=None, **options):
        return {"kubeconfig": self.api.kubeconfig, "namespace": self.name, "definition": definition, **options}

    def run(self, definition=None, *, check=False, **options):
        return self.modules.run("k8s", self.args(definition, **options), check=check, diff=True)

    def fail(self, definition=None, *, check=False, **options):
        self.api.calls.clear()
        return self.modules.fail("k8s", self.args(definition, **options), check=check, diff=True)

    def info(self, **options):
        return self.modules.run("k8s_info", {"kubeconfig": self.api.kubeconfig, "namespace": self.name, **options})

    def task(self, module, **options):
        """Returns a task for a module that edits the Deployment web, unless the options name another object."""
        named = {"kubeconfig": self.api.kubeconfig, "namespace": self.name, "kind": "Deployment", "name": "web"}
        return module, named | options

    def change(self, definition=None, **options):
        """Plans, applies by that plan's digest, and sees it converge. Returns each change's values by path."""
        self.api.calls.clear()
        planned = self.run(definition, check=True, **options)
        assert (planned["changed"], self.writes()) == (True, [])
        applied = self.run(definition, expect_plan=planned["plan"]["digest"], **options)
        assert (applied["changed"], applied.get("warnings")) == (True, None)
        self.assert_converged(definition, **options)
        return {
            f"{c['action']} {c['kind']} {c['name']}": {f["path"]: (f["before"], f["after"]) for f in c["fields"]}
            for c in applied["plan"]["changes"]
        }

    def assert_converged(self, definition=None, **options):
        self.api.calls.clear()
        result = self.run(definition, **options)
        assert (result["changed"], self.writes()) == (False, []), result["plan"]

    def writes(self):
        return [call.action for call in self.api.calls if call.method != "GET" and "dryRun=All" not in call.path]

    @contextlib.contextmanager
    def killing_at_write(self, pipeline, number):
        """Kills the pipeline's module once one write, counted from 0, has landed."""
        writes = itertools.count()

        def kill(call, forward):
            reply = forward(call)
            if call.method != "GET" and "dryRun=All" not in call.path and next(writes) == number:
                pipeline.process.kill()
                raise Drop
            return reply

        remove = self.api.use(kill)
        yield
        remove()

    def before_next_patch(self, act):
        """Has somebody else act just before a module's next patch reaches the server."""

        def interpose(call, forward):
            if call.method == "PATCH" and "dryRun=All" not in call.path:
                remove()
                act()
            return forward(call)

        remove = self.api.use(interpose)

    def path(self, plural, name):
        return f"/{PATHS.get(plural, 'api/v1')}/namespaces/{self.name}/{plural}/{name}"

    def get(self, plural, name="web"):
        return self.cluster.request("GET", self.path(plural, name))

    def edit(self, plural, patch, name="web"):
        return self.cluster.request("PATCH", self.path(plural, name), patch)


@pytest.fixture
def space(modules, cluster):
    with KubeProxy(cluster) as api:
        yield Space(modules, cluster, api)


@pytest.fixture
def full_space(modules, full_cluster):
    """A namespace in the cluster that has controllers."""
    with KubeProxy(full_cluster) as api:
        yield Space(modules, full_cluster, api)


@pytest.fixture
def pods(full_cluster, modules):
    return Pods(full_cluster, modules)
