# SPDX-License-Identifier: GPL-3.0-or-later
"""Makes `omit` mean the same on every version.

Before 2.19 it is a random text, which Ansible removes only where it is the whole value of an option's key. Since
then it is an object, which drops out of lists too and is nothing inside a longer text.
"""

import re
from collections.abc import Mapping
from typing import Any

from .versions import OMIT_OBJECT

_TEXT = re.compile(r"__omit_place_holder__[0-9a-f]{40}")
# What `omit` renders as in a template file. The module removes it once it has parsed the result.
MARK = "__omit_place_holder__" + "0" * 40


def without_omit(value: object) -> Any:  # noqa: ANN401
    """Returns the value without its omitted keys and list items, and with nothing for `omit` inside a text."""
    if isinstance(value, str):
        return _TEXT.sub("", value) if _TEXT.search(value) else value
    if isinstance(value, (dict, Mapping)):  # Each fork pays anew for asking an abstract class about a type.
        return {key: without_omit(item) for key, item in value.items() if not _is_omit(item)}
    if isinstance(value, list):
        return [without_omit(item) for item in value if not _is_omit(item)]
    return value


def marked(rendered: object) -> object:
    """Gives every `omit` in a rendered file as MARK, so that the file is the same in each run."""
    return _TEXT.sub(MARK, rendered) if isinstance(rendered, str) else without_omit(rendered)


def _is_omit(value: object) -> bool:
    return value is OMIT_OBJECT or (isinstance(value, str) and bool(_TEXT.fullmatch(value)))
