# SPDX-License-Identifier: GPL-3.0-or-later
"""Keeps the modules of other collections from writing while a run only checks, whatever they claim."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from . import write_guard
from .core.every_task import AnyAction
from .core.versions import Result

_GUARD = Path(write_guard.__file__).read_text(encoding="utf-8")
# A target's Python may be as old as 2.7. Where the guard cannot run, the libraries that it watches cannot be imported.
_PRELUDE = """\
{shebang}
import sys
if sys.version_info >= (3, 7):
    gantry_guard = {{"__name__": "gantry_write_guard"}}
    exec({guard!r}, gantry_guard)
    gantry_guard["Guard"]({may_run_code}).install()
else:
    sys.modules.update(boto=None, botocore=None, kubernetes=None)
exec(compile({module!r}, "module", "exec"))
"""


class Stopped(BaseException):
    """The module would have written. Like an exit, this passes through an action plugin's own handling of errors."""

    def __init__(self, call: str, hidden_options: list[str]) -> None:
        self.call, self.hidden_options = call, hidden_options


@contextlib.contextmanager
def against_writes(action: AnyAction) -> Iterator[None]:
    """Raises Stopped if a module that the action runs within the block would write."""
    checks = bool(action.keyword("check_mode"))

    def add_guard(module: bytes, shebang: str) -> bytes:
        if b"_ansiballz_main" not in module and "python" not in shebang:
            return module
        return _PRELUDE.format(shebang=shebang, guard=_GUARD, may_run_code=not checks, module=module).encode()

    def inspect(result: Result) -> None:
        if write_guard.STOPPED in result:
            raise Stopped(str(result[write_guard.STOPPED]), list(result[write_guard.HIDDEN]))

    with action.with_modules(add_guard, inspect):
        yield
