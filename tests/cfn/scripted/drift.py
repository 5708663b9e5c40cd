"""What was changed by hand, as a detection reports it and as a drift-aware change set sees it."""

import json


def actual_resources(stack):
    """Returns the stack's resources with its edits, which hold properties by logical ID, or None if it is gone."""
    return {
        name: resource | {"Properties": resource.get("Properties", {}) | stack.edits.get(name, {})}
        if name in stack.edits
        else resource
        for name, resource in stack.definition.resources.items()
        if stack.edits.get(name, {}) is not None
    }


def resource_drifts(stack, unchecked):
    """Returns each resource's verdict. As AWS does, it leaves out a custom resource, which is never checked."""
    return [
        {
            "StackId": stack.id,
            "LogicalResourceId": name,
            "ResourceType": resource["Type"],
            "StackResourceDriftStatus": "UNKNOWN" if name in unchecked else _status(stack.edits.get(name, {})),
            "DriftStatusReason": unchecked.get(name),
            "PropertyDifferences": [
                _difference(key, resource.get("Properties", {}).get(key), value)
                for key, value in (stack.edits.get(name) or {}).items()
            ],
        }
        for name, resource in stack.definition.resources.items()
        if not resource["Type"].startswith("Custom::")
    ]


def _status(edits):
    return "DELETED" if edits is None else "MODIFIED" if edits else "IN_SYNC"


def _difference(key, expected, actual):
    def text(value):
        return value if isinstance(value, str) else json.dumps(value)

    return {
        "PropertyPath": f"/{key}",
        "ExpectedValue": text(expected),
        "ActualValue": text(actual),
        "DifferenceType": "ADD" if expected is None else "NOT_EQUAL",
    }
