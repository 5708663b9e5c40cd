# SPDX-License-Identifier: GPL-3.0-or-later
"""Ends a Python module at its first request that would write to AWS or Kubernetes.

This file is sent ahead of the module and runs in its process, on the target. So it imports only the standard library,
and keeps to Python 3.7. It is a guard against modules that ignore check mode, and no sandbox for hostile ones.
"""

from __future__ import annotations

import atexit
import contextlib
import functools
import gc
import json
import os
import re
import sys
import threading
from typing import TYPE_CHECKING, Any, NoReturn
from urllib.parse import parse_qs

if TYPE_CHECKING:
    from collections.abc import Callable

# The keys of the module's result that name the call, and the options that the module calls no_log.
STOPPED, HIDDEN = "gantry_stopped", "gantry_hidden_options"

# Any other operation counts as a write, so one that AWS adds later is guarded without a change here.
AWS_READ = re.compile(
    r"(Admin|Batch)?(Describe|Download|Estimate|Filter|Get|Head|List|Lookup|Preview|Query|Scan|Search|Select|Simulate"
    r"|Validate)([A-Z].*)?|AssumeRole.*|Decrypt|Encrypt|GenerateDataKey.*|GenerateRandom"
)
# These only hand out credentials.
AWS_LOGIN_SERVICES = ("sts", "sso", "sso-oidc", "signin")
AWS_SIGNED = re.compile(r"(?im)^authorization: AWS|[?&]X-Amz-Signature=")
READ_METHODS = ("GET", "HEAD", "OPTIONS")

# A proxy may put a path of its own in front. Other services use /api/v1 too, so there the resource must fit as well.
KUBERNETES = re.compile(r"/api/v1/(namespaces|nodes|persistentvolumes)(/|$)|/apis/[^/]+/v\d+((alpha|beta)\d+)?/")
# These are asked for with GET too, and what is then sent through them cannot be judged.
KUBERNETES_SESSION = re.compile(r"/pods/[^/]+/(exec|attach|portforward)/?$")
KUBERNETES_PROXY = re.compile(r"/(pods|services|nodes)/[^/]+/proxy(/|$)")
# These store nothing: a review of who may do what, and a token.
KUBERNETES_QUESTION = re.compile(r"/apis/auth(entication|orization)\.k8s\.io/|/serviceaccounts/[^/]+/token$")

REQUEST = re.compile(rb"([A-Z]{3,7}) (\S+) HTTP/1\.[01]\r\n")
HAS_BODY = re.compile(r"(?im)^(content-length: *[1-9]|transfer-encoding:)")
LONGEST_READ = 64 << 10
# The methods through which a request leaves in clear, by module and class.
SENDERS: dict[str, dict[str, tuple[str, ...]]] = {
    "socket": {"socket": ("send", "sendall")},
    "ssl": {"SSLSocket": ("send",), "SSLObject": ("write",)},
    "http.client": {"HTTPConnection": ("send",)},
}


