# SPDX-License-Identifier: GPL-3.0-or-later
"""Talks to the run's gate, the Go process that holds its state. moduleutil/internal/run/events.go lists the events."""

import atexit
import json
import os
import socket
import subprocess
import threading
from typing import Any, BinaryIO

from ansible import constants
from ansible.errors import AnsibleActionFail
from ansible.utils.display import Display

from . import binaries, controller

GONE = "The gate of gantry.deploy has ended before its run, so the run stops here. Any cause that it gave is above."


class Client:
    """Each process has a connection of its own. The first to need a gate starts it, and its forks share it."""

    def __init__(self) -> None:
        self._folder = ""
        # The gate ends when its stdin does, which only the process that started it holds.
        self._lifeline: subprocess.Popen[bytes] | None = None
        self._connection: BinaryIO | None = None
        self._lock = threading.RLock()
        self._earlier: list[dict[str, object]] = []
        os.register_at_fork(after_in_child=self._leave_parent)

    def _leave_parent(self) -> None:
        if self._lifeline and self._lifeline.stdin:
            self._lifeline.stdin.close()
        self._connection, self._lock = None, threading.RLock()

    def tell(self, event: str, /, **fields: object) -> None:
        """Reports an event that has no answer. It is sent with the next one that has."""
        self._earlier.append({"event": event, "with": fields})

    def ask(self, event: str, /, **fields: object) -> Any:  # noqa: ANN401
        """Reports an event, shows what the gate has to say, and returns its answer or raises its error."""
        with self._lock:
            earlier, self._earlier = self._earlier, []
            # An exchange that is cut short, as by a task's timeout, takes the connection with it.
            connection, self._connection = self._connection, None
            try:
                connection = connection or self.connect()
                connection.write(json.dumps({"event": event, "with": fields, "earlier": earlier}).encode() + b"\n")
                connection.flush()
                reply = json.loads(connection.readline())
            except (OSError, json.JSONDecodeError):
                raise AnsibleActionFail(GONE) from None
            self._connection = connection
        for notice in reply.get("notices", ()):
            if notice.get("warning"):
                Display().warning(notice["text"])
            else:
                Display().display(notice["text"], color=notice.get("color"), stderr=True)
        if "error" in reply:
            raise AnsibleActionFail(reply["error"])
        return reply["value"]

    def connect(self, name: str = "gate") -> Any:  # noqa: ANN401
        """Opens a new connection to one of the gate's sockets."""
        self._folder = self._folder or os.path.dirname(self._start())
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(os.path.join(self._folder, name))
            return connection.makefile("rwb")

    def _start(self) -> str:
        binary = binaries.obtain("gate", f"{os.uname().sysname} {os.uname().machine}")
        command = [binary.path] if os.access(binary.path, os.X_OK) else controller.command(binary, "")
        # In a session of its own it outlives Ctrl-C, and can still hear from the tasks that this interrupts.
        pipe, env = subprocess.PIPE, {**os.environ, "TMPDIR": constants.DEFAULT_LOCAL_TMP}
        # Since 2.19, Ansible keeps a child from inheriting stderr unless it is named.
        streams: dict[str, Any] = {"stdin": pipe, "stdout": pipe, "stderr": 2}
        self._lifeline = subprocess.Popen(command, env=env, start_new_session=True, **streams)
        assert self._lifeline.stdout
        atexit.register(self._lifeline.communicate)
        return os.fsdecode(self._lifeline.stdout.readline().strip())


gate = Client()
