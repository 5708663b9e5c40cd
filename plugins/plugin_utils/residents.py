# SPDX-License-Identifier: GPL-3.0-or-later
"""Borrows from the gate a module's process that is running already. moduleutil/internal/resident has the protocol."""

import base64
import contextlib
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, BinaryIO

from ansible.errors import AnsibleActionFail, AnsibleError

from .core.action import Command
from .core.versions import Result
from .gate import GONE, gate

# The marks before a line of progress, and before the status and stderr of a process that has ended without a result.
PROGRESS, LOST = b"+", b"!"


class Resident:
    def __init__(self, connection: BinaryIO) -> None:
        self._connection = connection

    def exchange(self, line: str, show: Callable[[list[str]], None]) -> Result:
        """Sends a task's arguments or the gate's answer. Returns what the module says next, as a command's output."""
        said = _exchange(self._connection, line)
        while said.startswith(PROGRESS) and said.endswith(b"\n"):
            show([json.loads(said[1:])])
            said = self._connection.readline()
        if not said.endswith(b"\n"):
            raise AnsibleActionFail(f"{GONE} This task was interrupted, and may have written before that.")
        if said.startswith(LOST):
            return {"stdout": "", **json.loads(said[1:])}
        return {"rc": 0, "stdout": said[1:].decode(errors="replace"), "stderr": ""}


@contextlib.contextmanager
def borrowed(command: Command, args: Mapping[str, Any]) -> Iterator[Resident | None]:
    """Yields None if the command gives no resident, as on a target without the binary. Leaving interrupts its task."""
    request = {
        "command": _words(command.words),
        "precondition": _words(command.precondition),
        "folder": base64.b64encode(os.fsencode(command.folder)).decode(),
        "environment": _words(map(b"=".join, os.environb.items())),
        # Libraries read some variables only once, so a task with other ones needs another process.
        "keyword": args.get("_gantry_environment"),
    }
    try:
        connection = gate.connect("pool")
    except OSError:
        raise AnsibleActionFail(GONE) from None
    try:
        yield Resident(connection) if _exchange(connection, json.dumps(request)) else None
    finally:
        with contextlib.suppress(OSError):
            connection.close()


def dismiss() -> None:
    """Ends them all, so that no later task works with what one has learnt of its machine."""
    with contextlib.suppress(AnsibleError, OSError), gate.connect("pool") as connection:
        _exchange(connection, json.dumps({"dismiss": True}))


def _exchange(connection: BinaryIO, line: str) -> bytes:
    try:
        connection.write(line.encode() + b"\n")
        connection.flush()
        return connection.readline()
    except ConnectionError:
        return b""


def _words(words: Iterable[str | bytes]) -> str:
    return base64.b64encode(b"".join(os.fsencode(word) + b"\0" for word in words)).decode()
