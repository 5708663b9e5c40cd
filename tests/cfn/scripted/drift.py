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


def resource_drifts(stack):
    return [
        {
            "StackId": stack.id,
            "LogicalResourceId": name,
            "ResourceType": stack.definition.resources[name]["Type"],
            "StackResourceDriftStatus": "DELETED" if edits is None else "MODIFIED",
            "PropertyDifferences": [
                _difference(key, stack.definition.resources[name].get("Properties", {}).get(key), value)
                for key, value in (edits or {}).items()
            ],
        }
        for name, edits in stack.edits.items()
    ]


def _difference(key, expected, actual):
    def text(value):
        return value if isinstance(value, str) else json.dumps(value)

    return {
        "PropertyPath": f"/{key}",
        "ExpectedValue": text(expected),
        "ActualValue": text(actual),
        "DifferenceType": "ADD" if expected is None else "NOT_EQUAL",
    }
