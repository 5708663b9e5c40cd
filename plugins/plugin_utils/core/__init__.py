# SPDX-License-Identifier: GPL-3.0-or-later
"""The one home of ansible-core's private API. What it exports behaves the same on every supported version.

Each file has one job, and asks `private.need` for the pieces that it uses as it loads. Where versions differ,
`versions` chooses by what the running one offers. Importing this package does not fail for a missing piece, since
Ansible would then report only that a plugin was not found. `require_support` reports it.
"""

from .action import CoreAction
from .every_task import AnyAction, AnyTask, around_tasks
from .filters import around_filters
from .lookups import before_file_lookups
from .omit import without_omit
from .private import require_support
from .replay import replay_in_check_mode
from .runner import Runner, listen
from .vault import on_decrypt
from .versions import Outcome, Result, accept_undefined, mask_registered, register_secrets, warnings_of

__all__ = [
    "AnyAction",
    "AnyTask",
    "CoreAction",
    "Outcome",
    "Result",
    "Runner",
    "accept_undefined",
    "around_filters",
    "around_tasks",
    "before_file_lookups",
    "listen",
    "mask_registered",
    "on_decrypt",
    "register_secrets",
    "replay_in_check_mode",
    "require_support",
    "warnings_of",
    "without_omit",
]
