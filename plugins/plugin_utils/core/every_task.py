# SPDX-License-Identifier: GPL-3.0-or-later
"""Sees every task of any collection in its fork: once as a whole, and once for each loop item with its arguments."""

import contextlib
import functools
import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

from ansible.errors import AnsibleActionSkip

from .. import termination
from . import versions
from .action import ACTION, CoreAction
from .private import need, need_fields, need_methods, wrap
from .task import TaskAction, is_keyword_written
from .versions import Result

EXECUTOR = "ansible.executor.task_executor:TaskExecutor"
need_methods(EXECUTOR, "run", "_get_action_handler_with_module_context")
need_fields(EXECUTOR, "_host")
Handler = need("ansible.playbook.handler:Handler")
find_module = need("ansible.plugins.loader:module_loader.find_plugin_with_context", "collection_list")

# The variable that holds the number of a task of an undo.
UNDOES = "_gantry_undoes"
# The IDs of the tasks and blocks that stand in a rescue.
rescuers: set[str] = set()
# The keywords that decide how often a task runs, and whether it has failed or changed.
OUTCOME_KEYWORDS = ("changed_when", "failed_when", "ignore_errors", "ignore_unreachable", "retries", "until")

Action = TypeVar("Action", bound=CoreAction)


def _as_texts(keyword: object) -> list[str]:
    """A keyword may hold one value, a list of conditions, or nothing."""
    return [str(item) for item in (keyword if isinstance(keyword, list) else [keyword]) if item is not None]


class AnyTask:
    """A task on one host."""

    def __init__(self, task: Any, host: str) -> None:  # noqa: ANN401
        self._task, self.host = task, host
        self.is_handler = isinstance(task, Handler)
        # The gate's answer to the task's start, and whether its present item has got as far as its action.
        self.bearings: dict[str, Any] = {}
        self.has_acted = False
        # Whether the receipt is to have the result of its present item.
        self.keeps_result = False

    @functools.cached_property
    def _found(self) -> Any:  # noqa: ANN401
        return find_module(self._task.action, collection_list=self._task.collections)

    @functools.cached_property
    def module(self) -> str:
        # Until a task runs, its resolved_action may be an action plugin that serves many modules.
        name = str(self._found.resolved_fqcn or self._task.resolved_action or self._task.action)
        name = name.replace("ansible.legacy.", "ansible.builtin.")
        return name if "." in name else f"ansible.builtin.{name}"

    @property
    def is_builtin(self) -> bool:
        """Whether the module comes with ansible-core. One from a `library` folder is named as if it did."""
        return bool(self._found.plugin_resolved_collection == "ansible.builtin")

    @property
    def args(self) -> dict[str, Any]:
        return dict(self._task.args)

    def keyword(self, name: str) -> Any:  # noqa: ANN401
        return getattr(self._task, name)

    def keywords(self) -> dict[str, object]:
        """Describes the task as the gate takes it."""
        task, around = self._task, list(self._ancestors())
        return {
            "host": self.host,
            "name": str(task.name or self.module.rpartition(".")[2]),
            "module": self.module,
            "check": bool(task.check_mode),
            "handler": self.is_handler,
            "conditional": self.is_handler or any(scope.when for scope in (task, *around)),
            "rescued": any(getattr(scope, "rescue", None) for scope in around),
            "in_rescue": any(scope._uuid in rescuers for scope in (task, *around)),
            "read_only": task.changed_when in (False, [False]),
            # Since 2.21 a result may go to several variables.
            "registers": [task.register] if isinstance(task.register, str) else list(task.register or ()),
            **{name: getattr(task, name) is True for name in ("run_once", "ignore_errors")},
            **{name: bool(getattr(task, name)) for name in ("no_log", "failed_when", "until")},
        }

    def _ancestors(self) -> Iterator[Any]:
        scope = self._task
        while (scope := scope._parent) is not None:
            yield scope

    def surroundings(self) -> dict[str, object]:
        """Tells where the task stands in its play, before any of its keywords is templated."""
        task, play, around = self._task, self._task.get_play(), list(self._ancestors())
        # Hosts that include different files get to them in any order.
        includes = [scope for scope in around if getattr(scope, "statically_loaded", True) is False]
        is_lockstep = str(play.strategy).endswith("linear") and not play.serial
        names = []
        if self.is_handler:
            names = [task.name, task.get_name(), task.get_name(include_role_fqcn=False), *task.listen]
        folders = {"playbook_dir": task._loader.get_basedir(), "role_path": task._role and task._role._role_path}
        return {
            "id": task._uuid,
            "play": play._uuid,
            "within": [scope._uuid for scope in around],
            "turn": [task, *includes][-1]._uuid if is_lockstep else "",
            "undoes": task.vars.get(UNDOES, 0),
            "answers_to": list(map(str, names)),
            "meta": str(task.args.get("_raw_params")) if self.module == "ansible.builtin.meta" else "",
            "always_check": task.check_mode is True,
            "forgives_check": "ansible_check_mode" in str(task.ignore_errors),
            "keywords": {name: _as_texts(getattr(task, name)) for name in OUTCOME_KEYWORDS},
            "folders": {name: os.path.abspath(path) for name, path in folders.items() if path},
        }

    def ending_conditions(self) -> list[object]:
        """Returns those that fail the task or end its loop."""
        return [*self._task.failed_when, *(getattr(self._task.loop_control, "break_when", None) or ())]

    def counters(self) -> list[str]:
        """Returns the variables that tell how far the task's loop has come."""
        return ["ansible_loop", *filter(None, [getattr(self._task.loop_control, "index_var", None)])]

    def skip(self) -> None:
        self._task.when, self._task.loop, self._task.loop_with, self._task.delegate_to = [False], None, None, None

    def stop_polling(self) -> None:
        """Makes the present attempt the last, whatever `until` says."""
        self._task.until, self._task.async_val = [True], 0

    def let_fail(self) -> None:
        """Has a failure count, whatever failed_when and ignore_errors say."""
        self._task.failed_when, self._task.ignore_errors = [], False

    def let_stand(self) -> None:
        """Has the result count as it is, whatever failed_when and changed_when say."""
        self._task.failed_when, self._task.changed_when = [], []

    def set_args(self, args: dict[str, Any]) -> None:
        self._task.args = {**self._task.args, **args}


