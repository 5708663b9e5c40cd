# SPDX-License-Identifier: GPL-3.0-or-later
"""Sees each use of a Jinja filter, and of a method of a text, such as `split`."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from . import versions
from .private import need, wrap

# This applies a filter to a value and its further arguments.
Apply = Callable[[object, list[object]], object]
# This takes a filter's name, the value, the further arguments and the filter. It returns the result.
Around = Callable[[str, object, list[object], Apply], object]

METHOD_CALL = "jinja2.runtime:Context.call"
need(METHOD_CALL)


def around_filters(around: Around) -> None:
    def find(get: Callable[[object, str], Any], plugins: object, name: str) -> object:
        function = get(plugins, name)
        if not versions.holds_filters(plugins):
            return function

        @functools.wraps(function)
        def apply(*args: object, **kwargs: object) -> object:
            start = int(hasattr(function, "jinja_pass_arg"))
            if len(args) == start:
                return function(*args, **kwargs)

            def apply_to(value: object, more: list[object]) -> object:
                return _call(function, [*args[:start], value, *more], list(kwargs))

            return around(name.rpartition(".")[2], args[start], [*args[start + 1 :], *kwargs.values()], apply_to)

        return apply

    def call(
        proceed: Callable[..., object], context: object, method: object, /, *args: object, **kwargs: object
    ) -> object:
        text, name = getattr(method, "__self__", None), getattr(method, "__name__", "")
        if not isinstance(text, (str, versions.VaultedText)):
            return proceed(context, method, *args, **kwargs)
        # Jinja adds keywords of its own, whose names begin with an underscore.
        own = {key: kwargs.pop(key) for key in list(kwargs) if key[0] == "_"}

        def apply_to(value: object, more: list[object]) -> object:
            bound = method if value is text else getattr(value, name)
            return _call(functools.partial(proceed, context, bound, **own), more, list(kwargs))

        return around(name, text, [*args, *kwargs.values()], apply_to)

    wrap(f"{versions.JINJA_PLUGINS}.__getitem__", find)
    wrap(METHOD_CALL, call)


def _call(function: Callable[..., object], values: list[object], keywords: list[str]) -> object:
    """Passes the last values under the keywords, and the others by position."""
    positional = len(values) - len(keywords)
    return function(*values[:positional], **dict(zip(keywords, values[positional:], strict=True)))
