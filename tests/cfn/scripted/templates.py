"""Reads templates and works out what they deploy, independently of the modules."""

import json
import re
from dataclasses import dataclass, field

import yaml

from cfn.scripted.wire import Refusal

NESTED = "AWS::CloudFormation::Stack"


class _Loader(yaml.CBaseLoader):
    """Reads every scalar as text, which is how CloudFormation passes them on."""


def _short_tag(loader, name, node):
    construct = {yaml.ScalarNode: loader.construct_scalar, yaml.SequenceNode: loader.construct_sequence}
    if isinstance(node, yaml.ScalarNode):
        value = loader.construct_scalar(node)
    else:
        value = construct.get(type(node), loader.construct_mapping)(node, deep=True)
    return {name if name in ("Ref", "Condition") else f"Fn::{name}": value}


_Loader.add_multi_constructor("!", _short_tag)


def parse(body):
    try:
        if any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(body, _Loader)):
            raise Refusal("Template error: YAML aliases are not allowed in CloudFormation templates")
        template = yaml.load(body, _Loader)
    except yaml.YAMLError as error:
        raise Refusal("Template format error: YAML not well-formed.") from error
    if not isinstance(template, dict) or not template.get("Resources"):
        raise Refusal("Template format error: At least one Resources member must be defined.")
    return template


@dataclass
class Definition:
    """All that a stack is made from."""

    body: str = ""
    # The template after its transforms.
    template: dict = field(default_factory=dict)
    parameters: dict = field(default_factory=dict)
    # The values looked up for parameters from Systems Manager.
    resolved: dict = field(default_factory=dict)
    tags: dict = field(default_factory=dict)
    topics: list = field(default_factory=list)
    role: str | None = None
    resources: dict = field(default_factory=dict)
    outputs: dict = field(default_factory=dict)
    # The definition of each nested stack.
    children: dict = field(default_factory=dict)

    @property
    def effect(self):
        """What must differ for there to be an update. Comments and descriptions are not in it."""
        children = {name: child.effect for name, child in self.children.items()}
        return self.resources, self.outputs, self.parameters, self.tags, sorted(self.topics), self.role, children

    def text(self, stage):
        return json.dumps(self.template) if stage != "Original" and "Transform" in self.body else self.body

    def describe(self):
        hidden = {name for name, declared in self.template.get("Parameters", {}).items() if is_no_echo(declared)}
        return {
            "Parameters": [
                {
                    "ParameterKey": name,
                    "ParameterValue": "****" if name in hidden else value,
                    "ResolvedValue": self.resolved.get(name),
                }
                for name, value in self.parameters.items()
            ]
            or None,
            "Tags": [{"Key": key, "Value": value} for key, value in self.tags.items()],
            "NotificationARNs": self.topics,
        }


def is_no_echo(declared):
    return declared.get("NoEcho", "").lower() == "true"


def bind(template, given, previous):
    declared = template.get("Parameters", {})
    values = {name: parameter["Default"] for name, parameter in declared.items() if "Default" in parameter}
    for parameter in given:
        name = parameter["ParameterKey"]
        if name not in declared:
            raise Refusal(f"Parameters: [{name}] do not exist in the template")
        if parameter.get("UsePreviousValue") != "true":
            values[name] = parameter["ParameterValue"]
        elif name in previous:
            values[name] = previous[name]
        else:
            raise Refusal(f"Invalid input for parameter key {name}. Cannot specify usePreviousValue as true")
    for name, parameter in declared.items():
        if name not in values:
            raise Refusal(f"Parameters: [{name}] must have values")
        if values[name] not in parameter.get("AllowedValues", [values[name]]):
            raise Refusal(f"Parameter '{name}' must be one of AllowedValues")
    return values


def evaluate(template, values, physical_id, import_value):
    """Returns the resources and outputs, with the common functions worked out."""

    def look_up(name):
        resource, _, attribute = name.partition(".")
        return values[name] if name in values else physical_id(resource) + (attribute and f"/{attribute}")

    def resolve(value):
        match value:
            case {"Ref": name} | {"Fn::GetAtt": str(name)}:
                return look_up(name)
            case {"Fn::GetAtt": parts}:
                return look_up(".".join(parts))
            case {"Fn::Sub": str(text)}:
                return re.sub(r"\$\{(.*?)\}", lambda match: look_up(match[1]), text)
            case {"Fn::ImportValue": name}:
                return import_value(resolve(name))
            case {"Fn::Equals": [left, right]}:
                return resolve(left) == resolve(right)
            case {"Fn::If": [condition, if_true, if_false]}:
                return resolve(if_true if resolve(template["Conditions"][condition]) else if_false)
            case dict():
                return {key: resolve(item) for key, item in value.items()}
            case list():
                return [resolve(item) for item in value]
        return value

    def section(name):
        entries = template.get(name, {}).items()
        return {
            key: resolve({attribute: value for attribute, value in entry.items() if attribute != "Condition"})
            for key, entry in entries
            if "Condition" not in entry or resolve(template["Conditions"][entry["Condition"]])
        }

    return section("Resources"), {name: output["Value"] for name, output in section("Outputs").items()}


def exports(definition):
    declared = definition.template.get("Outputs", {})
    return {
        declared[key]["Export"]["Name"]: value for key, value in definition.outputs.items() if "Export" in declared[key]
    }
