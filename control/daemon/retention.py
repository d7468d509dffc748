"""When leftovers are deleted without anyone asking."""

from datetime import datetime, timedelta

from control.fleet import leftovers
from control.models import Retention
from control.models.submissions import Submission
from control.services import audit

_EVERY = timedelta(hours=1)


def sweep_if_due(now: datetime) -> None:
    """Sweep a server's disk, if the last sweep was an hour ago or more."""
    last = Retention.current().swept_at
    if last is not None and now - last < _EVERY:
        return
    Submission.forget_old(now)
    swept = leftovers.sweep(now)
    if swept.attempts or swept.refs or swept.checkouts:
        audit.record(audit.PAWL, "retention.swept", "retention", f"deleted {swept}")


class WorkerSweeper:
    """Follows each of the servers' sweeps on a disk that they can't reach."""

    def __init__(self, worker: str) -> None:
        self._worker = worker
        self._followed: datetime | None = None

    def sweep_if_due(self, now: datetime) -> None:
        swept_at = Retention.current().swept_at
        if swept_at != self._followed:
            self._followed = swept_at
            leftovers.sweep_worker(self._worker, now)
