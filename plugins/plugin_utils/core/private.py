# SPDX-License-Identifier: GPL-3.0-or-later
"""Finds pieces of ansible-core's private API, and keeps the list of those that the running version lacks.

A piece is named as `module:Class.attribute`. The names that follow it are parameters that it must take.
"""

import contextlib
import functools
import inspect
import pkgutil
from collections.abc import Callable
from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.release import __version__

TESTED = "2.16, 2.20 and 2.22"

_missing: list[str] = []


def offered(piece: str, *parameters: str) -> Any:  # noqa: ANN401
    """Returns the piece, or None if this version has no such piece with those parameters."""
    try:
        found = pkgutil.resolve_name(piece)
    except (ImportError, AttributeError):
        return None
    return found if not parameters or all(name in inspect.signature(found).parameters for name in parameters) else None


def need(piece: str, *parameters: str) -> Any:  # noqa: ANN401
    """Returns the piece. If there is none it returns None, and require_support fails from then on."""
    found = offered(piece, *parameters)
    if found is None:
        _missing.append(f"{piece}({', '.join(parameters)})" if parameters else piece)
    return found


def need_methods(class_name: str, *methods: str) -> None:
    for method in methods:
        need(f"{class_name}.{method}")


def need_fields(class_name: str, *fields: str) -> None:
    """Does the same for attributes that only instances have, by looking for them in the class's constructors."""
    if found := need(class_name):
        constructors = filter(inspect.isfunction, (vars(base).get("__init__") for base in found.__mro__))
        known = {name for constructor in constructors for name in constructor.__code__.co_names}
        _missing.extend(f"{class_name}.{field}" for field in fields if field not in known)


def wrap(method: str, around: Callable[..., object]) -> contextlib.ExitStack:
    """Has each call of a method go to around, with the method as its first argument. A `with` block undoes that.

    It does nothing for a method that is missing, which require_support reports.
    """
    class_name, _, name = method.rpartition(".")
    undo = contextlib.ExitStack()
    if not (original := offered(method)):
        return undo

    @functools.wraps(original)
    def wrapped(*args: object, **kwargs: object) -> object:
        return around(original, *args, **kwargs)

    setattr(offered(class_name), name, wrapped)
    undo.callback(setattr, offered(class_name), name, original)
    return undo


def require_support() -> None:
    """Fails if the running version lacks anything that this package needs."""
    if _missing:
        raise AnsibleActionFail(
            f"gantry.deploy cannot run on ansible-core {__version__}, which lacks {', '.join(_missing)}. "
            f"This release was tested on ansible-core {TESTED}. Use one of those, or upgrade gantry.deploy."
        )