class AnyAction(AnyTask):
    """One attempt at one loop item of a task, with its arguments templated."""

    def __init__(self, action: Any, host: str, variables: dict[str, Any], run: Callable[[], Result]) -> None:  # noqa: ANN401
        super().__init__(action._task, host)
        self._action, self.run, self.variables = action, run, variables
        self.is_gantry = isinstance(action, TaskAction)
        # What a task keeps here lasts for all of its attempts.
        self.memory: dict[str, Any] = vars(self._task).setdefault("gantry_memory", {})

    @functools.cached_property
    def ours(self) -> CoreAction:
        """An action of ours with the same task and connection, which can tell their keywords and machine."""
        return self._action if self.is_gantry else self.sibling(CoreAction)

    def hides_diff(self) -> bool:
        return is_keyword_written(self._task, "diff") and not self._task.diff

    def sibling(self, kind: type[Action]) -> Action:
        """Returns an action of another kind, with this one's task and connection."""
        own = self._action
        return kind(self._task, own._connection, own._play_context, own._loader, own._templar, own._shared_loader_obj)

    @contextlib.contextmanager
    def with_modules(self, change: Callable[[bytes, str], bytes], inspect: Callable[[Result], None]) -> Iterator[None]:
        """Within the block, change gets each module's content and shebang, and inspect gets its result."""

        def configure(proceed: Callable[..., object], *args: object, **kwargs: object) -> object:
            return versions.with_content(proceed(*args, **kwargs), change)

        def execute(proceed: Callable[..., Result], *args: object, **kwargs: object) -> Result:
            result = proceed(*args, **kwargs)
            inspect(result)
            return result

        with wrap(f"{ACTION}._configure_module", configure), wrap(f"{ACTION}._execute_module", execute):
            yield

    @contextlib.contextmanager
    def with_file(self, option: str, content: bytes) -> Iterator[None]:
        """Points an option at a temporary file on the target with that content."""
        given = self._task.args[option]
        try:
            with termination.on_signal(lambda: self._action.cleanup(force=True)):
                self._task.args[option] = CoreAction.upload(self._action, content)
                yield
        finally:
            self._task.args[option] = given

    def preview(self) -> tuple[Result, list[Any]]:
        """Runs in check mode as if under --diff. Returns the result as the task would have had it, and the diff."""
        wanted, self._task.async_val = self._task.diff, 0  # ansible-core 2.16 refuses async in check mode.
        self._task.diff = self._action._play_context.diff = True
        try:
            result = self.run()
        except AnsibleActionSkip:
            result = {"skipped": True, "changed": False, "msg": "This task does not support check mode."}
        finally:
            self._task.diff = self._action._play_context.diff = wanted
        diff = result.get("diff") if wanted else result.pop("diff", None)
        return result, [part for part in (diff if isinstance(diff, list) else [diff]) if isinstance(part, Mapping)]


def around_tasks(around_task: Callable[[AnyTask, Callable[[], versions.Outcome]], None]) -> None:
    """around_task may call its function more than once, and the last outcome is the task's."""

    def run_task(run: Callable[[object], object], executor: Any) -> object:  # noqa: ANN401
        results = []

        def proceed() -> versions.Outcome:
            results.append(run(executor))
            return versions.outcome_of(results[-1])

        around_task(AnyTask(executor._task, executor._host.name), proceed)
        return results[-1]

    wrap(f"{EXECUTOR}.run", run_task)


def after_items(after_item: Callable[[Result], None]) -> None:
    """after_item gets the last result of each loop item. A task without a loop has one item."""

    def execute(proceed: Callable[..., object], *args: object, **kwargs: object) -> object:
        try:
            result = proceed(*args, **kwargs)
        except Exception:
            after_item({"failed": True})
            raise
        after_item(versions.as_mapping(result))
        return result

    wrap(f"{EXECUTOR}._execute", execute)


def around_actions(around_action: Callable[[AnyAction], Result]) -> None:
    def find_action(find: Callable[..., tuple[Any, object]], executor: Any, *args: object, **kwargs: object) -> object:  # noqa: ANN401
        action, module = find(executor, *args, **kwargs)
        run = action.run
        action.run = lambda task_vars: around_action(
            AnyAction(action, executor._host.name, task_vars, functools.partial(run, task_vars=task_vars))
        )
        return action, module

    wrap(f"{EXECUTOR}._get_action_handler_with_module_context", find_action)
