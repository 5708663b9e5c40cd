# SPDX-License-Identifier: GPL-3.0-or-later
"""Runs one of Gantry's modules under the gate: with its briefing, its questions carried, and its report handed back."""

import json
from collections.abc import Callable
from typing import Any

from ansible.errors import AnsibleError
from ansible.utils.display import Display

from . import binaries, residents
from .core.every_task import AnyAction
from .core.versions import Result, register_secrets, registered_in
from .delivery import BinaryAction
from .gate import gate
from .progress import Progress
from .texts import named_texts, with_texts

# The keys of a result that people read.
SHOWN = ("msg", "diff", "plan", "warnings")


def under_gate(args: dict[str, Any], start: Callable[[dict[str, Any], Any], Result], **about: object) -> Result:
    """start takes the arguments with the briefing, and the gate's answer to the launch. It returns the last result."""
    keyword = list(args.get("_gantry_environment", ()))
    launched = gate.ask("launch", arguments=args, keyword=keyword, registered=registered_in(args), **about)
    result: Result = {"failed": True}
    try:
        result = start({**args, "_gantry_briefing": launched["briefing"]}, launched)
    finally:
        ending = {"report": result.pop("_gantry_report", ""), "failed": bool(result.get("failed"))}
        try:
            register_secrets(gate.ask("module ended", ticket=launched["ticket"], **ending) or ())
        except AnsibleError as error:  # The result still tells whether anything was written.
            result = {"msg": error.message, **result, "failed": True}
    # The module cannot mask a secret that it was not told, and may have come across one in a live value.
    for secret in launched["kept"] or ():
        for key in filter(result.get, SHOWN):
            hidden = {text: text.replace(secret, "********") for _, text in named_texts(result[key]) if secret in text}
            result[key] = with_texts(result[key], hidden) if hidden else result[key]
    return result


def _carry_questions(said: Result, tell: Callable[[str], Result]) -> Result:
    """Has the gate answer a module until that gives its result. tell brings it an answer, and returns its reply."""
    while question := said.get("_gantry_question"):
        said = tell(gate.ask("question", sealed=question))
    return said


class GatedAction(BinaryAction):
    """An action that runs one of Gantry's modules on a task's target."""

    def converse(self, args: dict[str, Any], launched: dict[str, Any], *, progress_label: str = "") -> Result:
        """Runs the module and carries each of its questions. With a label, it shows the module's progress."""
        progress = Progress(self, self.cache, progress_label)
        args = {**args, "_gantry_progress_file": progress.file_name}
        if command := self.own_command(self.cache.reside(binaries.at_hand(self.binary))):
            with residents.borrowed(command, args) as resident:
                if resident:
                    return self.converse_with(resident, args, progress)
        # This module has a command of its own, which it outlives if it may have a question.
        with progress.following():
            said = self.once_installed(lambda: self.call_binary(args, may_pause=bool(launched["relay"])))
            result = self.relay(said, launched["relay"])
        progress.show_rest(result.pop("_gantry_progress", []))
        return result

    def converse_with(self, resident: residents.Resident, args: dict[str, Any], progress: Progress) -> Result:
        Display().vvv(f"A resident process of {self.binary} runs the task", host=self._play_context.remote_addr)

        def tell(line: str) -> Result:
            return self.result_of(resident.exchange(line, progress.show))

        return _carry_questions(tell(json.dumps(args)), tell)

    def relay(self, said: Result, relay: str) -> Result:
        return _carry_questions(said, lambda answer: self.resume(relay, answer))

    def resume(self, relay: str, answer: str) -> Result:
        args = {"_ansible_module_name": self.binary, "_gantry_resume": relay, "_gantry_answer": answer}
        return self.call_binary(args)

    def locate(self, locator: dict[str, Any], action: AnyAction) -> object:
        """Returns where another task's login leads, or None where the binary cannot run."""
        self.prepare(locator["binary"], action.variables)
        about = {**self.whereabouts(action.host), "check": True, "preview": True}
        try:
            with self.readable_files(locator["arguments"], ["kubeconfig"]) as args:
                return None if self.targets_windows() else under_gate(args, self.converse, **about).get("place")
        except AnsibleError:
            return None
        finally:
            self.cleanup(force=True)
