"""Finding and ending the processes that a command left behind."""

import ctypes
import os
import signal
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress

import psutil

from runs.errors import PawlError

GRACE = 3.0
_PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    """From now on no descendant leaves this process's tree, not by `setsid` and not by a double fork."""
    if sys.platform != "linux":
        raise PawlError("Pawl can only contain an agent's processes on Linux. Run it there, or in a container or WSL.")
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def reap() -> dict[int, int]:
    """Collect every child that has ended: its pid and its exit code (negative for a signal)."""
    ended = {}
    with suppress(ChildProcessError):
        while (child := os.waitpid(-1, os.WNOHANG))[0]:
            ended[child[0]] = os.waitstatus_to_exitcode(child[1])
    return ended


def children() -> list[psutil.Process]:
    try:  # asking the kernel first spares the usual case a scan of every process
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return []
    return psutil.Process().children()


def variable(process: psutil.Process, name: str) -> str | None:
    try:
        return process.environ().get(name)
    except psutil.Error:
        return None


def tagged(name: str, value: str | None = None) -> list[psutil.Process]:
    """Processes whose environment has this variable: how a dead runner's descendants are found."""
    ours = {os.getpid(), *(parent.pid for parent in psutil.Process().parents())}
    others = (process for process in psutil.process_iter() if process.pid not in ours)
    return [process for process in others if (found := variable(process, name)) is not None and value in (None, found)]


def end(find: Callable[[], Iterable[psutil.Process]]) -> None:
    """SIGTERM what `find` returns and all below it, and SIGKILL after the grace. Looks again until none is left."""
    started = time.monotonic()
    told: set[psutil.Process] = set()
    while living := _living([*find(), *told]):
        waited = time.monotonic() - started
        if waited > 3 * GRACE:  # another user's process, or one stuck in the kernel
            return
        for process in living:
            with suppress(psutil.Error):
                if waited > GRACE:
                    process.send_signal(signal.SIGKILL)
                elif process not in told:
                    process.send_signal(signal.SIGTERM)
        told = set(living)
        time.sleep(0.01)


def _living(roots: Iterable[psutil.Process]) -> list[psutil.Process]:
    """Parents come first: a shell that saw its child die would start its next command."""
    living: dict[psutil.Process, None] = {}
    for root in roots:
        with suppress(psutil.Error):
            if root not in living and root.is_running() and root.status() != psutil.STATUS_ZOMBIE:
                living |= dict.fromkeys([root, *root.children(recursive=True)])
    return list(living)
