# SPDX-License-Identifier: GPL-3.0-or-later
"""Learns what is secret in a gated run from where a playbook gets it: a variable, a lookup, or a task's result."""

from __future__ import annotations

import base64
import contextlib
import itertools
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ansible.module_utils.parsing.convert_bool import boolean

from . import confided, credential_names, run_secrets
from .core import AnyAction, Result, stored_items, wrap
from .notes import Note
from .texts import named_texts, text_of

# The lookups and modules that read a secret store or generate a password, by a part of their full names.
STORES = re.compile(
    r"secret|vault|password|credential|access_token|random_string|bitwarden|conjur|credstash|cyberark|keepass|keeper"
    r"|keyring|lastpass|revbitspss|sops|systemd_creds|\.(dsv|tss)$"
)
# The modules among those that read. The others manage a store, and give only what is known about it.
STORE_READERS = re.compile(r"(?<!backup_vault)_(info|facts|get|read|login|decrypt)$|(load_vars|win_password)$")
PARAMETER_STORE = re.compile(r"\.aws\.(ssm_parameter|aws_ssm)$|^(ansible\.\w+\.)?aws_ssm$")
SET_FACT = "ansible.builtin.set_fact"
# What a module's result has in the place of an option that the module calls no_log.
CENSORED = "VALUE_SPECIFIED_IN_NO_LOG_PARAMETER"

# The variables of the private prompts so far. They are secret also where -e has given them.
private_variables: set[str] = set()
# The lists and mappings that the task has read under a credential's name, with that name, by their IDs.
_named: dict[int, tuple[str, object]] = {}


def begin_task() -> None:
    confided.begin_task()
    credential_names.catch_up()
    _named.clear()


def add_environment() -> None:
    """Leaves out ordinary words, which count only once a playbook reads them."""
    add_named((name, value) for name, value in os.environ.items() if not credential_names.is_ordinary(value))


def add_named(named: Iterable[tuple[str, str]]) -> None:
    confided.add_secrets({"value": value} for value in credential_names.credentials(named))


def on_read(holder: object, key: object, value: object) -> None:
    """Is given each variable, attribute and item that a template reads."""
    name = key if isinstance(key, str) else ""
    confided.read(name)
    if name in private_variables:
        confided.add_secrets({"value": text} for _, text in named_texts(value))
    if id(holder) in _named:
        outer = _named[id(holder)][0]
        name = outer if name in confided.PAYLOADS else f"{outer}.{name}"
    if not credential_names.has_hint(name):
        return
    if isinstance(value, (dict, list)):
        _named[id(value)] = name, value
        # A loop reads the items under another name.
        names = (f"{name}.{key}" for key in value) if isinstance(value, dict) else itertools.repeat(name)
        items = zip(names, map(text_of, stored_items(value)), strict=False)
        found = credential_names.credentials((inner, text) for inner, text in items if text)
        confided.reach({"value": text} for text in found)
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
        texts = [str(value) for value in values if isinstance(value, str) and value not in public]
        confided.add_secrets({"value": text} for text in texts)
        confided.reach(secret for secret in confided.given_values(values) if secret["value"] not in public)
        confided.reach(secret for text in texts for secret in run_secrets.values_in(text))
    elif "k8s" in name:
        confided.add_secrets(_secret_data(values))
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


def note_arguments(action: AnyAction) -> None:
    """A fact only keeps what it is given, for later tasks to pass on."""
    is_kept = action.module == SET_FACT
    confided.pass_on([action.name] if is_kept else [action.name, action.args])


def note_result(action: AnyAction, result: Result) -> None:
    """Takes what is secret in a task's result, and what that shows to be secret in its arguments."""
    facts = result.get("ansible_facts") or {}
    for name, value in facts.items() if action.module == SET_FACT else ():
        confided.keep(name, confided.reached_in(value))
    if not action.is_gantry and not action.is_builtin:  # `copy` hides its content, secret or not.
        add_options(action, _hidden_options(action, result))
    if not action.is_gantry and "k8s" in action.module:
        confided.add_secrets(_secret_data(result))
    if _is_confidential(action):
        for name, value in facts.items():
            _confide_fact(action, name, value)
        own = {key: value for key, value in result.items() if key != "invocation"}
        for name in action.registers:
            confided.keep(name, confided.given_values(own, set(named_texts(action.args))), own)


def _is_confidential(action: AnyAction) -> bool:
    is_hidden_input = action.module == "ansible.builtin.pause" and not boolean(action.args.get("echo", True), False)
    reads_store = STORES.search(action.module) and STORE_READERS.search(action.module)
    return bool(action.keyword("no_log") or is_hidden_input or reads_store)


def _confide_fact(action: AnyAction, name: str, value: object) -> None:
    text = text_of(value)
    if not action.module.endswith((".set_fact", ".include_vars", ".load_vars")):
        confided.keep(name, confided.given_values(value), value)
    elif text is None:
        confided.keep(name, confided.chosen_values(value, name), value)
    elif not confided.is_object_name(text):
        confided.add_secrets([{"name": name, "value": text}])
        confided.keep(name, [{"value": text}])


def add_options(action: AnyAction, hidden: Iterable[str]) -> None:
    """Takes the options that the module itself calls no_log. Since 2.22, Ansible knows their values too."""
    # Parameter Store's module says so of every value, an image's tag too.
    if PARAMETER_STORE.search(action.module) and "SecureString" not in action.args.values():
        return
    run_secrets.add_registered(json.dumps([text for _, text in named_texts(action.args)]))
    confided.add_secrets(secret for name in hidden for secret in confided.chosen_values(action.args.get(name), ""))


def _hidden_options(action: AnyAction, result: Result) -> Iterator[str]:
    """Yields the options whose values the module has hidden in its result."""
    invoked = (result.get("invocation") or {}).get("module_args")
    for name, shown in invoked.items() if isinstance(invoked, dict) else ():
        given = action.args.get(name)
        # Of a mapping that the module takes as JSON, the result has that text with a mask for each value.
        if shown == CENSORED or (isinstance(given, (dict, list)) and isinstance(shown, str) and "********" in shown):
            yield name


def _secret_data(data: object) -> Iterator[Note]:
    """Yields the data of the Kubernetes Secrets that stand anywhere in a result."""
    for secret in (found for found in confided.kubernetes_objects(data) if found["kind"] == "Secret"):
        for name, text in named_texts(secret.get("data")):
            with contextlib.suppress(ValueError):
                yield {"name": name, "value": base64.b64decode(text).decode()}
