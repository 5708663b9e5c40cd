# SPDX-License-Identifier: GPL-3.0-or-later
"""The POSIX shell scripts that keep and run binaries on a target. Each answers with a JSON object."""

from pathlib import Path
from shlex import quote

from .binaries import UNAMES, Binary

# The key of the answer when the target lacks the binary. Its value is the target's `uname -sm`.
MISSING = "_gantry_missing"
HINT = "Set gantry_cache_dir to a folder where this user can write and run programs."

# A home that belongs to someone else, as after some kinds of become, is no place for this user's files.
_DEFAULT_PARENT = 'if [ -O "$HOME" ]; then d=${XDG_CACHE_HOME:-$HOME/.cache}; else d=/var/tmp; fi'

# Entering the folder before checking it means that nobody can swap it in between.
_OWNED = 'cd "$d" 2>/dev/null && [ -O . ]'
_PRIVATE = "drwx--[-S]---*"
_ENTER = f"{_OWNED} && case $(ls -ld .) in {_PRIVATE}) ;; *) false;; esac"

# This runs for every task, and each process costs milliseconds. So a search stands in for id, and one
# listing gives both the folder's mode and the file's size.
_RUN = (
    "u=$(uname -sm); case $u in {cases}*) f=none;; esac; "
    'for d in "$d"/gantry-*; do [ -O "$d/$f" ] && break; done; '
    f"if {_OWNED} && [ -O $f ] && [ -x $f ]; then "
    f'case $(LS_BLOCK_SIZE=1 ls -ldn . $f) in {_PRIVATE}" $n "*) {{action}};; esac; fi; '
    f"""{{drain}}printf '{{{{"{MISSING}": "%s"}}}}\\n' "$u\""""
)

# The module runs in the background. The command lasts until it closes descriptor 9, by ending or with a question.
_PAUSABLE = "exec 3<&0 4>&1; : $({} <&3 9>&1 >&4 3<&- 4>&- &); exit 0"


class Cache:
    """The folder of binaries on a target: one for each user, under parent or else in the user's home."""

    def __init__(self, parent: str) -> None:
        if not parent:
            self._parent = _DEFAULT_PARENT
        elif parent == "~" or parent.startswith("~/"):
            self._parent = f'd="$HOME"{quote(parent[1:])}'
        else:
            self._parent = f"d={quote(parent)}"
        self._locate = f'{self._parent}; d="$d/gantry-$(id -u)"'

    def run(self, known: list[Binary], args_file: str, *, may_pause: bool = False) -> str:
        """Runs the target's binary out of known. args_file is shell text, and "-" stands for stdin."""
        start = f'GANTRY_WORKDIR="$w" exec ./$f {args_file}'
        return self._with_binary(known, _PAUSABLE.format(start) if may_pause else start, reads_stdin=args_file == "-")

    def reside(self, known: list[Binary]) -> str:
        """Runs the target's binary as a resident. It reads no input if that is missing."""
        return self._with_binary(known, 'GANTRY_WORKDIR="$w" exec ./$f --resident', reads_stdin=False)

    def probe(self, known: list[Binary]) -> str:
        return self._with_binary(known, "echo {}; exit 0", reads_stdin=False)

    def install(self, binary: Binary, uploaded: str | None) -> str:
        """Stores the binary from the uploaded file, or from stdin, and keeps one earlier version."""
        values = {"hint": HINT, "source": uploaded or "-", "binary": binary.name, "name": binary.cached_name}
        values |= {"sha256": binary.sha256, "size": str(binary.size)}
        variables = " ".join(f"{name}={quote(value)}" for name, value in values.items())
        script = Path(__file__).with_name("install.sh").read_text(encoding="utf-8")
        return f"{self._locate}; {variables}; enter() {{ {_ENTER}; }}\n{script}"

    def read(self, file_name: str, first_line: int) -> str:
        """Prints a file of the cache from a line on. This one does not answer with JSON."""
        return f"{self._locate}; {_ENTER} && tail -n +{first_line} {file_name} 2>/dev/null; true"

    def _with_binary(self, known: list[Binary], action: str, *, reads_stdin: bool) -> str:
        cases = "".join(
            f"{'|'.join(map(quote, UNAMES[binary.platform]))}) f={binary.cached_name} n={binary.size};; "
            for binary in known
        )
        # Unread input would break the pipe, which Ansible takes for a lost connection.
        drain = "cat >/dev/null; " if reads_stdin else ""
        return f"w=$PWD; {self._parent}; " + _RUN.format(cases=cases, action=action, drain=drain)
