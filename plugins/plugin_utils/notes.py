# SPDX-License-Identifier: GPL-3.0-or-later
"""Where the forks of one run of Ansible meet: lists that any of them can add to, and all can read.

They are files in a private folder that Ansible removes when it exits, encrypted with a key that is only in memory.
"""

from __future__ import annotations

import base64
import fcntl
import hashlib
import json
import os
from pathlib import Path
from typing import Any

from ansible import constants
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

# A fork that is the first to load Gantry, for a filter or a lookup, has another key and so needs another folder.
FOLDER = Path(constants.DEFAULT_LOCAL_TMP, f"gantry-{os.urandom(4).hex()}")
_SECRET = os.urandom(32)
_NONCE_BYTES = 12

Note = dict[str, Any]


def key_for(machine: str) -> bytes:
    """Returns the key with which the run's tasks on one machine encrypt what they pass on in secret."""
    return hashlib.blake2s(machine.encode(), key=_SECRET).digest()


def unseal(sealed: str | bytes, key: bytes) -> Note:
    data = base64.b64decode(sealed)
    return dict(json.loads(AESGCM(key).decrypt(data[:_NONCE_BYTES], data[_NONCE_BYTES:], None)))


def _seal(note: Note) -> bytes:
    nonce = os.urandom(_NONCE_BYTES)
    return base64.b64encode(nonce + AESGCM(_SECRET).encrypt(nonce, json.dumps(note).encode(), None))


def append(name: str, data: bytes) -> int:
    """Adds to a file of the folder, and returns its new size."""
    FOLDER.mkdir(exist_ok=True)
    with (FOLDER / name).open("ab") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.write(data)
        file.flush()
        return file.tell()


class Notes:
    """One list. Each process reads a note once, so a fork reads only those that the main process has not."""

    def __init__(self, name: str) -> None:
        self._name, self._read_bytes = name, 0
        self._notes: list[Note] = []

    def add(self, *notes: Note) -> None:
        if notes:
            append(self._name, b"".join(_seal(note) + b"\n" for note in notes))

    def all(self) -> list[Note]:
        if (FOLDER / self._name).exists():
            with (FOLDER / self._name).open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH)
                file.seek(self._read_bytes)
                for line in file:
                    self._notes.append(unseal(line, _SECRET))
                    self.index(self._notes[-1])
                self._read_bytes = file.tell()
        return self._notes

    def index(self, note: Note) -> None:
        """Is given each note as it is first read."""
