# SPDX-License-Identifier: GPL-3.0-or-later
"""Leaves no process and no decrypted file behind when a signal ends the run. Ansible tidies up only when it exits."""

import contextlib
import multiprocessing
import os
import shutil
import signal
import threading
from collections.abc import Callable

from ansible import constants

SIGNALS = (signal.SIGTERM, signal.SIGHUP)
# How long a task's fork gets to tidy up after itself.
GRACE_SECONDS = 5


def on_signal(tidy: Callable[[], None]) -> contextlib.ExitStack:
    """Has this process call tidy before such a signal takes its course. A `with` block undoes that."""
    owner, undo = os.getpid(), contextlib.ExitStack()

    def handle(number: int, _frame: object) -> None:
        undo.close()
        if os.getpid() == owner:  # A fork inherits the handler.
            with contextlib.suppress(Exception):
                tidy()
        signal.raise_signal(number)

    # Only the main thread may set a handler. A run that has loaded Gantry late may start it from another.
    for number in SIGNALS if threading.current_thread() is threading.main_thread() else ():
        if signal.getsignal(number) != signal.SIG_IGN:
            undo.callback(signal.signal, number, signal.signal(number, handle))
    return undo


def interrupt_on_signal() -> None:
    """Has such a signal end this process's run as Ctrl-C does, so that it can still act before it exits."""

    def interrupt() -> None:
        for worker in multiprocessing.active_children():
            worker.terminate()
        raise KeyboardInterrupt

    on_signal(interrupt)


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
        with on_signal(end_fork):
            return os.waitpid(fork, 0)[1]
    except KeyboardInterrupt:
        end_fork()
        raise
