"""Giving requests their places within a route's limits. The pacers of a fleet take turns at it, by one clock."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import cast
from zlib import crc32

from django.db import connection, transaction
from django.utils import timezone

from control.models import RequestPlace, Route
from control.models.request_places import MINUTE
from control.models.workers import lease

# The model's server counts a request when it arrives, which is later than it got its place. It has arrived by the
# time that it ends, and is taken to have arrived within this time in any case. Its minute runs from the earlier.
_TO_ARRIVE = timedelta(seconds=5)
_RENEWED_AT = 0.75  # of the lease left
_CHANGING = ["asked_at", "is_held", "alive_until", "counts_until"]


@dataclass
class PacedRequest:
    """A request of this machine's, as its pacer knows it."""

    key: str
    waited: float = 0  # seconds, before it came to this pacer
    is_held: bool = False
    has_ended: bool = False
    row: RequestPlace | None = None  # as last written


@dataclass(frozen=True)
class RequestLimits:
    per_minute: int | None = None
    at_once: int | None = None

    @classmethod
    def of(cls, route: str) -> "RequestLimits":
        """A route that has been removed has none."""
        found = Route.objects.filter(name=route).values_list("requests_per_minute", "requests_at_once").first()
        return cls(*found) if found else cls()

    def room(self, *, held: int, in_the_minute: int, waiting: int) -> tuple[int, str]:
        """How many of those that wait may start, and in words the limit that keeps back the rest."""
        rooms = [(waiting, "")]
        if self.per_minute is not None:
            rooms.append((max(self.per_minute - in_the_minute, 0), f"{_requests(self.per_minute)} a minute"))
        if self.at_once is not None:
            rooms.append((max(self.at_once - held, 0), f"{_requests(self.at_once)} at once"))
        return min(rooms, key=lambda room: room[0])


def settle(route: str, requests: Sequence[PacedRequest], *, may_start: bool = True) -> str:
    """Write down what has become of a pacer's requests on a route, and set `is_held` on each whose turn has come.

    Returns the limit that the others wait for. If it raises, the requests are as they were.
    """
    with transaction.atomic():
        _take_turn(route)
        now = _database_time()
        rows = [_row_of(request, route, now) for request in requests]
        own = [row for row in rows if row.alive_until > now]
        limit = ""
        if may_start and not all(row.is_held for row in own):
            limit = _start_those_in_turn(route, own, [row.key for row in rows], now)
        changed = [row for row, request in zip(rows, requests, strict=True) if _differs(row, request.row)]
        RequestPlace.objects.bulk_create(changed, update_conflicts=True, unique_fields=["key"], update_fields=_CHANGING)
    for request, row in zip(requests, rows, strict=True):
        request.row = row
        request.is_held = row.is_held
    return limit


def _take_turn(route: str) -> None:
    """One pacer at a time for each route. On SQLite the transaction sees to that."""
    if connection.vendor == "postgresql":
        name = [int.from_bytes(b"pace"), crc32(route.encode()) >> 1]  # two numbers of 31 bits
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(%s, %s)", name)


def _database_time() -> datetime:
    if connection.vendor == "sqlite":  # whose clock is this machine's
        return timezone.now()
    with connection.cursor() as cursor:
        cursor.execute("SELECT statement_timestamp()")
        return cast(datetime, cursor.fetchone()[0])


def _row_of(request: PacedRequest, route: str, now: datetime) -> RequestPlace:
    """The request's row as it should be by now: made, renewed or ended."""
    if request.row:
        row = copy(request.row)
    else:
        asked_at = now - timedelta(seconds=request.waited)
        row = RequestPlace(key=request.key, route=route, asked_at=asked_at, alive_until=now, counts_until=now)
        if request.is_held:
            _start(row, now)
    whole_lease = timedelta(seconds=lease())
    if request.has_ended:
        row.alive_until = now
        row.counts_until = min(row.counts_until, now + MINUTE)
    elif row.alive_until - now < whole_lease * _RENEWED_AT:
        row.alive_until = now + whole_lease
    return row


def _start_those_in_turn(route: str, own: list[RequestPlace], own_keys: list[str], now: datetime) -> str:
    """First come, first served. Another machine's request whose turn has come is left its room, for its own pacer."""
    limits = RequestLimits.of(route)
    places = RequestPlace.objects.filter(route=route)
    alive = [*own, *places.alive(now).exclude(key__in=own_keys)]
    line = sorted((row for row in alive if not row.is_held), key=lambda row: row.asked_at)
    in_the_minute = places.in_the_minute(now).count() if limits.per_minute else 0
    room, limit = limits.room(held=len(alive) - len(line), in_the_minute=in_the_minute, waiting=len(line))
    for row in line[:room]:
        if row.key in own_keys:
            _start(row, now)
    return limit


def _start(row: RequestPlace, now: datetime) -> None:
    row.is_held = True
    row.counts_until = now + _TO_ARRIVE + MINUTE


def _differs(row: RequestPlace, written: RequestPlace | None) -> bool:
    return written is None or any(getattr(row, name) != getattr(written, name) for name in _CHANGING)


def _requests(count: int) -> str:
    return "1 request" if count == 1 else f"{count} requests"
