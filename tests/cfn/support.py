"""Templates and shorthands that the CloudFormation scenarios share."""

import json

QUEUE = """\
AWSTemplateFormatVersion: 2010-09-09
Parameters:
  Timeout: {Type: Number, Default: 30}
  Name: {Type: String, Default: jobs}
Resources:
  Jobs:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-${Name}
      VisibilityTimeout: !Ref Timeout
Outputs:
  Timeout:
    Value: !Ref Timeout
"""

TOPIC = {"Type": "AWS::SNS::Topic"}
POLICY = {"Statement": [{"Effect": "Allow", "Action": "Update:*", "Principal": "*", "Resource": "*"}]}
STRICT_POLICY = {"Statement": [{"Effect": "Deny", "Action": "Update:Delete", "Principal": "*", "Resource": "*"}]}
WRITES = ("Create", "Update", "Delete", "Execute", "Set", "Continue")


def queue(**properties):
    return {"Type": "AWS::SQS::Queue", "Properties": properties}


def nested(url, **parameters):
    return {"Type": "AWS::CloudFormation::Stack", "Properties": {"TemplateURL": url, "Parameters": parameters}}


def template(sections=None, **resources):
    return json.dumps({**(sections or {}), "Resources": resources})


def actions(result):
    """Returns each planned resource's action, by name."""
    return {change["name"]: change["action"] for change in result["plan"]["changes"]}


def fields(result, name):
    (change,) = (change for change in result["plan"]["changes"] if change["name"] == name)
    return _by_path(change["fields"])


def settings(result):
    return _by_path(result["plan"]["settings"])


def _by_path(listed):
    return {field["path"]: (field["before"], field["after"]) for field in listed}


def is_unchanged(result):
    return not result["changed"] and not actions(result) and not settings(result)


def uploads(aws):
    return [action.rpartition("/")[2] for action in aws.actions if action.startswith("PUT ") and "/gantry/" in action]


def writes(aws):
    return [action for action in aws.actions if action.startswith(WRITES)]


class Tasks:
    """tasks(...) expects success and tasks.fail(...) failure. The first argument is template_body."""

    def __init__(self, modules, aws, module):
        self._modules, self._aws, self._module = modules, aws, module

    def start(self, body=None, *, check=False, diff=False, progress=False, **options):
        args = {"stack_name": "app", "template_body": body, **self._aws.options, **options}
        return self._modules.start(self._module, args, check=check, diff=diff, progress=progress)

    def __call__(self, *body, **options):
        result = self._modules.finish(self.start(*body, **options))
        assert not result.get("failed"), result["msg"]
        return result

    def fail(self, *body, **options):
        result = self._modules.finish(self.start(*body, **options))
        assert result.get("failed"), f"{self._module} should have failed: {result}"
        return result
