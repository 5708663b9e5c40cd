# SPDX-License-Identifier: GPL-3.0-or-later
"""Leaves no process and no decrypted file behind when a signal ends the run. Ansible tidies up only when it exits."""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import shutil
import signal
import threading
from collections.abc import Callable, Iterator

from ansible import constants

SIGNALS = (signal.SIGTERM, signal.SIGHUP)
# How long a task's fork gets to tidy up after itself.
GRACE_SECONDS = 5


def on_signal(tidy: Callable[[], None]) -> Callable[[], None]:
    """Has this process call tidy before such a signal takes its course. Returns what undoes that."""
    owner = os.getpid()
    # Only the main thread may set a handler. A run that has loaded Gantry late may start it from another.
    numbers = SIGNALS if threading.current_thread() is threading.main_thread() else ()
    earlier = {number: signal.getsignal(number) for number in numbers if signal.getsignal(number) != signal.SIG_IGN}

    def undo() -> None:
        for number, handler in earlier.items():
            signal.signal(number, handler)

    def handle(number: int, _frame: object) -> None:
        undo()
        try:
            if os.getpid() == owner:  # A fork inherits the handler.
                tidy()
        finally:
            signal.raise_signal(number)

    for number in earlier:
        signal.signal(number, handle)
    return undo


@contextlib.contextmanager
def tidying(tidy: Callable[[], None]) -> Iterator[None]:
    """Is on_signal for the time of a block."""
    undo = on_signal(tidy)
    try:
        yield
    finally:
        undo()


def end_run() -> None:
    """Ends the forks of the tasks that are under way, and removes the run's temporary folder."""
    workers = multiprocessing.active_children()
    for worker in workers:
        worker.terminate()
    for worker in workers:
        worker.join(GRACE_SECONDS)
    shutil.rmtree(constants.DEFAULT_LOCAL_TMP, ignore_errors=True)


def wait_for(fork: int) -> int:
    """Returns the status of a fork once it has ended. If this process is stopped first, it ends the fork."""

    def end_fork() -> None:
        with contextlib.suppress(ProcessLookupError, ChildProcessError):
            os.kill(fork, signal.SIGTERM)
            os.waitpid(fork, 0)

    try:
        with tidying(end_fork):
            return os.waitpid(fork, 0)[1]
    except KeyboardInterrupt:
        end_fork()
        raise
