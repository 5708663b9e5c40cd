# SPDX-License-Identifier: GPL-3.0-or-later
"""What an action can learn of its task on the controller: its module, keywords, files and templates."""

import os
import signal
from typing import Any

from ansible.errors import AnsibleActionFail, AnsibleError
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.plugins.action import ActionBase

from . import omit, versions
from .private import need, need_fields, need_methods

need("ansible.parsing.dataloader:DataLoader._get_file_contents")
need("ansible.plugins.action:ActionBase._compute_environment_string", "raw_environment_out")
need("ansible.plugins.action:ActionBase._find_needle")
need("ansible.template:Templar.copy_with_new_env")
need_methods("ansible.playbook.task:Task", "get_dep_chain", "get_ds", "get_play", "get_search_path")
need_fields("ansible.playbook.play:Play", "_uuid")
need_fields("ansible.playbook.task:Task", "_parent", "_role")
need_fields("ansible.plugins.action:ActionBase", "_task", "_loader", "_templar")


def keyword_as_written(task: Any, name: str) -> object:  # noqa: ANN401
    """Returns a keyword of the task, or of the nearest block or role around it that has it. The play does not count."""
    while task is not None:
        if isinstance(written := task.get_ds(), dict) and name in written:
            return written[name]
        task = task._parent
    return None


def is_keyword_written(task: Any, name: str) -> bool:  # noqa: ANN401
    """Whether the keyword is set on the task, a block, an entry of `roles`, a role's dependency or the play."""
    roles = [*(task.get_dep_chain() or ()), task._role]
    return (
        keyword_as_written(task, name) is not None
        or any(isinstance(getattr(role, f"_{name}", None), (bool, str)) for role in roles)
        or name in (task.get_play().get_ds() or ())
    )


class TaskAction(ActionBase):
    """The part of an action that never touches the target."""

    def run(self, tmp: Any = None, task_vars: Any = None) -> Any:  # noqa: ANN401
        return super().run(tmp, task_vars)

    def is_preview(self) -> bool:
        """Whether the task, or a block or role around it, says check_mode: true itself."""
        written = keyword_as_written(self._task, "check_mode")
        follows_run = written is None or "ansible_check_mode" in str(written)
        return not follows_run and bool(boolean(self._templar.template(written), strict=False))

    def whereabouts(self, host: str) -> dict[str, object]:
        """Names the machine and the user of the task's module. All local connections share the controller."""
        is_local, become = str(self._connection.transport).rpartition(".")[2] == "local", self._connection.become
        return {
            "machine": "localhost" if is_local else f"host {self._task.delegate_to or host}",
            "user": f"{self._play_context.remote_user} as {self._play_context.become_user if become else ''}",
            "near": is_local and not become,
        }

    def check_play(self) -> str:
        """Identifies the task's play if all of that runs in check mode, and is empty otherwise."""
        play = self._task.get_play()
        return str(play._uuid) if play.check_mode is True else ""

    def extend_timeout(self, seconds: int) -> float | None:
        """Puts off the alarm that ends a task at its timeout. Returns in how many seconds it was due."""
        if not self._task.timeout:
            return None
        left, _ = signal.getitimer(signal.ITIMER_REAL)
        signal.setitimer(signal.ITIMER_REAL, left + seconds)
        return left

    def render(self, value: object) -> object:
        return omit.without_omit(self._templar.template(value))

    def render_file(self, path: str, settings: dict[str, object]) -> object:
        """Finds, decrypts and renders a template as the module of that name does, with Jinja's settings."""
        found = str(self._find_needle("templates", path))
        content, _ = self._loader._get_file_contents(found)
        try:
            text = content.decode("utf-8-sig")
        except UnicodeError:
            raise AnsibleActionFail(f"The template {path} is not UTF-8 text. Save it as UTF-8.") from None
        folders = [*self._task.get_search_path(), self._loader.get_basedir()]
        searched = [os.path.dirname(found), *(os.path.join(f, sub) for f in folders for sub in ("templates", ""))]
        variables = {**self._templar.available_variables, "omit": omit.MARK}
        templar = self._templar.copy_with_new_env(searchpath=searched, available_variables=variables)
        return omit.marked(versions.render_text(templar, text, settings))

    def task_environment(self) -> dict[str, object]:
        environment: dict[str, object] = {}
        self._compute_environment_string(environment)
        return environment

    def find_file(self, path: str) -> str | None:
        try:
            return str(self._find_needle("files", path))
        except AnsibleError:
            return None
