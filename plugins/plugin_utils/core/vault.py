# SPDX-License-Identifier: GPL-3.0-or-later
"""Tells what Ansible Vault decrypts: inline values and whole files, in the main process and in each fork."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .private import need, wrap

DECRYPT = "ansible.parsing.vault:VaultLib.decrypt_and_get_vault_id"
need(DECRYPT)


def on_decrypt(tell: Callable[[bytes], None]) -> None:
    def around(decrypt: Callable[..., tuple[bytes, ...]], *args: Any, **kwargs: object) -> object:  # noqa: ANN401
        decrypted = decrypt(*args, **kwargs)
        tell(bytes(decrypted[0]))
        return decrypted

    wrap(DECRYPT, around)
