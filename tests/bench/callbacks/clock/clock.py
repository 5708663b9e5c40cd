"""Writes to the file "clock" when each task began, and when the last one ended."""

import json
import time
from pathlib import Path

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "clock"

    def v2_playbook_on_start(self, playbook):
        self.times = []

    def v2_playbook_on_task_start(self, task, is_conditional):
        self.times.append(time.perf_counter())

    def v2_playbook_on_stats(self, stats):
        Path("clock").write_text(json.dumps([*self.times, time.perf_counter()]))
