# SPDX-License-Identifier: GPL-3.0-or-later
"""Writes a playbook's plan for a reviewer with two minutes: where, how much, the dangers, then each task."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from .markdown import (
    COMMENT_LIMIT,
    DANGEROUS,
    MARKS,
    Data,
    as_json,
    code,
    counted,
    dangerous_first,
    fenced,
    field_lines,
    heading,
    printable,
    summary,
)

UNFINISHED = "## No plan\n\nThe run that was to write it has not finished.\n"

# How many lines of a task are in view. The later numbers are for a playbook that would not fit otherwise.
LINES_IN_VIEW = (36, 12, 4, 0)
LONGEST_LINE_IN_VIEW = 200
LONGEST_LIST = 60
# A value that changes alike in this many resources, such as a chart's version label, is shown once.
REPEATS = 3
# The values that a reviewer looks for first. The chart is a release's setting, and not the label on each object.
TELLING = re.compile(r"(^|\.)(image|taskDefinition|replicas|desiredCount|command|count|(min|max)Capacity)$|^chart$")


def plan_comment(entries: Sequence[Data], unchanged: int, failed: Sequence[str], *, complete: bool) -> str:
    distinct = _distinct(entries)
    opening = [
        f"## Plan: {_totals(distinct)}",
        *_notices(entries, failed, complete=complete),
        f"{counted(len(entries), 'task')} with changes, {unchanged} without.",
        _listed(f"- {where}: {_totals(group)}" for where, group in _by_place(distinct).items()),
        *_dangers(distinct),
    ]
    closing = _unknowns(entries)
    room = COMMENT_LIMIT - len(_joined(opening + closing)) - 200
    for lines in LINES_IN_VIEW:
        sections = [_section(number, entry, lines) for number, entry in enumerate(entries, 1)]
        if sum(len(text) + 100 for text, _ in sections) <= room:
            break
    return _joined([*opening, *_fitted(entries, sections, room), *closing])


def describe(entry: Data) -> str:
    """Names an entry for a terminal."""
    target = entry["target"]
    where = f" in {target['namespace']}" if "namespace" in target else ""
    host = "" if entry["host"] == "localhost" else f" on {entry['host']}"
    return printable(f'{target["kind"]} {target["name"]}{where} (task "{entry["task"]}"{host})')


def _joined(blocks: Iterable[str]) -> str:
    return "\n\n".join(filter(None, blocks)) + "\n"


def _short(text: str) -> str:
    return text if len(text) <= LONGEST_LINE_IN_VIEW else text[: LONGEST_LINE_IN_VIEW - 3] + "..."


def _name(text: str) -> str:
    return code(_short(text))


def _listed(lines: Iterable[str]) -> str:
    every = list(lines)
    rest = len(every) - LONGEST_LIST
    return "\n".join(every[:LONGEST_LIST] + ([f"- and {rest} more, which the plan file lists"] if rest > 0 else []))


def _distinct(entries: Sequence[Data]) -> list[Data]:
    """Leaves out the making of a change set that the plan also executes, so that its changes count once."""
    made = {entry["digest"] for entry in entries if not entry.get("deferred")}
    return [entry for entry in entries if not (entry.get("deferred") and entry["digest"] in made)]


def _totals(entries: Sequence[Data]) -> str:
    counts = {action: sum(entry["summary"][action] for entry in entries) for action in MARKS}
    return summary(counts, sum(len(entry["settings"]["fields"]) for entry in entries))


def _title(entry: Data) -> str:
    return f"{entry['target']['kind']} {_name(entry['target']['name'])}"


def _place(entry: Data) -> str:
    target = entry["target"]
    parts = [f"{key} {_name(target[key])}" for key in ("account", "region", "cluster", "namespace") if key in target]
    return ", ".join(parts) or f"host {_name(entry['host'])}"


def _by_place(entries: Sequence[Data]) -> dict[str, list[Data]]:
    places: dict[str, list[Data]] = {}
    for entry in entries:
        places.setdefault(_place(entry), []).append(entry)
    return places


def _notices(entries: Sequence[Data], failed: Sequence[str], *, complete: bool) -> list[str]:
    notices = []
    if refused := [f"- {_name(entry['task'])} was **refused**" for entry in entries if entry.get("refused")]:
        notices += ["**None of this plan can be applied.**", _listed(refused)]
    elif not complete:
        notices.append("**None of this plan can be applied:** the run failed, and later tasks may be missing.")
    if failed:
        notices += ["These tasks failed, and approve nothing:", _listed(f"- {_name(task)}" for task in failed)]
    if mangled := [f"- {_name(entry['task'])}" for entry in entries if entry.get("mangled")]:
        notices += ["**The apply will refuse these tasks,** since a filter changed a placeholder:", _listed(mangled)]
    return notices


def _dangers(entries: Sequence[Data]) -> list[str]:
    found = [{**change, "in": _title(e)} for e in entries for change in e["changes"] if change["action"] in DANGEROUS]
    lines = [
        f"- **{'may ' if c['conditional'] else ''}{c['action']}** {_name(c['kind'] + ' ' + c['name'])} in {c['in']}"
        for c in dangerous_first(found)
    ]
    return ["### Dangers", _listed(lines)] if lines else ["Nothing is replaced or removed."] * bool(entries)


def _unknowns(entries: Sequence[Data]) -> list[str]:
    numbers = {entry["step"]: number for number, entry in enumerate(entries, 1)}
    users: dict[tuple[str, int], list[str]] = {}
    for entry in entries:
        for source in entry.get("sources", []):
            users.setdefault((source["placeholder"], source["step"]), []).append(str(numbers[entry["step"]]))
    blocks = []
    if users:
        blocks += [
            "Each of these stands for the value that its own task produces. Any other value is refused.",
            _listed(
                f"- {_name(text)} comes from {numbers.get(step, '?')} and goes to {', '.join(used[:LONGEST_LIST])}"
                for (text, step), used in users.items()
            ),
        ]
    if any(field.get("match") == "path" for entry in entries for field in _all_fields(entry)):
        blocks.append(
            "A bare `(known after apply)` differs on each rendering, or follows from a value that is not known yet. "
            "It is approved by its path, for the options and files that were planned."
        )
    return ["### Known after apply", *blocks] if blocks else []


def _all_fields(entry: Data) -> list[Data]:
    return [field for part in (*entry["changes"], entry["settings"]) for field in part["fields"]]


def _section(number: int, entry: Data, most_lines: int) -> tuple[str, bool]:
    """Returns the part of a task that is in view, and whether that is all of it."""
    blocks = [
        f"### {number}. {_title(entry)}: {'**refused**, ' if entry.get('refused') else ''}{_totals([entry])}",
        f"Task {_name(entry['task'])} on {_name(entry['host'])}; {_place(entry)}.",
        "It keeps a change set for review, and does not execute it." if entry.get("deferred") else "",
        fenced(map(_short, entry["refused"].split("\n")[:LONGEST_LIST])) if entry.get("refused") else "",
    ]
    whole = _every_line(entry)
    is_whole = len(whole) <= most_lines // 2 and all(len(line) <= LONGEST_LINE_IN_VIEW for line in whole)
    if lines := whole if is_whole else _digest(entry, most_lines):
        blocks.append(fenced(map(_short, lines)))
    return _joined(blocks).rstrip(), is_whole


def _parts(entry: Data) -> list[tuple[str, str, Sequence[Data]]]:
    """Returns the action, the heading and the fields of each change, and then of the settings."""
    parts = [(change["action"], heading(change), change["fields"]) for change in dangerous_first(entry["changes"])]
    settings = entry["settings"]["fields"]
    return [*parts, ("modify", "# settings", settings)] if settings else parts


def _every_line(entry: Data) -> list[str]:
    lines = []
    for _, title, fields in _parts(entry):
        lines += [title, *(line for field in fields for line in field_lines(field))]
    return lines


def _digest(entry: Data, most_lines: int) -> list[str]:
    """Picks the lines that matter most, and returns them in the plan's order."""
    parts = _parts(entry)
    modified = [field for action, _, fields in parts if action == "modify" for field in fields]
    repeats = Counter(map(as_json, modified))
    # Each candidate is its rank, the heading that it stands under, and its lines.
    candidates: list[tuple[int, str, list[str]]] = []
    shared = {}
    for action, title, fields in parts:
        own = [field for field in fields if action != "modify" or repeats[as_json(field)] < REPEATS]
        if action != "modify" or not fields:
            candidates.append((0 if action in DANGEROUS else 3, title, []))
        for field in own:
            is_telling = TELLING.search(field["path"]) or "(known after apply: " in as_json(field["after"])
            if is_telling or action not in ("add", "remove"):
                rank = 1 if is_telling or action in DANGEROUS else 2
                candidates.append((rank, title, _first_lines(field)))
        shared.update({as_json(f): f for f in fields if action == "modify" and repeats[as_json(f)] >= REPEATS})
    for key, field in shared.items():
        rank = 1 if TELLING.search(field["path"]) else 3
        candidates.append((rank, f"# in each of {repeats[key]} resources", _first_lines(field)))

    chosen: dict[str, list[str]] = {}
    left = most_lines
    for _, title, lines in sorted(candidates, key=lambda candidate: candidate[0]):
        if (cost := len(lines) + (title not in chosen)) <= left:
            chosen.setdefault(title, []).extend(lines)
            left -= cost
    in_order = dict.fromkeys(title for _, title, _ in candidates if title in chosen)
    lines = [line for title in in_order for line in (title, *chosen[title])]
    hidden = sum(heading(change) not in chosen for change in entry["changes"])
    return [*lines, f"# ... and {counted(hidden, 'more resource')}"] if hidden and lines else lines


