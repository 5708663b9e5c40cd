"""A change set, and the changes that it lists."""

import json
from dataclasses import dataclass, field

from cfn.scripted.stacks import Stack
from cfn.scripted.templates import NESTED, Definition

NO_CHANGES = "The submitted information didn't contain changes. Submit different information to create a change set."

RECREATION = {
    "QueueName": "Always",
    "TopicName": "Always",
    "BucketName": "Always",
    "ClusterName": "Always",
    "TableName": "Always",
    "InstanceType": "Conditionally",
}


@dataclass
class ChangeSet:
    name: str
    id: str
    stack: Stack
    definition: Definition
    request: dict
    created: object
    status: str = "CREATE_COMPLETE"
    execution: str = "AVAILABLE"
    reason: str | None = None
    # How many more reads find it still being made.
    pending_reads: int = 0
    changes: list = field(default_factory=list)
    parent: str | None = None

    def fail(self, reason):
        self.status, self.execution, self.reason, self.changes = "FAILED", "UNAVAILABLE", reason, []

    def summarize(self):
        summary = {
            "ChangeSetId": self.id,
            "ChangeSetName": self.name,
            "StackId": self.stack.id,
            "StackName": self.stack.name,
            "Description": self.request.get("Description"),
            "CreationTime": self.created,
            "Status": self.status,
            "StatusReason": self.reason,
            "ExecutionStatus": self.execution,
            "ParentChangeSetId": self.parent,
        }
        if self.pending_reads:
            summary |= {"Status": "CREATE_IN_PROGRESS", "ExecutionStatus": "UNAVAILABLE", "StatusReason": None}
        return summary


def list_changes(stack, before, after, nested_set, importable):
    """Returns each change from the resources in before, with all its values. nested_set(name) gives a child's set."""
    changes = []
    for name in sorted(before.keys() | after.resources.keys()):
        old, new = _as_compared(before.get(name)), _as_compared(after.resources.get(name))
        kind = (new or old)["Type"]
        change = {"LogicalResourceId": name, "ResourceType": kind, "Details": []}
        change |= {"BeforeContext": _context(old), "AfterContext": _context(new)}
        if old:
            change["PhysicalResourceId"] = stack.physical_id(name)
        if new and kind == NESTED:
            change["ChangeSetId"] = nested_set(name)
        if not (old and new):
            change["Action"] = "Remove" if old else "Import" if name in importable else "Add"
        elif old != new or kind == NESTED:
            change["Details"] = _details(old, new)
            needs = {detail["Target"]["RequiresRecreation"] for detail in change["Details"]}
            replacement = "True" if "Always" in needs else "Conditional" if "Conditionally" in needs else "False"
            change |= {"Action": "Modify", "Replacement": replacement}
        else:
            continue
        changes.append(change)
    return changes


def _as_compared(value):
    """AWS's change sets are reported to see no difference between {"Allow": {}} and {"Block": {}}."""
    if isinstance(value, dict):
        return {key: _as_compared(item) for key, item in value.items() if item != {}}
    return [_as_compared(item) for item in value] if isinstance(value, list) else value


def _context(resource):
    return resource and json.dumps({key: value for key, value in resource.items() if key != "Type"})


def _details(old, new):
    before, after = old.get("Properties", {}), new.get("Properties", {})
    details = [
        {
            "Evaluation": "Static",
            "ChangeSource": "DirectModification",
            "Target": {
                "Attribute": "Properties",
                "Name": name,
                "RequiresRecreation": RECREATION.get(name, "Never"),
                "Path": f"/Properties/{name}",
                "BeforeValue": _value(before.get(name)),
                "AfterValue": _value(after.get(name)),
            },
        }
        for name in sorted(before.keys() | after.keys())
        if before.get(name) != after.get(name)
    ]
    if new["Type"] == NESTED:
        target = {"Attribute": "Properties", "RequiresRecreation": "Never"}
        details.append({"Evaluation": "Dynamic", "ChangeSource": "Automatic", "Target": target})
    return details


def _value(value):
    return value if value is None or isinstance(value, str) else json.dumps(value)


def shown(change, level):
    """Returns a change with as much as the level has: "contexts", "values", "names" or "nothing"."""
    change = dict(change)
    if level != "contexts":
        change |= {"BeforeContext": None, "AfterContext": None}
    if level == "names":
        bare = dict.fromkeys(["Path", "BeforeValue", "AfterValue"])
        change["Details"] = [detail | {"Target": detail["Target"] | bare} for detail in change["Details"]]
    if level == "nothing":
        change["Details"] = []
    return {"Type": "Resource", "ResourceChange": change}
