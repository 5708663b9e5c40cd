# SPDX-License-Identifier: GPL-3.0-or-later
"""Ansible imports this in its main process as it reads a playbook that names one of our modules."""

from ..plugin_utils import watch

__all__ = ["watch"]
