"""CloudFormation as its documentation describes it, for what moto lacks.

`ScriptedCloudFormation(aws)` answers every CloudFormation call that reaches the proxy and passes the
rest on to moto. It keeps stacks, events and change sets, but makes no resources: their IDs are made up.
"""

from cfn.scripted.service import ScriptedCloudFormation

__all__ = ["ScriptedCloudFormation"]
