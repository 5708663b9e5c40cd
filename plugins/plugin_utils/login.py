# SPDX-License-Identifier: GPL-3.0-or-later
"""Gets a script past a target's login shell, and its output past the login's banner."""

import re

_MARK = "GANTRY-OUTPUT"
_MARK_LINE = re.compile(rf"^{_MARK}\r*\n", re.MULTILINE)
_SPECIAL = re.compile(r"""[$\n\\`'"%!]""")


def marked(script: str) -> str:
    """Has the script mark where its output begins, since a banner may look like anything, even JSON."""
    return f"echo; echo {_MARK}; {script}"


def without_banner(stdout: str) -> str:
    return _MARK_LINE.split(stdout, maxsplit=1)[-1]


def shielded(script: str) -> str:
    """Returns the same script without a $ or a line break.

    `sudo -i` hands its command to the user's login shell, which expands the first and drops the second.
    """
    octal = _SPECIAL.sub(lambda special: f"\\{ord(special[0]):03o}", script)
    return f'''eval "`printf '{octal}'`"'''
