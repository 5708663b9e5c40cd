# SPDX-License-Identifier: GPL-3.0-or-later
"""Every difference between versions of ansible-core. Each is chosen by what is offered, never by a version number."""

import contextlib
import dataclasses
import itertools
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

from ansible.plugins.action import ActionBase
from ansible.template import Templar

from .private import need, offered, wrap

Result = dict[str, Any]

# Since 2.19, a module's JSON has a serialization profile. This is the one for modules that are not Python.
PROFILE = "legacy"
HAS_PROFILES = bool(offered("ansible.plugins.action:ActionBase._parse_returned_data", "profile"))
# Since 2.19, text is a template only if it is marked as trusted. Before, it was one unless marked as unsafe.
trust_as_template = offered("ansible.template:trust_as_template")
# Since 2.19, `omit` is an object. Before, it was text, and this is then an object that no value is.
OMIT_OBJECT = need("ansible._internal._templating._utils:Omit") if trust_as_template else object()
# Since 2.21, a parsed result is an object that cleans itself. Before, this function cleaned a dict.
remove_internal_keys = offered("ansible.vars.clean:remove_internal_keys")
# Since 2.19, Jinja's filters are found here, and one must say that it takes an undefined value.
JINJA_PLUGINS = (
    f"ansible.{'_internal._templating._jinja_plugins' if trust_as_template else 'template'}:JinjaPluginIntercept"
)
_TEMPLATING = f"ansible.{'_internal._templating._jinja_bits' if trust_as_template else 'template'}"
JINJA_ENVIRONMENT = f"{_TEMPLATING}:AnsibleEnvironment"
# Since 2.19, a list or mapping holds each item in one of these until a template reads it.
_Unread = need("ansible._internal._templating._lazy_containers:_LazyValue") if trust_as_template else ()
# Before 2.19, a vaulted value stays an object in a template, and is decrypted wherever it is used as text.
VaultedText = () if trust_as_template else need("ansible.parsing.yaml.objects:AnsibleVaultEncryptedUnicode")
# This evaluates one condition of a `when`, an `until` and the like.
CONDITION = (
    "ansible._internal._templating._engine:TemplateEngine.evaluate_conditional"
    if trust_as_template
    else "ansible.playbook.conditional:Conditional._check_conditional"
)
_accept_markers = offered("ansible.template:accept_args_markers")
# Since 2.22, Ansible keeps a list of secrets, and masks them in all that it shows.
_secrets = offered("ansible.module_utils.secrets")

need(f"{JINJA_PLUGINS}.__getitem__")
need(CONDITION)
if HAS_PROFILES:
    BuiltModule = need(
        "ansible.executor.module_common:_BuiltModule",
        *("b_module_data", "module_style", "shebang", "serialization_profile"),
    )
    # Loading the profile here saves every fork from doing so.
    offered(f"ansible.module_utils._internal._json._profiles._module_{PROFILE}_m2c")
if not trust_as_template:
    mark_unsafe = need("ansible.utils.unsafe_proxy:wrap_var")
if not remove_internal_keys:
    need("ansible._internal._task:UnifiedTaskResult.remove_internal_keys")
    need("ansible._internal._task:UnifiedTaskResult.as_result_dict")
need("ansible.plugins.action:ActionBase._parse_returned_data")
need("ansible.template:Templar.template", "escape_backslashes", "overrides")


def module_result(action: ActionBase, output: Mapping[str, object]) -> Result:
    """Turns a command's output into a result, as Ansible does with a module's."""
    parsed = action._parse_returned_data(output, *([PROFILE] if HAS_PROFILES else []))
    if not remove_internal_keys:
        parsed.remove_internal_keys()
        return dict(parsed.as_result_dict())
    remove_internal_keys(parsed)
    for stream in ("stdout", "stderr"):
        if isinstance(parsed.get(stream), str):
            parsed[f"{stream}_lines"] = parsed[stream].splitlines()
    return dict(parsed if trust_as_template else mark_unsafe(parsed))


def script_module(name: str, shell: str, script: str) -> object:
    """Returns what `_configure_module` does, for a script that takes the path of a JSON args file."""
    style, shebang, path = "non_native_want_json", f"#!{shell}", f"{name}.sh"
    content = f"{shebang}\n{script}\n".encode()
    if not HAS_PROFILES:
        return style, shebang, content, path
    return BuiltModule(b_module_data=content, module_style=style, shebang=shebang, serialization_profile=PROFILE), path


