# SPDX-License-Identifier: GPL-3.0-or-later
"""Runs one of the collection's binaries on a task's target, and copies it there if need be."""

import contextlib
import json
import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.utils.display import Display

from . import binaries, scripts
from .core.action import CoreAction
from .core.versions import Result
from .task_args import map_paths


class BinaryAction(CoreAction):
    def prepare(self, binary: str, task_vars: dict[str, Any]) -> None:
        self.binary, self.task_vars = binary, task_vars
        self.cache = scripts.Cache(str(self.setting("cache_dir", "")))

    def setting(self, name: str, default: object) -> object:
        """Reads gantry_<name> for the host that runs the module, or else GANTRY_<NAME> on the controller."""
        delegated: Mapping[str, Any] = self.task_vars.get("ansible_delegated_vars", {}).get(self._task.delegate_to, {})
        for variables in (delegated, self.task_vars):
            if f"gantry_{name}" in variables:
                return self.render(variables[f"gantry_{name}"])
        return os.environ.get(f"GANTRY_{name.upper()}") or default

    @contextlib.contextmanager
    def readable_files(self, args: dict[str, Any], options: list[str]) -> Iterator[dict[str, Any]]:
        """For a module on the controller, finds the files that the options name as `copy` would, and decrypts them."""

        def readable(path: str) -> str:
            if (found := self.find_file(path)) is None:
                return path  # The module reports it.
            real = str(self._loader.get_real_file(found, decrypt=True))
            copies.callback(self._loader.cleanup_tmp_file, real)
            if real != found and self._task.async_val:
                raise AnsibleActionFail(
                    f"{path} is vaulted, and an async job outlives its decrypted copy. "
                    f"Give its content instead: \"{{{{ lookup('file', '{path}') | from_yaml }}}}\"."
                )
            return real

        with contextlib.ExitStack() as copies:
            given = [option for option in options if option in args and self.connection_name() == "local"]
            yield args | {option: map_paths(args[option], readable) for option in given}

    def once_installed(self, attempt: Callable[[], Result]) -> Result:
        """Makes the attempt, and makes it again after an upload if the target lacks the binary."""
        result = attempt()
        if scripts.MISSING not in result:
            return result
        self.install(binaries.obtain(self.binary, result[scripts.MISSING]))
        result = attempt()
        if scripts.MISSING in result:
            raise AnsibleActionFail(f"The binary was copied to the target but cannot run there. {scripts.HINT}")
        return result

    def install(self, binary: binaries.Binary) -> None:
        Display().vvv(f"Copying {binary.cached_name} to the target", host=self._play_context.remote_addr)
        if self.can_use_stdin():
            result = self.run_script(self.cache.install(binary, None), binary.content())
        else:
            result = self.run_script(self.cache.install(binary, self.upload(binary.content())))
        if result.get("failed"):
            raise AnsibleActionFail(result["msg"], result=result)

    def start_job(self, args: dict[str, Any]) -> Result:
        """Nobody is there to see a missing binary once the job has started, so this looks first."""
        found = self.once_installed(lambda: self.run_script(self.cache.probe(binaries.at_hand(self.binary))))
        script = self.cache.run(binaries.at_hand(self.binary), '"$1"')
        return found if found.get("failed") else self.run_script_as_module(script, args, self.task_vars, as_job=True)

    def call_binary(self, args: dict[str, Any], *, may_pause: bool = False) -> Result:
        script = self.cache.run(
            binaries.at_hand(self.binary), "-" if self.can_use_stdin() else '"$1"', may_pause=may_pause
        )
        if self.can_use_stdin():
            return self.run_script(script, json.dumps(args).encode())
        return self.run_script_as_module(script, args, self.task_vars)
