# SPDX-License-Identifier: GPL-3.0-or-later
"""Reports to the gate what templates read, look up and filter, so that it can follow secrets and unknown values."""

import contextlib
import functools
import re
from collections.abc import Callable
from typing import Any

from . import marks, planned_files
from .core.private import wrap
from .core.templating import Apply
from .core.versions import stored_items
from .gate import gate
from .playbook_run import run
from .reading import is_check, need, on_inner_use, reading
from .texts import as_data, documents_in, named_texts, text_of, with_texts

# The names that this task has reported, and the path of each list or mapping that may hold credentials, by its ID.
_read: set[str] = set()
_paths: dict[int, tuple[list[str], object]] = {}
# A list that a secret was cut into may have pieces too short to be known again. This holds, by the texts of each such
# list, the list that the stand-ins gave.
_twins: dict[tuple[str | None, ...], object] = {}


def begin_task() -> None:
    _read.clear()
    _paths.clear()


@functools.cache
def on_decrypt(plaintext: bytes) -> None:
    text = plaintext.decode(errors="replace")
    gate.tell("decrypted", text=text, documents=documents_in(text))


def on_read(holder: object, key: object, value: object) -> None:
    """Is given each variable, attribute and item that a template reads."""
    name = key if isinstance(key, str) else ""
    on_inner_use(name, *(v for v in (holder, value) if v is holder or marks.mark_of(v)))
    path = [*_paths[id(holder)][0], name] if id(holder) in _paths else [name]
    if name in run.private_variables:
        gate.tell("read", path=path, value=as_data(value), private=True)
    elif (len(path) > 1 or _has_hint(name)) and isinstance(value, (dict, list)):
        _paths[id(value)] = path, value
        items = list(map(text_of, stored_items(value)))
        keys = map(str, dict.keys(value)) if isinstance(value, dict) else None
        gate.tell("read", path=path, value=dict(zip(keys, items, strict=True)) if keys else items)
    elif len(path) > 1 or _has_hint(name):
        gate.tell("read", path=path, value=text_of(value))
    elif name not in _read:
        _read.add(name)
        gate.tell("read", path=path)


@functools.cache
def _has_hint(name: str) -> bool:
    return bool(re.search(run.opened["hint"], name))


def around_lookup(name: str, terms: list[Any], keywords: list[str], look_up: Callable[[], list[Any]]) -> list[Any]:
    if needs := _needs_of(name.rpartition(".")[2], terms, keywords):
        need(needs)
        return needs[:1]
    kind, public = _kind_of_lookup(name), list[str]()
    with planned_files.lent(), _plain_parameters(public) if kind == "parameters" else contextlib.ExitStack():
        values = look_up()
    if name.endswith("fileglob"):
        return planned_files.matching(terms, values)
    if kind == "objects" and is_check() and gate.ask("objects looked up", text=name):
        reading.has_guessed = True
    if kind == "variables":
        for term, value in zip(terms, values, strict=False):
            on_read(None, str(term).split(" ")[0], value)
    elif kind:
        documents = [documents_in(value) for value in values if isinstance(value, str) and value not in public]
        gate.tell("looked up", kind=kind, values=as_data(values), documents=documents, public=public)
    return values


def _needs_of(name: str, terms: list[Any], keywords: list[str]) -> list[str]:
    """Returns the placeholders that a lookup's values follow from, if a check must do without running it."""
    takes_unknown = reading.has_unknowns and marks.placeholders_in(list(terms))
    if not is_check() or not (takes_unknown or name in run.opened["unknowns"]["lookups"]):
        return []
    lookup = {"name": name, "terms": as_data(list(terms)), "keywords": keywords}
    return gate.ask("unknown lookup", **lookup, read_check_mode=reading.has_read_check_mode) or []


@functools.cache
def _kind_of_lookup(name: str) -> str:
    return str(gate.ask("lookup", text=name))


def _plain_parameters(values: list[str]) -> contextlib.ExitStack:
    """Collects the values that Parameter Store says are no SecureString, which the lookup does not pass on."""

    def call(proceed: Callable[..., dict[str, Any]], *args: object, **kwargs: object) -> object:
        answer = proceed(*args, **kwargs)
        parameters = answer.get("Parameters") or [answer.get("Parameter", {})]
        values.extend(found["Value"] for found in parameters if found.get("Type") in ("String", "StringList"))
        return answer

    return wrap("botocore.client:BaseClient._make_api_call", call)


def around_filter(name: str, value: object, args: list[object], apply: Apply) -> object:
    on_inner_use(name, value)
    if is_check() and name in run.opened["unknowns"]["parsers"]:
        apply = functools.partial(_with_stand_ins, apply)
    text, result = text_of(value), apply(value, args)
    if _twins and isinstance(value, list) and (twin := _twins.get(_texts_of(value))) is not None:
        _repeat(result, lambda: apply(twin, args), {"stand_ins": [item for _, item in named_texts(twin)]})
    if text is None and not isinstance(result, str):
        return result
    # A filter that only picks one of the values makes nothing new.
    is_new = text is not None or not _is_among(result, value)
    given = [*named_texts(value), *(("", arg) for arg in map(text_of, args) if arg)] if is_new else []
    made = {"made": list(named_texts(result)), "is_text": isinstance(result, str)}
    if repeat := gate.ask("filtered", name=name, text=text, given=given, **made):
        disguise = dict(zip((item for _, item in given), repeat["stand_ins"], strict=True))
        others = [arg if text_of(arg) is None else with_texts(arg, disguise) for arg in args]
        _repeat(result, lambda: apply(with_texts(value, disguise), others), repeat)
    return result


def _with_stand_ins(apply: Apply, value: object, args: list[object]) -> object:
    if not marks.placeholders_in(as_data(value)):
        return apply(value, args)
    stand_ins = marks.StandIns()
    return stand_ins.restore(apply(stand_ins.insert(value), args))


def _repeat(result: object, apply_to_stand_ins: Callable[[], object], repeat: dict[str, Any]) -> None:
    made, others = list(named_texts(result)), []
    with contextlib.suppress(Exception):  # A stand-in may be no valid input.
        other = apply_to_stand_ins()
        others = list(named_texts(other))
        if isinstance(result, list) and isinstance(other, list) and made != others:
            _twins[_texts_of(result)] = other
    gate.tell("filter repeated", **repeat, made=made, other=others, is_container=isinstance(result, (dict, list)))


def _is_among(text: object, value: object) -> bool:
    if isinstance(value, (dict, list)):
        return any(_is_among(text, item) for item in stored_items(value))
    return isinstance(value, str) and value == text


def _texts_of(items: list[object]) -> tuple[str | None, ...]:
    return tuple(map(text_of, stored_items(items)))
