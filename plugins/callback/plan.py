# SPDX-License-Identifier: GPL-3.0-or-later
"""Loads Gantry at the start of a run. Importing it is all that it takes."""

from ansible.plugins.callback import CallbackBase

from ..plugin_utils import watch

__all__ = ["CallbackModule", "watch"]


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "gantry.deploy.plan"
    CALLBACK_NEEDS_ENABLED = True
