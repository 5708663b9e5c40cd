# SPDX-License-Identifier: GPL-3.0-or-later
"""The one home of ansible-core's private API. What it offers behaves the same on every supported version.

Each file has one job, and asks `private.need` for the pieces that it uses as it loads. Where versions differ,
`versions` chooses by what the running one offers. Importing a file does not fail for a missing piece, since
Ansible would then report only that a plugin was not found. `private.require_support` reports it.
"""
