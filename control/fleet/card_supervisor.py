"""A worker's side of its cards' attempts: launch the runner, copy its files into rows, report its result."""

import logging
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from django.utils import timezone

from control.fleet import launcher, reports
from control.fleet.artifact_upload import FolderUploader
from control.fleet.card_rows import charge_late, folder_of, take_in_progress
from control.fleet.item_guard import Clock, ItemGuard, values_from
from control.models import Attempt, Mission, Project
from control.models.failures import BackgroundTask
from control.models.workers import lease
from control.notifications.outages import announce_outage
from runs.attempt.waiting import Wait
from runs.card.records.folder import AttemptFolder
from runs.card.records.packet import End, Halt, Packet, Report
from runs.errors import PawlError, explain
from runs.files import documents, lock
from runs.files.atomic import write_atomic
from runs.files.remove import remove
from runs.files.text import excerpt
from runs.files.words import leave_word, read_word
from runs.git.slots import Pool
from runs.outages import cause_of_wait, is_disk_full, require_room
from runs.process import descendants, runner

logger = logging.getLogger(__name__)
_LAUNCHES = 3
_UPLOAD_EVERY = 0.3
_LIGHT = (
    "mission",
    "number",
    "generation",
    "epoch",
    "route",
    "halt",
    "waits_for",
    "ended_at",
    "is_mirrored",
    "experiment",
)


@dataclass
class _Supervised:
    folder: AttemptFolder
    uploader: FolderUploader
    is_prepared: bool = False
    is_parked: bool = False  # until its repository is found
    launches: int = 0
    wait: Wait = field(default_factory=Wait)
    seen: object = None
    uploaded_at: float = 0
    beat: int = 0
    silence: float = 0


class CardSupervisor:
    def __init__(self, worker: str, *, clock: Clock = timezone.now, only: int | None = None) -> None:
        """`only` is the one mission to look after."""
        self.worker = worker
        self._scope = {"mission": only} if only else {}
        self._guard = ItemGuard(BackgroundTask.SUPERVISE_ATTEMPT, machine=worker, clock=clock)
        self._supervised: dict[int, _Supervised] = {}
        self._ticked_at = 0.0

    def has(self, attempt: int) -> bool:
        return attempt in self._supervised

    def tick(self, now: float) -> bool:
        """Look once at each of this worker's attempts that isn't backed off, and say whether there was any."""
        # Time in which this process stood still, as a sleeping laptop's does, is not held against a runner.
        elapsed = min(now - self._ticked_at, 1)
        self._ticked_at = now
        attempts = list(
            Attempt.objects.filter(is_tended=True, worker=self.worker, **self._scope).only(*_LIGHT).order_by()
        )
        self._supervised = {a.pk: self._supervised[a.pk] for a in attempts if a.pk in self._supervised}
        for attempt in filter(self._guard.is_backed_off, attempts):  # its agent must stop when asked all the same
            with suppress(OSError):
                _pass_on_halt(attempt)
        due = self._guard.due(attempts)
        for attempt in due:
            self._guard.run(attempt, partial(self._supervise, attempt, now, elapsed))
        parked = {pk for pk, supervised in self._supervised.items() if supervised.is_parked}
        return any(attempt.pk not in parked for attempt in due)

    def _supervise(self, attempt: Attempt, now: float, elapsed: float) -> None:
        """Move the attempt on. One whose files can't be read or written is lost, unless that is for want of room."""
        with values_from(folder_of(attempt).path):
            try:
                self._advance(attempt, now, elapsed)
            except (PawlError, OSError) as error:
                if is_disk_full(error):
                    _show_wait(attempt, self._supervised[attempt.pk], Wait(what=cause_of_wait(error), is_long=True))
                    return
                reports.deliver(attempt, Report(end=End.LOST, notes=explain(error)))
                logger.warning("Attempt %s: %s", attempt.pk, explain(error))
                if attempt.ended_at:
                    _release(attempt)

    def _advance(self, attempt: Attempt, now: float, elapsed: float) -> None:
        if attempt.pk not in self._supervised:
            folder = folder_of(attempt)
            self._supervised[attempt.pk] = _Supervised(folder, FolderUploader(folder.path, attempt.mirror))
        supervised = self._supervised[attempt.pk]
        folder = supervised.folder
        if not supervised.is_prepared:
            _prepare(attempt)
            supervised.is_prepared = True
        _pass_on_halt(attempt)
        is_alive = lock.is_held(folder.lock)  # asked first, so that a runner which ends meanwhile isn't taken for dead
        if report := documents.load(folder.result, Report):
            if attempt.is_mirrored:
                supervised.uploader.send(is_last=True)
            spent = Attempt.columns(report.spend)
            if not reports.deliver(attempt, report, **take_in_progress(attempt, folder) | spent):
                charge_late(attempt, spent)
            _release(attempt)
        elif is_alive:
            _end_if_stuck(attempt, supervised, elapsed)
            _watch(attempt, supervised, now)
        elif _is_called_off(attempt):
            reports.deliver(attempt, Report(end=End.STOPPED, notes="it was stopped before it began"))
            _release(attempt)
        elif _follow_repository(attempt, supervised):
            _launch(attempt, supervised)
        elif attempt.ended_at:
            _abandon(folder)
            _release(attempt)


