# SPDX-License-Identifier: GPL-3.0-or-later
"""Shows a module's progress while it runs.

A resident says each line at once. But Ansible holds a command's output back until the command ends, so any other
module appends its lines to a file on the target, and a thread here reads that file through further commands.
"""

import contextlib
import os
import re
import signal
import threading
from collections.abc import Iterator

from ansible.errors import AnsibleError
from ansible.utils.display import Display

from .core.action import CoreAction
from .scripts import Cache

# A task that ends sooner than this, as a converged one does, sees no second command.
INTERVAL_SECONDS = 1.0
# Other connections may not bear two commands at once. Their lines come when the task ends.
LIVE_CONNECTIONS = ("local", "ssh")
# A whole line, which begins with the time that has passed.
LINE = re.compile(r"^(\d+:\d\d [^\r\n]*)\r*\n", re.MULTILINE)


class Progress:
    """Each line is shown after the name of its host. Without a name, the module is asked for none."""

    def __init__(self, action: CoreAction, cache: Cache, host: str) -> None:
        self.file_name = f"progress-{os.urandom(8).hex()}" if host else ""
        self._action = action
        self._cache = cache
        self._host = host
        self._shown = 0
        self._ended = threading.Event()

    @contextlib.contextmanager
    def following(self) -> Iterator[None]:
        reader = threading.Thread(target=self._follow, daemon=True)
        if self.file_name and self._action.connection_name() in LIVE_CONNECTIONS:
            reader.start()
        try:
            yield
        finally:
            self._ended.set()
            if reader.is_alive():
                reader.join(timeout=INTERVAL_SECONDS)

    def show_rest(self, all_lines: list[str]) -> None:
        self.show(all_lines[self._shown :])

    def _follow(self) -> None:
        # Python runs handlers in the main thread only, which sleeps until the module ends. If this
        # thread took Ctrl-C or the task's timeout, nothing would wake that one.
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGALRM})
        while not self._ended.wait(INTERVAL_SECONDS):
            action = self._action.twin()
            # Progress is a courtesy. If the connection is really lost, the task's own command says so.
            with contextlib.suppress(AnsibleError, OSError):
                stdin = b"\n" if action.can_use_stdin() else None  # Input keeps ssh from asking for a terminal.
                output = action.output_of(self._cache.read(self.file_name, self._shown + 1), stdin)["stdout"]
                if not self._ended.is_set():
                    self.show(LINE.findall(output))

    def show(self, lines: list[str]) -> None:
        self._shown += len(lines)
        for line in lines:
            Display().display(f"[{self._host}] {line}", stderr=True)
