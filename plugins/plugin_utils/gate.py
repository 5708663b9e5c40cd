# SPDX-License-Identifier: GPL-3.0-or-later
"""Finds the settings that make a run plan or apply. A slip in them fails the run, since it would deploy unreviewed."""

from __future__ import annotations

import difflib
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from ansible.errors import AnsibleActionFail, AnsibleError
from ansible.module_utils.parsing.convert_bool import boolean

from .binaries import ROOT

# The setting that each of our playbooks stands for, and the file that it names unless the run names another.
PLAYBOOKS = {"plan": "plan_out", "apply": "approved"}
DEFAULT_FILE = "plan.json"
GATES = ("plan_out", "approved")
SETTINGS = (*GATES, "staged", "max_age")
# A name that is nearly one of these fails the run. Without staged, a plan only fails, and stage is a common word.
CHECKED = (*GATES, "max_age")
# This tells an ansible-playbook that a task starts which plan file the run around it uses.
OUTER_PLAN = "GANTRY_OUTER_PLAN"
_outer_plan = os.environ.get(OUTER_PLAN)


@dataclass(frozen=True)
class Gate:
    """The settings of a whole run. approved is the path of a plan file, or its content."""

    plan_out: Path | None = None
    approved: Path | Mapping[str, object] | None = None
    staged: bool = False
    max_age: str = ""

    def __bool__(self) -> bool:
        return self.plan_out is not None or self.approved is not None


def playbook_named(argument: str) -> str:
    """Returns which of our playbooks an argument of ansible-playbook names, by its full name or its path, or ""."""
    for name in PLAYBOOKS:
        is_its_path = os.path.realpath(argument) == os.path.realpath(f"{ROOT}/playbooks/{name}.yml")
        if is_its_path or argument.removesuffix(".yml") == f"gantry.deploy.{name}":
            return name
    return ""


def is_ours(name: str) -> bool:
    return name[:6].lower() == "gantry"


def from_environment() -> list[tuple[str, object]]:
    """Returns the settings in the controller's environment, by the names of their variables."""
    for name in filter(is_ours, os.environ):
        if (meant := _meant(name, "PLAN")) and name != meant.upper():
            raise AnsibleError(f"{name} is set, which gantry.deploy does not read. Did you mean {meant.upper()}?")
    return [(f"gantry_{name}", os.environ[key]) for name in SETTINGS if (key := f"GANTRY_{name.upper()}") in os.environ]


def readable(variables: list[tuple[str, object]]) -> list[tuple[str, object]]:
    """Leaves out the errors among the variables. A setting must be readable for some host or play."""
    values = [(name, value) for name, value in variables if not isinstance(value, AnsibleError)]
    for name, error in variables:
        is_setting = name.removeprefix("gantry_") in SETTINGS
        if is_setting and isinstance(error, AnsibleError) and name not in dict(values):
            raise AnsibleError(f"{name} is set but cannot be read, so nothing was run: {error.message}")
    return values


def check_variables(names: Iterable[str]) -> None:
    for name in filter(is_ours, names):
        if (meant := _meant(name)) and name != meant:
            raise AnsibleError(f"The variable {name} is set, which gantry.deploy does not read. Did you mean {meant}?")


def check_environment_keyword(names: Iterable[str]) -> None:
    for name in filter(is_ours, names):
        if meant := _meant(name):
            raise AnsibleActionFail(
                f"{name} is set under the keyword environment, where it gates nothing. "
                f"Set {meant.upper()} where ansible-playbook is started, or the variable {meant}."
            )


def _meant(name: str, *short_for_plan_out: str) -> str | None:
    """Returns the variable of the gate that a name is, or is nearly."""
    ending = name[len("gantry_") :].lower() if name[6:7] in "_-." else name[6:].lower()
    near = ["plan_out"] if ending.upper() in short_for_plan_out else difflib.get_close_matches(ending, CHECKED, 1, 0.85)
    return f"gantry_{near[0]}" if near else None


def combine(settings: Iterable[tuple[str, object]], playbook: str = "") -> Gate:
    """Makes one gate of all that the environment, the hosts and the plays set, and of our playbook, if one leads."""
    found: dict[str, object] = {}
    for variable, given in settings:
        name = variable.removeprefix("gantry_")
        if name not in SETTINGS or (name != "approved" and given in (None, "")):
            continue
        if not given and name == "approved":
            raise AnsibleError("GANTRY_APPROVED or gantry_approved is set but empty, so it approves nothing.")
        value = _converted(name, given)
        if found.setdefault(name, value) != value:
            shown = " and ".join("a plan" if isinstance(v, Mapping) else str(v) for v in (found[name], value))
            raise AnsibleError(f"{variable.upper()} and {variable} hold for the whole run, and disagree: {shown}.")
    if playbook:
        _settle_for(playbook, found)
    if found.keys() >= {*GATES}:
        raise AnsibleError("Both GANTRY_PLAN_OUT and GANTRY_APPROVED are set. A run plans or applies: unset one.")
    gate = Gate(**found)  # type: ignore[arg-type]
    if str(gate.plan_out or gate.approved) == _outer_plan:
        raise AnsibleError(
            f"This ansible-playbook was started by a task of another, whose plan {_outer_plan} cannot "
            "hold its tasks. Use import_playbook, or give this run a plan file of its own."
        )
    return gate


def _settle_for(playbook: str, found: dict[str, object]) -> None:
    """Leaves the playbook's own setting. That of the other one may be set too, if it names the same file."""
    own = PLAYBOOKS[playbook]
    (other,) = {*GATES} - {own}
    path = found.setdefault(own, _converted(own, DEFAULT_FILE))
    if found.pop(other, path) != path:
        raise AnsibleError(
            f"GANTRY_{other.upper()} or gantry_{other} names another plan than the one that gantry.deploy.{playbook} "
            f"would use. Unset it, or name the file with GANTRY_{own.upper()}."
        )


def _converted(name: str, value: object) -> object:
    if name == "staged":
        try:
            return bool(boolean(value))
        except TypeError:
            raise AnsibleError(f"GANTRY_STAGED or gantry_staged is {value!a}. It must be true or false.") from None
    if name == "max_age":
        return str(value)
    return value if isinstance(value, Mapping) else Path(os.path.abspath(os.path.expanduser(str(value))))