def with_content(module: Any, change: Callable[[bytes, str], bytes]) -> object:  # noqa: ANN401
    """Returns what `_configure_module` gave, with the content that change makes of its content and its shebang."""
    if not HAS_PROFILES:
        style, shebang, content, path = module
        return style, shebang, change(content, shebang or ""), path
    built, path = module
    return dataclasses.replace(built, b_module_data=change(built.b_module_data, built.shebang or "")), path


def fact_cache_plugin(variables: Any) -> tuple[object, str]:  # noqa: ANN401
    """Returns the object and the attribute that hold the cache plugin. Before 2.19, a mapping stood between."""
    cache = variables._fact_cache
    return (cache, "_plugin") if hasattr(cache, "_plugin") else (variables, "_fact_cache")


def stored_items(container: dict[Any, Any] | list[Any]) -> Iterator[object]:
    """Yields the values of a mapping or a list as they are stored, so that none is rendered by being looked at."""
    for item in dict.values(container) if isinstance(container, dict) else list.__iter__(container):
        yield item.value if isinstance(item, _Unread) else item


def render_text(templar: Templar, text: str, settings: Mapping[str, object]) -> object:
    """Renders the text of a template file with Jinja's settings."""
    if trust_as_template:
        return templar.template(trust_as_template(text), escape_backslashes=False, overrides=settings)
    return templar.template(text, escape_backslashes=False, overrides=settings, convert_data=False)


def as_text(data: object) -> object:
    """Returns data in which Ansible takes no text for a template."""
    return data if trust_as_template else mark_unsafe(data)


def around_lone_variables(change: Callable[[str, object], object]) -> None:
    """Before 2.19, a lone variable gives its number or boolean without Jinja. change gets its name and value."""

    def template(
        proceed: Callable[..., object], templar: object, variable: object, *args: object, **kwargs: object
    ) -> object:
        value = proceed(templar, variable, *args, **kwargs)
        is_lone = (
            isinstance(value, (int, float))
            and isinstance(variable, str)
            and re.fullmatch(r"\{\{\s*(\w+)\s*\}\}", variable)
        )
        return change(is_lone[1], value) if is_lone else value

    if not trust_as_template:
        wrap("ansible.template:Templar.template", template)


def holds_filters(plugins: Any) -> bool:  # noqa: ANN401
    """Tells the JinjaPluginIntercept for filters from the one for tests."""
    return bool((plugins._plugin_loader if trust_as_template else plugins._pluginloader).type == "filter")


Filter = TypeVar("Filter", bound=Callable[..., object])


def accept_undefined(function: Filter) -> Filter:
    return _accept_markers(function) if _accept_markers else function


def register_secrets(values: Iterable[str]) -> None:
    if _secrets:
        _secrets.register_secrets(values)


def registered_in(data: object) -> list[str]:
    """Returns the secrets that Ansible itself knows, as far as they stand in data of JSON's types."""
    text, found, at = json.dumps(data) if _secrets else "", [], 0
    parts = str(_secrets.mask_secrets(text, mask_placeholder="\0")).split("\0") if _secrets else []
    for before, after in itertools.pairwise(parts):
        start = at + len(before)
        at = text.find(after, start + 1)
        with contextlib.suppress(ValueError):
            found.append(json.loads(f'"{text[start:at]}"'))
    return found


class Outcome(NamedTuple):
    """How a whole task ended. failure is its message or None."""

    failure: str | None
    # The items of its loop, and what each has named to include.
    items: tuple[object, ...] = ()
    included: tuple[object, ...] = ()


def as_mapping(result: Any) -> Result:  # noqa: ANN401
    """Reads the result of a task or of a loop item, which is an object since 2.21."""
    return dict(result if remove_internal_keys else result.as_result_dict())


def outcome_of(result: Any) -> Outcome:  # noqa: ANN401
    """Reads what TaskExecutor.run returns."""
    included = (
        []
        if remove_internal_keys
        else [[one.include_file, one.include_args] for one in result.loop_results or [result]]
    )
    result = as_mapping(result)
    items = [item for item in result.get("results", []) if isinstance(item, Mapping)] or [result]
    failed = [item for item in (*items, result) if item.get("failed") or item.get("unreachable")]
    if not failed:
        looped = tuple(item.get(item.get("ansible_loop_var")) for item in items)
        return Outcome(
            None, looped, tuple(included or ([item.get("include"), item.get("include_args")] for item in items))
        )
    return Outcome(str(failed[0].get("msg") or "It failed."))


def warnings_of(result: Result) -> list[str]:
    """Returns a result's warnings, which are objects since 2.19."""
    return [
        str(warning.event.msg if hasattr(warning, "event") else warning) for warning in result.get("warnings") or []
    ]
