# SPDX-License-Identifier: GPL-3.0-or-later
"""Finds out which account and cluster a task of another collection would reach. The controller's binary judges."""

from __future__ import annotations

import contextlib
import json
import os
import re
from typing import Any, NamedTuple

from ansible.errors import AnsibleError

from . import run_secrets, task_args
from .core import AnyAction, Result, without_omit
from .delivery import BinaryAction
from .notes import Note
from .playbook_run import run
from .step import Courier

# These are the modules of ansible-core that can reach either. Any module of another collection may.
PROGRAMS = {f"ansible.builtin.{name}" for name in ("command", "expect", "raw", "script", "shell")}


class Login(NamedTuple):
    """How tasks log in to one kind of place."""

    binary: str
    module: str
    # The collections whose modules all log in there.
    collections: tuple[str, ...]
    # The options that are passed on, each with the other names that modules have for it.
    options: dict[str, tuple[str, ...]]
    # The options that tell of such a login in a module of any collection.
    telling: tuple[str, ...]
    # The environment variables that lead to such a login, and the programs that find one without any.
    variables: re.Pattern[str]
    programs: re.Pattern[str]


LOGINS = {
    "account": Login(
        "cfn_changeset",
        "aws_place",
        ("amazon.aws.", "amazon.cloud.", "community.aws."),
        {
            "access_key": ("aws_access_key", "aws_access_key_id", "ec2_access_key"),
            "secret_key": ("aws_secret_key", "aws_secret_access_key", "ec2_secret_key"),
            "session_token": ("aws_session_token", "security_token", "aws_security_token", "access_token"),
            "profile": ("aws_profile",),
            "region": ("aws_region", "ec2_region"),
            "endpoint_url": ("aws_endpoint_url", "ec2_url", "s3_url"),
            "aws_ca_bundle": (),
            "validate_certs": (),
        },
        ("profile", "aws_profile", "aws_access_key", "aws_access_key_id"),
        re.compile(r"AWS_((DEFAULT_)?PROFILE|ACCESS_KEY(_ID)?|ROLE_ARN|(CONFIG|SHARED_CREDENTIALS)_FILE|CONTAINER_.*)"),
        re.compile(r"\b(aws|cdk|eksctl|sam)\b"),
    ),
    "cluster": Login(
        "helm",
        "cluster_place",
        ("kubernetes.core.", "community.kubernetes.", "community.okd.", "redhat.openshift.", "kubevirt.core."),
        {
            "kubeconfig": ("kubeconfig_path",),
            "context": ("kube_context",),
            "ca_cert": ("ssl_ca_cert",),
            "client_cert": ("cert_file",),
            "client_key": ("key_file",),
            "validate_certs": ("verify_ssl",),
            **dict.fromkeys(("host", "api_key", "username", "password", "proxy"), ()),
        },
        ("kubeconfig", "kubeconfig_path"),
        re.compile(r"KUBECONFIG|K8S_AUTH_.*|HELM_KUBE.*"),
        re.compile(r"\b(flux|helm|helmfile|istioctl|kubectl|oc)\b"),
    ),
}


def of(action: AnyAction) -> dict[str, Note]:
    """Returns what can be told of each kind of place that the task may reach."""
    if action.is_builtin and action.module not in PROGRAMS:
        return {}
    environment = {name: str(value) for name, value in action.environment().items()}
    reached = (kind for kind in LOGINS if _may_reach(action, kind, environment))
    return {kind: _locate(action, LOGINS[kind], environment) for kind in reached}


def _may_reach(action: AnyAction, kind: str, environment: dict[str, str]) -> bool:
    """Another machine is asked only if the task itself tells of a login, since that takes a binary there."""
    login, is_local = LOGINS[kind], action.machine() == run_secrets.CONTROLLER
    inherited = os.environ if is_local else {}
    return bool(
        action.module.startswith(login.collections)
        # Without the variable that the plan run had, a program falls back on the default login.
        or (is_local and run.approved and kind in run.approved.place_kinds)
        or any(action.args.get(option) for option in login.telling)
        or any(map(login.variables.fullmatch, (*environment, *inherited)))
        or (action.module in PROGRAMS and login.programs.search(str(list(action.args.values()))))
    )


def _locate(action: AnyAction, login: Login, environment: dict[str, str]) -> Note:
    """Asks once for all the tasks that log in alike, until a task may have changed the files that logins read."""
    args = _arguments(action, login, environment)
    writers = [note for note in run.journal.others.all() if note["status"] == "ran" and not note["read_only"]]
    changes = len(run.journal.files.all()) + len(writers)
    with action.beside(_Locator) as locator:
        key = json.dumps([action.machine(), locator.user(), args, changes], sort_keys=True)
        for note in run.journal.places.all():
            if note["key"] == key:
                return dict(note["place"])
        place: Note = {}
        # Where the binary cannot run, the names that the task gives are all there is to hold it to.
        with contextlib.suppress(AnsibleError):
            locator.prepare(login.binary, action.variables)
            place = locator.run(action.machine(), args).get("place") or {}
    run.journal.places.add({"key": key, "place": place})
    return place


def _arguments(action: AnyAction, login: Login, environment: dict[str, str]) -> dict[str, Any]:
    is_client = action.module.startswith(login.collections) or any(map(action.args.get, login.telling))
    given = without_omit(action.args) if is_client else {}
    args = {
        option: given[name]
        for option, aliases in login.options.items()
        for name in (*aliases, option)
        if given.get(name) is not None
    }
    # As an option, a kubeconfig is also found among the files that earlier tasks would write.
    path = environment.get("K8S_AUTH_KUBECONFIG") or environment.get("KUBECONFIG")
    if path and "kubeconfig" in login.options:
        args.setdefault("kubeconfig", path)
    return task_args.as_json_data({**args, "_ansible_module_name": login.module, "_gantry_environment": environment})


class _Locator(BinaryAction):
    """Runs the module that tells a place, on the machine and as the user of another task."""

    def run(self, machine: str, args: dict[str, Any]) -> Result:
        if self.targets_windows():
            return {}
        decrypted: list[str] = []
        try:
            if machine == run_secrets.CONTROLLER and "kubeconfig" in args:
                found = task_args.map_paths(args["kubeconfig"], lambda path: self.readable_file(path, decrypted))
                args = {**args, "kubeconfig": found}
            courier = Courier(machine, args, user=self.user(), check_mode=True, become=bool(self._connection.become))
            given = {**args, "_ansible_check_mode": True, "_gantry_run": courier.context()}
            return courier.bring_back(self.once_installed(lambda: self.call_binary(given)))
        finally:
            self.remove_decrypted(decrypted)