class Guard:
    def __init__(self, may_run_code: bool) -> None:
        """may_run_code lets through an exec in a pod and a call of a Lambda function, which are like a command."""
        self._may_run_code = may_run_code
        # Marks a thread that is within a call of botocore's, which has been judged already.
        self._thread = threading.local()
        # The heads of requests that cannot be judged without their bodies, by what sends them.
        self._heads: dict[int, bytes] = {}
        # How to delete each change set that the module has made to preview a stack, by its ID and by its name.
        self._change_sets: dict[str, Callable[[], object]] = {}

    def install(self) -> None:
        os.environ.pop("ENABLE_TURBO_MODE", None)  # kubernetes.core would then run the module in another process.
        atexit.register(self._delete_change_sets)
        for name in (*SENDERS, "botocore.client"):
            if name in sys.modules:
                self._patch(sys.modules[name])
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:  # noqa: ANN401
        """Patches a library once it is imported, so that a module which needs none pays for none."""
        if name not in SENDERS and name != "botocore.client":
            return None
        finders = [finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec")]
        spec: Any = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
        if spec:
            execute = spec.loader.exec_module

            def execute_and_patch(module: Any) -> None:  # noqa: ANN401
                execute(module)
                self._patch(module)

            spec.loader.exec_module = execute_and_patch
        return spec

    def _patch(self, module: Any) -> None:  # noqa: ANN401
        if module.__name__ == "botocore.client":
            _wrap(module.BaseClient, "_make_api_call", self._call_aws)
        for class_name, methods in SENDERS.get(module.__name__, {}).items():
            for method in methods:
                _wrap(getattr(module, class_name), method, self._send)

    def _call_aws(self, call: Callable[..., Any], client: Any, operation: str, parameters: dict[str, Any]) -> object:  # noqa: ANN401
        service = client.meta.service_model.service_name
        if not self._is_harmless(service, client.meta.service_model.operation_model(operation), parameters):
            _stop(f"{service}:{operation}")
        was_judged, self._thread.is_judged = getattr(self._thread, "is_judged", False), True
        try:
            answer = call(client, operation, parameters)
        finally:
            self._thread.is_judged = was_judged
        if (service, operation) == ("cloudformation", "CreateChangeSet"):
            delete = functools.partial(client.delete_change_set, ChangeSetName=answer["Id"])
            self._change_sets.update(dict.fromkeys((answer["Id"], parameters["ChangeSetName"]), delete))
        elif (service, operation) == ("cloudformation", "DeleteChangeSet"):
            deleted = self._change_sets[parameters["ChangeSetName"]]
            self._change_sets = {name: other for name, other in self._change_sets.items() if other is not deleted}
        return answer

    def _is_harmless(self, service: str, model: Any, parameters: dict[str, Any]) -> bool:  # noqa: ANN401
        # A change set for a stack that exists is CloudFormation's dry run. One for a new stack makes that stack.
        if (service, model.name) == ("cloudformation", "CreateChangeSet"):
            return bool(parameters.get("ChangeSetType", "UPDATE") == "UPDATE")
        if (service, model.name) == ("cloudformation", "DeleteChangeSet"):
            return parameters.get("ChangeSetName") in self._change_sets
        if (service, model.name) == ("lambda", "Invoke"):
            return self._may_run_code or parameters.get("InvocationType") == "DryRun"
        is_read = model.http["method"] in READ_METHODS or AWS_READ.fullmatch(model.name)
        is_dry_run = parameters.get("DryRun") is True and "DryRun" in model.input_shape.members
        return bool(is_read or is_dry_run or service in AWS_LOGIN_SERVICES)

    def _delete_change_sets(self) -> None:
        for delete in set(self._change_sets.values()):
            with contextlib.suppress(Exception):
                delete()

    def _send(self, send: Callable[..., object], sender: object, data: object, *args: object) -> object:
        if isinstance(data, (bytes, bytearray, memoryview)) and not getattr(self._thread, "is_judged", False):
            self._inspect(id(sender), bytes(data[:LONGEST_READ]))
        return send(sender, data, *args)

    def _inspect(self, sender: int, data: bytes) -> None:
        waiting = self._heads.pop(sender, b"")
        request = data if REQUEST.match(data) else waiting + data
        line = REQUEST.match(request)
        if not line:
            return
        head, _, body = request.decode("latin-1").partition("\r\n\r\n")
        method, target = line[1].decode(), line[2].decode("latin-1")
        if method not in READ_METHODS and not body and HAS_BODY.search(head):
            self._heads[sender] = request  # No server acts before it has the body.
            return
        call = write_in(method, target, head, body, self._may_run_code)
        if call:
            _stop(call)


def write_in(method: str, target: str, head: str, body: str, may_run_code: bool) -> str:
    """Names an HTTP request if it would write to AWS or Kubernetes, and returns "" otherwise."""
    address, _, query = target.partition("?")
    path, parameters = re.sub(r"^https?://[^/]*", "", address), parse_qs(query)
    if AWS_SIGNED.search(head):
        form = parse_qs(body) if method == "POST" and path == "/" else {}
        names = [*re.findall(r"(?im)^x-amz-target: .*\.(\w+)", head), *{**parameters, **form}.get("Action", ())]
        if names:
            return "" if AWS_READ.fullmatch(names[0]) else names[0]
        is_harmless = method in READ_METHODS
    elif not KUBERNETES.search(path):
        is_harmless = True
    elif KUBERNETES_SESSION.search(path):
        is_harmless = may_run_code
    elif KUBERNETES_PROXY.search(path):
        is_harmless = method in READ_METHODS
    elif method == "DELETE" and body:
        is_harmless = bool(re.search(r'"dryRun":\s*\[\s*"All"', body))  # The server then ignores the query.
    else:
        is_dry_run = parameters.get("dryRun") == ["All"]
        is_harmless = method in READ_METHODS or is_dry_run or bool(KUBERNETES_QUESTION.search(path))
    return "" if is_harmless else f"{method} {path}"


def _wrap(owner: type, name: str, around: Callable[..., object]) -> None:
    method = getattr(owner, name)
    setattr(owner, name, lambda *args, **kwargs: around(functools.partial(method, **kwargs), *args))


def _hidden_options() -> list[str]:
    """A module that ends by itself shows in its result which options are secret. A stopped one has to be looked at."""
    kind = getattr(sys.modules.get("ansible.module_utils.basic"), "AnsibleModule", ())
    modules = [found for found in gc.get_objects() if issubclass(type(found), kind)]
    hidden = [(name, spec) for module in modules for name, spec in module.argument_spec.items() if spec.get("no_log")]
    return [spelling for name, spec in hidden for spelling in (name, *(spec.get("aliases") or ()))]


def _stop(call: str) -> NoReturn:
    """Answers for the module, and silences whatever it may yet say."""
    result = {"changed": False, "msg": f"The module was stopped before its call {call}.", STOPPED: call}
    os.write(1, f"\n{json.dumps({**result, HIDDEN: _hidden_options()})}\n".encode())
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    if threading.current_thread() is threading.main_thread():
        sys.exit()  # This is how a module ends, so its temporary files are removed.
    os._exit(0)
