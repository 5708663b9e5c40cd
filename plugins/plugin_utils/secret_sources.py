# SPDX-License-Identifier: GPL-3.0-or-later
"""Learns what is secret in a gated run from where a playbook gets it: a variable, a lookup, or a task's result."""

from __future__ import annotations

import base64
import contextlib
import itertools
import json
import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any

from ansible.module_utils.parsing.convert_bool import boolean

from . import credential_names, run_secrets
from .core import AnyAction, Result, stored_items, wrap
from .journal import PLACEHOLDER
from .notes import Note, Notes
from .texts import named_texts, text_of

# The lookups and modules that read a secret store or generate a password, by a part of their full names.
STORES = re.compile(
    r"secret|vault|password|credential|access_token|random_string|bitwarden|conjur|credstash|cyberark|keepass|keeper"
    r"|keyring|lastpass|revbitspss|sops|systemd_creds|\.(dsv|tss)$"
)
# The modules among those that read. The others manage a store, and give only what is known about it.
STORE_READERS = re.compile(r"(?<!backup_vault)_(info|facts|get|read|login|decrypt)$|(load_vars|win_password)$")
PARAMETER_STORE = re.compile(r"\.aws\.(ssm_parameter|aws_ssm)$|^(ansible\.\w+\.)?aws_ssm$")
# The keys under which a result holds what its task was run for.
PAYLOADS = ("", "stdout", "stdout_lines", "content", "msg", "user_input", "value")


class _Confided(Notes):
    """The values of confidential results, by the variable that holds them.

    A result also has much that is no secret, such as names and labels. So one of its values counts only where a task
    that has read the variable passes that value on.
    """

    def __init__(self) -> None:
        super().__init__("confided")
        self.by_variable: dict[str, dict[str, Note]] = defaultdict(dict)

    def index(self, note: Note) -> None:
        self.by_variable[note["variable"]].update((secret["value"], secret) for secret in note["secrets"])


_confided = _Confided()
# The variables of the private prompts so far. They are secret also where -e has given them.
private_variables: set[str] = set()
# The confidential values that this fork's task has had within reach, by value.
within_reach: dict[str, Note] = {}
# The lists and mappings that the task has read under a credential's name, with that name, by their IDs.
_named: dict[int, tuple[str, object]] = {}


def catch_up() -> None:
    """Begins a task."""
    _confided.all()
    credential_names.catch_up()
    within_reach.clear()
    _named.clear()


def _add(secrets: Iterable[Note]) -> None:
    """Of a text with placeholders, only the long parts between them count. A placeholder must stay readable."""
    run_secrets.add(
        {**secret, "value": part}
        for secret in secrets
        for part in PLACEHOLDER.split(secret["value"])
        if part == secret["value"] or len(part) >= run_secrets.SHORTEST_REPLACED
    )


def add_environment() -> None:
    """Leaves out ordinary words, which count only once a playbook reads them."""
    add_named((name, value) for name, value in os.environ.items() if not credential_names.is_ordinary(value))


def add_named(named: Iterable[tuple[str, str]]) -> None:
    _add({"value": value} for value in credential_names.credentials(named))


def on_read(holder: object, key: object, value: object) -> None:
    """Is given each variable, attribute and item that a template reads."""
    name = key if isinstance(key, str) else ""
    if name in _confided.by_variable:
        within_reach.update(_confided.by_variable[name])
    if name in private_variables:
        _add({"value": text} for _, text in named_texts(value))
    if id(holder) in _named:
        outer = _named[id(holder)][0]
        name = outer if name in PAYLOADS else f"{outer}.{name}"
    if not credential_names.has_hint(name):
        return
    if isinstance(value, (dict, list)):
        _named[id(value)] = name, value
        # A loop reads the items under another name.
        names = (f"{name}.{key}" for key in value) if isinstance(value, dict) else itertools.repeat(name)
        items = zip(names, map(text_of, stored_items(value)), strict=False)
        found = credential_names.credentials((inner, text) for inner, text in items if text)
        within_reach.update((text, {"value": text}) for text in found)
    elif (text := text_of(value)) is not None:
        add_named([(name, text)])


