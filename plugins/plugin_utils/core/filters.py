# SPDX-License-Identifier: GPL-3.0-or-later
"""Sees each use of a Jinja filter, and of a method of a text, such as `split`."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from . import versions
from .private import need, wrap

# It takes the name, the value, the further arguments and a function that applies the filter. It returns the result.
Around = Callable[[str, object, list[object], Callable[[], object]], object]

METHOD_CALL = "jinja2.runtime:Context.call"
need(METHOD_CALL)


def around_filters(around: Around) -> None:
    def find(get: Callable[[object, str], Any], plugins: object, name: str) -> object:
        function = get(plugins, name)
        if not versions.holds_filters(plugins):
            return function

        @functools.wraps(function)
        def apply(*args: object, **kwargs: object) -> object:
            value, *rest = args[hasattr(function, "jinja_pass_arg") :] or [None]
            return around(name.rpartition(".")[2], value, [*rest, *kwargs.values()], lambda: function(*args, **kwargs))

        return apply

    def call(
        proceed: Callable[..., object], context: object, method: object, /, *args: object, **kwargs: object
    ) -> object:
        apply = functools.partial(proceed, context, method, *args, **kwargs)
        if isinstance(text := getattr(method, "__self__", None), str):
            # Jinja adds keywords of its own, whose names begin with an underscore.
            return around(
                getattr(method, "__name__", ""), text, [*args, *(v for k, v in kwargs.items() if k[0] != "_")], apply
            )
        return apply()

    wrap(f"{versions.JINJA_PLUGINS}.__getitem__", find)
    wrap(METHOD_CALL, call)
