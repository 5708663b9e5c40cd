"""ECS as its documentation describes it, with the defaults, rollouts, tokens and limits that moto lacks.

ScriptedEcs(aws) answers the proxy's ECS calls and leaves the other services to moto. Time moves when
a client reads: each DescribeServices or DescribeTasks takes what it reads one step further.
"""

import copy
import re
import threading
from dataclasses import replace
from json import dumps, loads

from ecs.scripted.account import Refusal
from ecs.scripted.clusters import Clusters
from ecs.scripted.definitions import Definitions
from ecs.scripted.rollouts import Rollouts
from ecs.scripted.services import Services
from ecs.scripted.tasks import Tasks
from testbed.aws import error_reply, json_reply
from testbed.proxy import Reply

NEVER = float("inf")


def cbor(value):
    """Encodes mappings of short texts as Cloud Map's protocol wants them."""
    if isinstance(value, str):
        return bytes([0x78, len(value)]) + value.encode()
    return bytes([0xA0 + len(value)]) + b"".join(cbor(key) + cbor(item) for key, item in value.items())


class ScriptedEcs(Clusters, Definitions, Services, Rollouts, Tasks):
    def __init__(self, aws):
        super().__init__(aws.account)
        # How many reads see a rollout, a draining service or a task under way before it ends.
        self.steps = 0
        # How many reads after each write to a service or task still show what was before.
        self.lag = 0
        # Containers of these images exit with the code. None stands for an image that cannot be pulled.
        self.exit_codes = {}
        # Deployments of these images set off the service's alarms.
        self.alarming = set()
        # What each container has logged.
        self.log = ["starting", "stopping"]
        # How many more tasks RunTask and StartTask have room for.
        self.room = NEVER
        # Cloud Map namespaces, from ID to name.
        self.namespaces = {}
        self._lock = threading.RLock()
        aws.use(self._handle)

    def call(self, action, **params):
        """Acts as another client would, unseen by the proxy."""
        with self._lock:
            method = getattr(self, re.sub(r"(?<!^)(?=[A-Z])", "_", action).lower())
            return copy.deepcopy(method(copy.deepcopy(params)))

    def _handle(self, call, forward):
        is_ecs = call.headers.get("x-amz-target", "").startswith("AmazonEC2ContainerService")
        if call.path.endswith("/operation/GetNamespace"):
            (name,) = (name for key, name in self.namespaces.items() if key.encode() in call.body)
            return Reply(body=cbor({"Namespace": {"Name": name}}), headers={"smithy-protocol": "rpc-v2-cbor"})
        if not is_ecs and call.action != "GetLogEvents":
            return forward(call)
        params = call.params
        if is_ecs and "cluster" in params:
            self._adopt_cluster(params["cluster"], call, forward)
        try:
            return json_reply(self.call(call.action, **params))
        except Refusal as refusal:
            return error_reply(call, *refusal.args)

    def _adopt_cluster(self, name, call, forward):
        """Takes over a cluster that a CloudFormation stack made in moto."""
        if self.find_cluster(name) is None:
            target = call.headers["x-amz-target"].replace(call.action, "DescribeClusters")
            body = dumps({"clusters": [name]}).encode()
            reply = forward(replace(call, headers=call.headers | {"x-amz-target": target}, body=body))
            for cluster in loads(reply.body).get("clusters", []):
                self.call("CreateCluster", clusterName=cluster["clusterName"])
