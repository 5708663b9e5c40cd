# SPDX-License-Identifier: GPL-3.0-or-later
"""Ansible imports this in its main process as it reads a playbook, before any task is forked off."""

from ..plugin_utils.playbook_run import watch

watch()
