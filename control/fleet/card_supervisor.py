"""A worker's side of its cards' attempts: launch the runner, mirror its files, report its result."""

import logging
import os
import signal
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from django.utils import timezone

from control.fleet import card_events, launcher, reports
from control.fleet.artifact_upload import FolderUploader
from control.models import Attempt, Mission
from control.models.workers import lease
from runs.attempt.agent import AgentNote
from runs.attempt.events import LoggedEvent
from runs.card.records.context import Context
from runs.card.records.folder import AttemptFolder
from runs.card.records.packet import End, Halt, Packet, Report
from runs.errors import PawlError, explain
from runs.files import documents, journal, lock
from runs.files.atomic import write_atomic
from runs.files.remove import remove
from runs.files.text import excerpt
from runs.git.slots import Pool
from runs.process import descendants

logger = logging.getLogger(__name__)
_LAUNCHES = 3
_MIRROR_EVERY = 0.3
_LIGHT = ("mission", "number", "generation", "epoch", "route", "halt", "ended_at", "is_mirrored", "experiment")


@dataclass
class _Tended:
    folder: AttemptFolder
    mirror: FolderUploader
    launches: int = 0
    seen: object = None
    mirrored_at: float = 0
    beat: int = 0
    silence: float = 0


class CardSupervisor:
    def __init__(self, worker: str) -> None:
        self.worker = worker
        self._tended: dict[int, _Tended] = {}
        self._ticked = 0.0

    def has(self, attempt: int) -> bool:
        return attempt in self._tended

    def tick(self, now: float) -> bool:
        """Whether there is anything to tend."""
        # Time in which this process stood still, as a sleeping laptop's does, is not held against a runner.
        elapsed, self._ticked = min(now - self._ticked, 1), now
        attempts = list(Attempt.objects.filter(is_tended=True, worker=self.worker).only(*_LIGHT).order_by())
        self._tended = {a.pk: self._tended[a.pk] for a in attempts if a.pk in self._tended}
        for attempt in attempts:
            try:
                self._tend(attempt, now, elapsed)
            except (PawlError, OSError) as error:
                reports.deliver(attempt, Report(end=End.LOST, notes=explain(error)))
                logger.warning("Attempt %s: %s", attempt.pk, explain(error))
                if attempt.ended_at:
                    _release(attempt)
        return bool(attempts)

    def _tend(self, attempt: Attempt, now: float, elapsed: float) -> None:
        if attempt.pk not in self._tended:
            folder = _prepare(attempt)
            self._tended[attempt.pk] = _Tended(folder, FolderUploader(folder.path, attempt.mirror))
        tended = self._tended[attempt.pk]
        folder, halt = tended.folder, Halt.HOLD if attempt.ended_at else attempt.halt
        if halt and excerpt(folder.stop, 100) != halt:
            write_atomic(folder.stop, halt, durable=False)
        is_alive = lock.is_held(folder.lock)  # asked first, so that a runner which ends meanwhile isn't taken for dead
        if report := documents.load(folder.result, Report):
            if attempt.is_mirrored:
                tended.mirror.send(is_last=True)
            reports.deliver(attempt, report, **_take_in_progress(attempt, folder) | Attempt.columns(report.spend))
            _release(attempt)
        elif is_alive:
            _watch(attempt, tended, now, elapsed)
        elif tended.launches < _LAUNCHES:  # a second runner salvages what the first has left
            tended.launches, tended.silence = tended.launches + 1, 0
            launcher.launch_attempt(folder)
        else:
            _abandon(folder)
            words = excerpt(folder.path / "runner.log", 800, from_end=True)
            reports.deliver(attempt, Report(end=End.LOST, notes=f"its runner keeps dying:\n{words}", reclaimed=True))
            _release(attempt)


def rebuild() -> int:
    """Mirror this machine's ended attempts again, and say how many."""
    count = 0
    for attempt in Attempt.objects.filter(mission__isnull=False, ended_at__isnull=False):
        folder = AttemptFolder.of(attempt.mission_id or 0, attempt.number)
        report, known = documents.load(folder.result, Report), attempt.reported
        if report and known and (report.end, report.notes) == (known.end, known.notes):  # not one that came too late
            columns = (
                _take_in_progress(attempt, folder)
                | Attempt.columns(report.spend)
                | Attempt.ending(report, attempt.ended_at or timezone.now())
            )
            count += Attempt.objects.filter(pk=attempt.pk).update(**columns)
    return count


def _prepare(attempt: Attempt) -> AttemptFolder:
    folder, packet = AttemptFolder.of(attempt.mission_id or 0, attempt.number), attempt.packet + "\n"
    if folder.packet.exists() and folder.packet.read_bytes() != packet.encode():  # another database's attempt
        folder.path.rename(folder.path.with_suffix(f".{folder.packet.stat().st_mtime_ns}"))
    if not folder.packet.exists():
        folder.path.mkdir(parents=True, exist_ok=True)
        write_atomic(folder.packet, packet)
    return folder


def _abandon(folder: AttemptFolder) -> None:
    """No runner will salvage this attempt, so its checkouts must not wait for one."""
    descendants.end(lambda: descendants.tagged(folder.tag))
    if packet := documents.load(folder.packet, Packet):
        for slot, _ in Pool(packet.root).claimed_by(folder.tag):
            slot.release()
    remove(folder.scratch)


def _watch(attempt: Attempt, tended: _Tended, now: float, elapsed: float) -> None:
    folder = tended.folder
    beat = folder.lock.stat().st_mtime_ns
    tended.beat, tended.silence = beat, tended.silence + elapsed if beat == tended.beat else 0
    if tended.silence > max(lease(), 10):
        with suppress(ValueError, ProcessLookupError):
            os.kill(int(folder.lock.read_text()), signal.SIGKILL)  # it holds the lock, so the pid is its own
    if attempt.ended_at:
        return
    mission = Mission.objects.filter(pk=attempt.mission_id or 0)
    if attempt.is_mirrored and now - tended.mirrored_at >= _MIRROR_EVERY:
        tended.mirrored_at = now
        if tended.mirror.send():
            mission.touch()
    seen = [
        path.stat().st_mtime_ns for path in (folder.events, folder.context, folder.path / "agent.json") if path.exists()
    ]
    if seen != tended.seen:
        progress = _take_in_progress(attempt, folder)
        if Attempt.objects.in_flight().filter(pk=attempt.pk).update(**progress):
            mission.touch(wake_at=timezone.now() if progress["charged_tokens"] else None)
        tended.seen = seen


def _take_in_progress(attempt: Attempt, folder: AttemptFolder) -> dict[str, Any]:
    """Save the attempt's new events, and return the columns that tell how far it has got."""
    events = [event for event, _ in journal.read(folder.events, LoggedEvent, skip_corrupt=True)]
    card_events.save_new(attempt, events)
    context, note = documents.load(folder.context, Context), AgentNote.beside(folder.path) or AgentNote()
    charged = note.spend.charged if note.spend else note.so_far
    return {
        "step": next((event.step for event in reversed(events) if event.step), ""),
        "context": context.model_dump(mode="json") if context else {},
        "charged_usd": charged.usd,
        "charged_tokens": charged.tokens,
    }


def _release(attempt: Attempt) -> None:
    Attempt.objects.filter(pk=attempt.pk).update(is_tended=False)
