"""On an Ansible that lacks a piece of the private API, a task says so and does nothing."""

import pytest

from testbed import ansibles

# Each alters Ansible as a later version might, in a way that Ansible itself survives.
CHANGES = {
    "ActionBase._transfer_data": "del ActionBase._transfer_data",
    "ActionBase._fixup_perms2(execute)": "ActionBase._fixup_perms2 = lambda self, paths: None",
    "ConnectionBase._shell": (
        "build = ConnectionBase.__init__\nConnectionBase.__init__ = lambda *args, **kwargs: build(*args, **kwargs)"
    ),
}
# Ansible imports an inventory plugin before it reads the playbook. This one lists no hosts.
PLUGIN = """
from ansible.plugins.action import ActionBase
from ansible.plugins.connection import ConnectionBase
from ansible.plugins.inventory import BaseInventoryPlugin

class InventoryModule(BaseInventoryPlugin):
    def verify_file(self, path):
        return False

"""


@pytest.mark.ansible("oldest", "newest")
@pytest.mark.parametrize("piece", CHANGES)
def test_a_missing_piece_fails_the_task_and_names_the_versions(probed, which_ansible, piece):
    (probed.folder / "later.py").write_text(PLUGIN + CHANGES[piece])
    probed.env |= {"ANSIBLE_INVENTORY_PLUGINS": str(probed.folder), "ANSIBLE_INVENTORY_ENABLED": "later,yaml"}
    message = probed.play([{"gantry.deploy.ecs_service": {}}], ok=False).results[0]["msg"]
    assert f"cannot run on ansible-core {ansibles.version(which_ansible)}, which lacks " in message
    assert piece in message
    assert "tested on ansible-core 2.16, 2.20 and 2.22" in message
    assert not probed.cache.exists()
