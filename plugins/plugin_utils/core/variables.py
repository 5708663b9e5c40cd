# SPDX-License-Identifier: GPL-3.0-or-later
"""Tells each variable, attribute and item that a template reads."""

from __future__ import annotations

from collections.abc import Callable

from . import versions
from .private import need, wrap

RESOLVE = "jinja2.runtime:Context.resolve_or_missing"
READERS = (RESOLVE, f"{versions.JINJA_ENVIRONMENT}.getattr", f"{versions.JINJA_ENVIRONMENT}.getitem")
for reader in READERS:
    need(reader)


def on_read(tell: Callable[[object, object, object], None]) -> None:
    """tell takes what was read from, the name or index, and the value. For a variable, the first is Jinja's context."""

    def around(read: Callable[..., object], *args: object) -> object:
        value = read(*args)
        tell(args[-2], args[-1], value)
        return value

    for reader in READERS:
        wrap(reader, around)
