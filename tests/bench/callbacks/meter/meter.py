"""Notes the size of each line that a module is sent in the file "sent"."""

from pathlib import Path

from ansible.plugins.callback import CallbackBase
from ansible_collections.gantry.deploy.plugins.plugin_utils.residents import Resident

METER = Path("sent").absolute()
exchange = Resident.exchange


def note_and_exchange(resident, line, show):
    with METER.open("a") as file:
        print(len(line), file=file)
    return exchange(resident, line, show)


Resident.exchange = note_and_exchange


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "meter"
