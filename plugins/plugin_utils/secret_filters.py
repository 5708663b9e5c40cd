# SPDX-License-Identifier: GPL-3.0-or-later
"""Follows secrets through a playbook's filters: what a filter makes of a secret is secret.

No filter's spelling is known here. The filter is applied a second time, with a stand-in for each secret, and what
then differs in its result is what it made of them. All else in the result stays readable.
"""

from __future__ import annotations

import contextlib
import difflib
import functools
import os
import re
from collections.abc import Callable, Iterable, Iterator

from . import confided, credential_names, run_secrets, secret_sources
from .core import Apply, stored_items
from .notes import Note
from .texts import named_texts, text_of, with_texts

HASHES = ("hash", "checksum", "md5", "sha1", "password_hash", "to_uuid")
SHORTEST = 3
# What a filter makes of a text up to this size is kept, since the text may turn out to be a secret later.
LONGEST_KEPT = 4 << 10
STAND_IN = re.compile("qz+j")

# A list that a secret was cut into may have pieces too short to be known again. This holds, by the texts of each such
# list, the list that the stand-in gave.
_twins: dict[tuple[str | None, ...], object] = {}


def follow(name: str, value: object, args: list[object], apply: Apply, result: object) -> None:
    """Adds to the run's secrets what a filter, which has given that result, has made of them."""
    # Of a list or a mapping, as of a parsed document, the playbook may use any part and leave the rest.
    add = confided.reach if isinstance(result, (dict, list)) else run_secrets.add
    if _twins and isinstance(value, list) and (twin := _twins.get(_texts_of(value))) is not None:
        harmless = "\0".join(text for _, text in named_texts(twin))
        add(_differences(result, lambda: apply(twin, args), harmless, ""))
        return
    text, made = text_of(value), result if isinstance(result, str) else None
    if text is None and (made is None or not isinstance(value, (dict, list, tuple)) or _is_among(made, value)):
        return  # The filter has only picked or rearranged values.
    if made == text or (made or "").startswith("(known after apply"):
        return
    given = [*named_texts(value), *(("", arg) for arg in map(text_of, args) if arg)]
    secret_sources.add_named(given)
    held = _secrets_in([text for _, text in given])
    if made is not None and name in HASHES:
        run_secrets.note_made(str(value), made, is_hash=True)
        run_secrets.add([{"value": made}] if held else [])
    elif held:
        add(_made_of(held, [text for _, text in given], value, args, apply, result))
    elif text and made and SHORTEST <= len(text) <= LONGEST_KEPT and text.strip() not in made:
        run_secrets.note_made(text, made, is_hash=False)


def _is_among(text: str, value: object) -> bool:
    if isinstance(value, (dict, list)):
        return any(_is_among(text, item) for item in stored_items(value))
    return isinstance(value, str) and value == text


def _secrets_in(texts: list[str]) -> dict[str, Note]:
    """Returns the secrets that stand in the texts, by value."""
    joined, whole = "\0".join(texts), {text.strip() for text in texts}
    held = {}
    for secret in (*run_secrets.known(), *confided.within_reach.values()):
        value = secret["value"].strip()
        if len(value) >= SHORTEST and value in joined and (value in whole or not _is_incidental(secret)):
            held[value] = secret
    return held


def _is_incidental(secret: Note) -> bool:
    """Whether a secret is one such as a vaulted user name, which stands in longer texts by chance."""
    name = secret.get("name", "")
    return bool(name) and credential_names.is_ordinary(secret["value"]) and not credential_names.has_hint(name)


def _made_of(
    held: dict[str, Note], given: list[str], value: object, args: list[object], apply: Apply, result: object
) -> Iterable[Note]:
    before, after = "\0".join(given), "\0".join(text for _, text in named_texts(result))
    # A secret that comes through as it is needs no more.
    changed = [secret for secret in held if after.count(secret) < before.count(secret)]
    if not changed or not after:
        return ()
    disguise = functools.partial(_disguised, changed)

    def apply_to_stand_ins() -> object:
        other_args = [arg if text_of(arg) is None else with_texts(arg, disguise) for arg in args]
        return apply(with_texts(value, disguise), other_args)

    name = held[changed[0]].get("name", "") if len(changed) == 1 else ""
    return _differences(result, apply_to_stand_ins, disguise(before), name)


def _disguised(secrets: list[str], text: str) -> str:
    """Puts one stand-in for secrets that overlap. It is as long as they are, so that lines fold in the same places."""
    marks = bytearray(len(text))
    for secret in secrets:
        at = -1
        while (at := text.find(secret, at + 1)) >= 0:
            marks[at : at + len(secret)] = b"x" * len(secret)
    parts, done = [], 0
    for run in re.finditer(b"x+", marks):
        parts += [text[done : run.start()], f"q{'z' * (len(run[0]) - 2)}j"]
        done = run.end()
    return "".join(parts) + text[done:]


def _differences(result: object, apply_to_stand_ins: Callable[[], object], harmless: str, name: str) -> Iterator[Note]:
    """Yields the secrets in a result. Where the stand-ins give nothing alike, each text not within harmless is one."""
    texts, others = list(named_texts(result)), []
    with contextlib.suppress(Exception):  # A stand-in may be no valid input.
        other = apply_to_stand_ins()
        others = list(named_texts(other))
        if isinstance(result, list) and isinstance(other, list) and texts != others:
            _twins[_texts_of(result)] = other
    for at, (key, text) in enumerate(texts):
        if len(others) == len(texts):
            parts = _differing_parts(text, others[at][1])
        else:
            parts = [] if text in harmless else [text]
        for part in (part for part in parts if len(part) >= SHORTEST):
            for start in range(0, len(part), run_secrets.LONGEST_SECRET):
                yield {"name": key or name, "value": part[start : start + run_secrets.LONGEST_SECRET]}


def _texts_of(items: list[object]) -> tuple[str | None, ...]:
    return tuple(map(text_of, stored_items(items)))


def _differing_parts(text: str, other: str) -> list[str]:
    """Returns the parts of a filter's result that differ in the other one, which the stand-ins gave."""
    if text == other:
        return []
    if (parts := _opposite_stand_ins(text, other)) is not None:
        return parts
    lines, other_lines, parts = text.splitlines(keepends=True), other.splitlines(keepends=True), []
    for tag, start, end, other_start, other_end in difflib.SequenceMatcher(None, lines, other_lines).get_opcodes():
        if tag != "equal":
            block, other_block = "".join(lines[start:end]), "".join(other_lines[other_start:other_end])
            parts += _opposite_stand_ins(block, other_block) or [_middle(block, other_block)]
    return parts


def _opposite_stand_ins(text: str, other: str) -> list[str] | None:
    """Returns what stands in the text where the other has stand-ins, or None if the two differ elsewhere too."""
    first, *rest = STAND_IN.split(other)
    if not rest or not text.startswith(first) or not text[len(first) :].endswith(rest[-1]):
        return None
    parts, left = [], text[len(first) : len(text) - len(rest[-1])]
    for between in filter(None, rest[:-1]):
        part, is_found, left = left.partition(between)
        if not is_found:
            return None
        parts.append(part)
    return [*parts, left]


def _middle(text: str, other: str) -> str:
    """Returns the text without the beginning and the end that it shares with the other. It cuts no word in two."""
    start = len(os.path.commonprefix([text, other]))
    end = len(text) - len(os.path.commonprefix([text[start:][::-1], other[start:][::-1]]))
    while start > 0 and text[start - 1].isalnum():
        start -= 1
    while end < len(text) and text[end].isalnum():
        end += 1
    return text[start:end]