def around_lookup(name: str, terms: list[Any], look_up: Callable[[], list[Any]]) -> list[Any]:
    is_parameter_store = bool(PARAMETER_STORE.search(name))
    with _plain_parameters() if is_parameter_store else contextlib.nullcontext(set[str]()) as public:
        values = look_up()
    if name.rpartition(".")[2] in ("env", "vars"):
        for term, value in zip(terms, values, strict=False):
            on_read(None, str(term).split(" ")[0], value)
    elif is_parameter_store or STORES.search(name):
        for value in values:
            if isinstance(value, str) and value not in public:
                run_secrets.add_document(str(value))
        within_reach.update((s["value"], s) for s in _confidential(values) if s["value"] not in public)
    elif "k8s" in name:
        _add(_secret_data(values))
    return values


@contextlib.contextmanager
def _plain_parameters() -> Iterator[set[str]]:
    """Collects the values that Parameter Store says are no SecureString, which the lookup does not pass on."""
    values: set[str] = set()

    def call(proceed: Callable[..., dict[str, Any]], *args: object, **kwargs: object) -> object:
        answer = proceed(*args, **kwargs)
        parameters = answer.get("Parameters") or [answer.get("Parameter", {})]
        values.update(found["Value"] for found in parameters if found.get("Type") in ("String", "StringList"))
        return answer

    unwrap = wrap("botocore.client:BaseClient._make_api_call", call)
    try:
        yield values
    finally:
        unwrap()


def note_result(action: AnyAction, result: Result) -> None:
    """Takes the result of a task under no_log, of one that reads a secret store, or of one that reads a Secret."""
    if not action.is_gantry and "k8s" in action.module:
        _add(_secret_data(result))
    is_hidden_input = action.module == "ansible.builtin.pause" and not boolean(action.args.get("echo", True), False)
    reads_store = STORES.search(action.module) and STORE_READERS.search(action.module)
    if not (action.keyword("no_log") or is_hidden_input or reads_store):
        return
    facts = result.get("ansible_facts") or {}
    if action.module.endswith((".set_fact", ".include_vars", ".load_vars")):
        # The playbook has chosen each of these, so none is there by the way.
        for value in facts.values():
            _add({"name": name, "value": text} for name, text in named_texts(value))
    else:
        _confided.add(*({"variable": name, "secrets": list(_confidential(value))} for name, value in facts.items()))
    echoed = set(named_texts(action.args))
    secrets = list(_confidential({key: value for key, value in result.items() if key != "invocation"}, echoed))
    _confided.add(*({"variable": name, "secrets": secrets} for name in action.registers))


def _confidential(value: object, echoed: Collection[tuple[str, str]] = ()) -> Iterator[Note]:
    """Leaves out ARNs, what only repeats the task's own arguments, and ordinary words that are there by the way."""
    for name, text in named_texts(value):
        if name in PAYLOADS or credential_names.credentials([(name, text)]):
            yield {"value": text}
        elif (name, text) not in echoed and not text.startswith("arn:") and not credential_names.is_ordinary(text):
            yield {"name": name, "value": text}


def _secret_data(value: object) -> Iterator[Note]:
    """Yields the data of the Kubernetes Secrets that stand anywhere in a result."""
    if isinstance(value, Mapping) and value.get("kind") == "Secret":
        for name, text in named_texts(value.get("data")):
            with contextlib.suppress(ValueError):
                yield {"name": name, "value": base64.b64decode(text).decode()}
    elif isinstance(value, (Mapping, list)):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _secret_data(item)


def note_given(text: str) -> None:
    """Takes the secrets in all that a task passes on, which is given as JSON."""
    run_secrets.add_registered(text)
    _add(secret for value, secret in within_reach.items() if run_secrets.occurs(value, text))


def note_passed_on(value: object) -> None:
    if within_reach:
        note_given(json.dumps([text for _, text in named_texts(value)]))