def _launch(attempt: Attempt, supervised: _Supervised) -> None:
    """Start a runner, unless too many have died. A second one salvages what the first has left."""
    folder = supervised.folder
    if supervised.launches < _LAUNCHES:
        _require_room_to_salvage(folder)
        launcher.launch_attempt(folder)
        supervised.launches += 1
        supervised.silence = 0
        return
    _abandon(folder)
    words = excerpt(folder.path / "runner.log", 800, from_end=True)
    reports.deliver(attempt, Report(end=End.LOST, notes=f"its runner keeps dying:\n{words}", reclaimed=True))
    _release(attempt)


def _pass_on_halt(attempt: Attempt) -> None:
    """Ask the runner to stop, if its attempt has been halted or ended."""
    halt = Halt.HOLD if attempt.ended_at else attempt.halt
    stop_file = folder_of(attempt).stop
    if halt and read_word(stop_file) != halt:
        leave_word(stop_file, halt)


def _follow_repository(attempt: Attempt, supervised: _Supervised) -> bool:
    """Tell the next runner where the repository is, if it has been moved. False while it is nowhere."""
    folder = supervised.folder
    packet = documents.load(folder.packet, Packet)
    if not (packet and packet.repository):
        return True
    project = Project.objects.get(missions=attempt.mission_id)
    supervised.is_parked = project.is_missing
    if supervised.is_parked:
        supervised.launches = 0
    elif project.path != packet.repository or folder.moved_to.exists():
        write_atomic(folder.moved_to, project.path)
    return not supervised.is_parked


def _require_room_to_salvage(folder: AttemptFolder) -> None:
    """A runner that has stopped waiting for a full disk is followed by another only once there is room."""
    if folder.context.exists() and (packet := documents.load(folder.packet, Packet)):
        require_room(folder.path, packet.root)


def _show_wait(attempt: Attempt, supervised: _Supervised, wait: Wait) -> None:
    """Put what the attempt waits for into its row, and its mission's message."""
    now = timezone.now()
    mission = Mission.objects.filter(pk=attempt.mission_id or 0)
    if wait.what != attempt.waits_for and Attempt.objects.in_flight().filter(pk=attempt.pk).update(waits_for=wait.what):
        mission.touch(wake_at=now)
    if wait.is_long and wait != supervised.wait and not attempt.ended_at:
        announce_outage(mission.get(), wait.what, now)
    supervised.wait = wait


def _prepare(attempt: Attempt) -> None:
    folder = folder_of(attempt)
    packet = attempt.packet + "\n"
    if folder.packet.exists() and folder.packet.read_bytes() != packet.encode():  # another database's attempt
        folder.path.rename(folder.path.with_suffix(f".{folder.packet.stat().st_mtime_ns}"))
    if not folder.packet.exists():
        folder.path.mkdir(parents=True, exist_ok=True)
        write_atomic(folder.packet, packet)


def _abandon(folder: AttemptFolder) -> None:
    """End the attempt's processes and free its checkouts, since no runner will salvage it."""
    descendants.end(lambda: descendants.tagged(folder.tag))
    if packet := documents.load(folder.packet, Packet):
        for slot, _ in Pool(packet.root).claimed_by(folder.tag):
            slot.release()
    remove(folder.scratch)


def _is_called_off(attempt: Attempt) -> bool:
    """Whether it was halted or ended before any runner began on it."""
    return bool(attempt.halt or attempt.ended_at) and not folder_of(attempt).context.exists()


def _end_if_stuck(attempt: Attempt, supervised: _Supervised, elapsed: float) -> None:
    """Kill a runner that has gone silent. One that is still starting is waited for, up to a limit."""
    folder = supervised.folder
    if runner.is_starting(folder.lock):
        if _is_called_off(attempt) or runner.is_overdue(folder.lock):
            runner.kill_if_starting(folder.lock)
        if runner.is_overdue(folder.lock):
            raise PawlError(launcher.never_started(folder.path))
        return
    beat = folder.lock.stat().st_mtime_ns
    supervised.silence = supervised.silence + elapsed if beat == supervised.beat else 0
    supervised.beat = beat
    if supervised.silence > max(lease(), 10):
        supervised.silence = 0
        if not runner.kill(folder.lock) and lock.is_held(folder.lock):
            raise PawlError(f"{folder.lock}: a process that is not its runner holds this lock, and is left alone.")


def _watch(attempt: Attempt, supervised: _Supervised, now: float) -> None:
    """Copy what is new in the runner's folder into rows."""
    folder = supervised.folder
    if attempt.ended_at:
        return
    _show_wait(attempt, supervised, Wait.of_runner_in(folder.path))
    mission = Mission.objects.filter(pk=attempt.mission_id or 0)
    if attempt.is_mirrored and now - supervised.uploaded_at >= _UPLOAD_EVERY:
        supervised.uploaded_at = now
        if supervised.uploader.send():
            mission.touch()
    seen = [
        path.stat().st_mtime_ns for path in (folder.events, folder.context, folder.path / "agent.json") if path.exists()
    ]
    if seen != supervised.seen:
        progress = take_in_progress(attempt, folder)
        if Attempt.objects.in_flight().filter(pk=attempt.pk).update(**progress):
            mission.touch(wake_at=timezone.now() if progress["charged_tokens"] else None)
        supervised.seen = seen


def _release(attempt: Attempt) -> None:
    Attempt.objects.filter(pk=attempt.pk).update(is_tended=False)
