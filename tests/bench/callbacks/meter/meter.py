"""Notes the size of each command's input in the file "sent"."""

from pathlib import Path

from ansible.plugins.action import ActionBase
from ansible.plugins.callback import CallbackBase

METER = Path("sent").absolute()
execute = ActionBase._low_level_execute_command


def execute_and_note(action, *args, in_data=None, **kwargs):
    with METER.open("a") as file:
        print(len(in_data or b""), file=file)
    return execute(action, *args, in_data=in_data, **kwargs)


ActionBase._low_level_execute_command = execute_and_note


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "meter"