def _first_lines(field: Data) -> list[str]:
    lines = field_lines(field)
    changed = [line for line in lines[1:] if line[0] != " "]
    return lines if len(lines) <= 2 else [lines[0], *changed[:4], *["      ..."] * (len(changed) > 4)]


def _fitted(entries: Sequence[Data], sections: list[tuple[str, bool]], room: int) -> list[str]:
    """Folds all lines of each task away below it, as far as there is room. Short tasks get theirs first."""
    blocks = []
    for text, _ in sections:
        if len(text) + 100 > room:
            break
        room -= len(text) + 100
        blocks.append(text)
    folded = {at: _every_line(entries[at]) for at in range(len(blocks)) if not sections[at][1]}
    for waiting, at in enumerate(sorted(folded, key=lambda at: sum(map(len, folded[at])))):
        share = room // (len(folded) - waiting)
        fold = _fold(entries[at], folded[at], share)
        blocks[at] += f"\n\n{fold}"
        room -= min(len(fold), share)
    if rest := len(sections) - len(blocks):
        blocks.append(f"**{counted(rest, 'more task')} left out for length.** The plan file has them.")
    return blocks


def _fold(entry: Data, lines: list[str], room: int) -> str:
    headings = [title for _, title, _ in _parts(entry)]
    for label, content in (("Every change and value", lines), ("Every change; the plan file has the values", headings)):
        fold = f"<details><summary>{label}</summary>\n\n{fenced(content)}\n\n</details>"
        if len(fold) <= room:
            return fold
    return "The rest is left out for length. The plan file has it."
