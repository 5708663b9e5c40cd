# SPDX-License-Identifier: GPL-3.0-or-later
"""The one home of ansible-core's private API. What it exports behaves the same on every supported version.

Each file has one job, and asks `private.need` for the pieces that it uses as it loads. Where versions differ,
`versions` chooses by what the running one offers. Importing this package does not fail for a missing piece, since
Ansible would then report only that a plugin was not found. `require_support` reports it.
"""

from .action import CoreAction
from .command_line import drop_first_playbook, enter_check_mode, named_playbooks
from .every_task import AnyAction, AnyTask, around_actions, around_tasks
from .fact_cache import keep_facts_in_memory
from .filters import Apply, around_filters
from .lookups import around_lookups, before_file_lookups
from .omit import without_omit
from .private import require_support, wrap
from .replay import replay_in_check_mode
from .runner import Runner, listen
from .variables import on_read
from .vault import on_decrypt
from .versions import (
    Outcome,
    Result,
    VaultedText,
    accept_undefined,
    mask_registered,
    register_secrets,
    stored_items,
    warnings_of,
)

__all__ = [
    "AnyAction",
    "AnyTask",
    "Apply",
    "CoreAction",
    "Outcome",
    "Result",
    "Runner",
    "VaultedText",
    "accept_undefined",
    "around_actions",
    "around_filters",
    "around_lookups",
    "around_tasks",
    "before_file_lookups",
    "drop_first_playbook",
    "enter_check_mode",
    "keep_facts_in_memory",
    "listen",
    "mask_registered",
    "named_playbooks",
    "on_decrypt",
    "on_read",
    "register_secrets",
    "replay_in_check_mode",
    "require_support",
    "stored_items",
    "warnings_of",
    "without_omit",
    "wrap",
]
