"""One delivery of a run at a time, however many servers there are. The claim of one that dies runs out."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from threading import Event, Thread
from typing import Any

from django.db import Error, connection
from django.db.models import QuerySet
from django.utils import timezone

from control.models.workers import lease

_UNTIL = "delivery_claimed_until"


def unclaimed(runs: QuerySet[Any], until: str = _UNTIL) -> QuerySet[Any]:
    return runs.exclude(**{f"{until}__gt": timezone.now()})


@contextmanager
def claiming(run: QuerySet[Any], pk: int, *, until: str = _UNTIL, **columns: object) -> Iterator[bool]:
    """Claim the run if the query still finds it, and set these columns with that. Says whether it was claimed.

    `until` is the column that holds the claim.
    """
    if not unclaimed(run, until).filter(pk=pk).update(**{until: _a_lease_from_now()}, **columns):
        yield False
        return
    row = run.model.objects.filter(pk=pk)
    ended = Event()
    renewer = Thread(target=_renew, args=[row, until, ended], daemon=True)
    renewer.start()
    try:
        yield True
    finally:
        ended.set()
        renewer.join()
        row.update(**{until: None})


def _renew(row: QuerySet[Any], until: str, ended: Event) -> None:
    while not ended.wait(lease() / 5):
        try:
            row.update(**{until: _a_lease_from_now()})
        except Error:
            connection.close()  # the next turn opens a new one
    connection.close()


def _a_lease_from_now() -> datetime:
    return timezone.now() + timedelta(seconds=lease())
