"""Finding and ending the processes that a command left behind.

A process is signalled only if it is known to be Pawl's: it descends from this one, it carries a run's tag, or it was
handed a run's lock (see runner.py). No pid is ever taken from a file or a row.
"""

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
_TAG_PREFIX = "PAWL_RUN_"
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


def others() -> list[psutil.Process]:
    """Every process but this one and those above it."""
    spared = {os.getpid(), *(parent.pid for parent in psutil.Process().parents())}
    return [process for process in psutil.process_iter() if process.pid not in spared and process.is_running()]


def tagged(name: str, value: str | None = None) -> list[psutil.Process]:
    """Processes whose environment has this variable: how a dead runner's descendants are found.

    The name may come from a damaged file. One that is no run's tag, such as PATH, marks nothing by itself.
    """
    if value is None and not name.startswith(_TAG_PREFIX):
        return []
    return [each for each in others() if (found := variable(each, name)) is not None and value in (None, found)]


def tagged_with_any(tags: set[str]) -> list[psutil.Process]:
    """The same for many runs, in one look at each process."""
    tags = {tag for tag in tags if tag.startswith(_TAG_PREFIX)}
    found = []
    for process in others():
        with suppress(psutil.Error):
            if not tags.isdisjoint(process.environ()):
                found.append(process)
    return found


def send(processes: Iterable[psutil.Process], number: signal.Signals) -> None:
    """Signal each that still lives. psutil passes over one whose pid has gone to another process since it was found."""
    for process in processes:
        with suppress(psutil.Error):
            process.send_signal(number)


def end(find: Callable[[], Iterable[psutil.Process]]) -> None:
    """SIGTERM what `find` returns and all below it, and SIGKILL after the grace. Looks again until none is left."""
    started = time.monotonic()
    told: set[psutil.Process] = set()
    while left := living([*find(), *told]):
        waited = time.monotonic() - started
        if waited > 3 * GRACE:  # another user's process, or one stuck in the kernel
            return
        if waited > GRACE:
            send(left, signal.SIGKILL)
        else:
            send([process for process in left if process not in told], signal.SIGTERM)
        told = set(left)
        time.sleep(0.01)


def living(roots: Iterable[psutil.Process]) -> list[psutil.Process]:
    """These and all below them. Parents come first: a shell that saw its child die would start its next command."""
    found: dict[psutil.Process, None] = {}
    for root in roots:
        with suppress(psutil.Error):
            if root not in found and root.is_running() and root.status() != psutil.STATUS_ZOMBIE:
                found |= dict.fromkeys([root, *root.children(recursive=True)])
    return list(found)
