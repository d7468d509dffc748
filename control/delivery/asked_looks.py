"""A look at a run's branch for somebody who is waiting: an opened page, or a request to the API."""

import time
from concurrent.futures import Future, wait
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock, Thread

from django.db import Error, connection

from control import statements
from control.delivery import standing
from control.delivery.project_remotes import ProjectRemotes
from control.delivery.standing import Columns, Run
from runs.git.history import branch_stamp

PATIENCE = 3.0  # seconds
_SPARES_A_FAR_REMOTE = 5.0  # seconds after a look, so that a program which polls doesn't keep a forge busy


@dataclass
class _Look:
    asked_at: float = field(default_factory=time.monotonic)
    found: Future[Columns] = field(default_factory=Future)
    is_late: bool = False  # an asker has left without it, so its own thread stores it


_lock = Lock()
_looks: dict[str, list[_Look]] = {}  # by the run's address: the one under way, and at most one that is to follow
_latest: dict[str, tuple[float, object]] = {}  # by the same: when one was last asked for, and the branch's stamp then


def look_briefly(run: Run, *, is_for_a_live_page: bool = False) -> None:
    """Do `standing.look`, but wait only a moment for a slow remote. Then `run` stays as it was stored.

    A look that is under way may have missed what the asker has just pushed. So all who ask meanwhile share the next.
    A live page waits for no remote on a network, since its socket brings the news.
    """
    is_far = bool(run.last_seen.get("is_far"))
    if run.project.is_missing or (is_far and not _take_a_turn(run)):
        return
    with _lock:
        queue = _looks.setdefault(run.get_absolute_url(), [])
        if len(queue) < 2:
            queue.append(_Look())
            if len(queue) == 1:
                Thread(target=_work_through, args=[copy(run), queue], daemon=True).start()
        look = queue[-1]
        is_stuck = time.monotonic() - queue[0].asked_at > PATIENCE
    wait([look.found], timeout=0 if is_stuck or (is_far and is_for_a_live_page) else PATIENCE)
    with _lock:
        if not look.found.done():
            look.is_late = True
            return
    # A page can be read while the database takes no writes.
    with suppress(Error), statements.without_waiting():
        standing.store(run, look.found.result())


def _take_a_turn(run: Run) -> bool:
    """False if the run has just been looked at, and its branch hasn't moved since."""
    now = time.monotonic()
    stamp = branch_stamp(Path(run.project.path), run.branch)
    asked_at, stamp_then = _latest.get(run.get_absolute_url(), (now, None))
    if stamp == stamp_then and now - asked_at < _SPARES_A_FAR_REMOTE:
        return False
    _latest[run.get_absolute_url()] = (now, stamp)
    return True


def _work_through(run: Run, queue: list[_Look]) -> None:
    is_done = False
    while not is_done:
        look = queue[0]
        try:
            found = standing.measure(run, ProjectRemotes(run.project))
        except Exception as error:
            found = None
            look.found.set_exception(error)
        with _lock:
            if found:
                look.found.set_result(found)
            queue.pop(0)
            if is_done := not queue:
                del _looks[run.get_absolute_url()]
        if found and look.is_late:
            with suppress(Error):
                standing.store(run, found)
    connection.close()
