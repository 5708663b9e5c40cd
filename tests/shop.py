"""The example playbook, pointed at the testbed. The demo shows it and the tests run it."""

from cfn.scripted import ScriptedCloudFormation
from ecs.scripted import ScriptedEcs
from testbed.processes import ROOT

PLAYBOOK = ROOT / "examples/deploy.yml"


class Shop:
    def __init__(self, ansible, aws, cluster):
        self.ecs, self.cloudformation = ScriptedEcs(aws), ScriptedCloudFormation(aws)
        self.ansible = ansible
        ansible.env |= aws.env | {"KUBECONFIG": str(cluster.kubeconfig)}

    def deploy(self, *flags, ok=True):
        return self.ansible.run("ansible-playbook", PLAYBOOK, *flags, ok=ok)

    def plan(self, *flags, ok=True):
        return self.ansible.plan(PLAYBOOK, *flags, ok=ok)

    def apply(self, *flags, ok=True):
        return self.ansible.apply(PLAYBOOK, *flags, ok=ok)


def changed(run):
    """Leaves out the example's commands, which run every time."""
    return [result["changed"] for result in run.results if "cmd" not in result]
