"""The example playbook, pointed at the testbed. The demo shows it and the tests run it."""

from cfn.scripted import ScriptedCloudFormation
from ecs.scripted import ScriptedEcs
from testbed.processes import ROOT


class Shop:
    def __init__(self, ansible, aws, cluster):
        self.ecs, self.cloudformation = ScriptedEcs(aws), ScriptedCloudFormation(aws)
        self.ansible = ansible
        ansible.env |= aws.env | {"KUBECONFIG": str(cluster.kubeconfig)}

    def start(self, *flags, **popen):
        plan_folder = f"plan_folder='{self.ansible.folder}'"
        return self.ansible.start("ansible-playbook", ROOT / "examples/deploy.yml", "-e", plan_folder, *flags, **popen)

    def deploy(self, *flags, ok=True):
        return self.ansible.finish(self.start(*flags), ok=ok)
