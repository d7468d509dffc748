"""Moving missions' branches beside the engine, so that a push which hangs holds up only its own mission."""

from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from threading import Thread

from control.captain import branch_moves
from control.fleet import branches
from control.fleet.item_guard import Clock, ItemGuard
from control.fleet.side_threads import SideThreads
from control.fleet.wakeup import wakeup
from control.models import BranchMove
from control.models.failures import BackgroundTask
from control.models.missions import MissionStatus
from runs.errors import PawlError


@dataclass
class _Started:
    move: BranchMove
    is_wanted: bool
    revision: int  # of the mission, when that was last asked


class BranchMover:
    def __init__(self, clock: Clock, only: int | None = None) -> None:
        """`only` is the one mission to serve."""
        self._rows = BranchMove.objects.filter(mission=only) if only else BranchMove.objects.all()
        self._clock = clock
        self._guard = ItemGuard(BackgroundTask.MOVE_BRANCH, clock=clock)
        self._threads: SideThreads[int, str] = SideThreads(wakeup)
        self._started: dict[int, _Started] = {}  # by the move's id, as the threads are

    def tick(self) -> None:
        """Record the moves that have ended, and start those that are due."""
        waiting = self._rows.select_related("mission__project", "mission__mends").defer("mission__source")
        moves = {move.mission: move for move in waiting}
        ended = self._threads.ended()
        for pk in ended.keys() - {move.pk for move in moves.values()}:  # another server has finished them
            self._forget(pk)
        self._guard.run_each(moves, lambda mission: self._advance(moves[mission], ended.get(moves[mission].pk)))

    def _advance(self, move: BranchMove, ended: Future[str] | None) -> None:
        mission = move.mission
        if ended:
            self._record(self._started[move.pk].move, ended)
        elif move.pk in self._threads:
            self._stop_if_called_off(move)
        elif self._is_due(move) and mission.status != MissionStatus.PAUSED and not mission.project.is_missing:
            is_wanted = branch_moves.is_wanted(move)
            self._started[move.pk] = _Started(move, is_wanted, mission.revision)
            self._threads.start(move.pk, partial(branch_moves.carry_out, move, is_wanted=is_wanted))

    def _is_due(self, move: BranchMove) -> bool:
        """This clock may be behind that of the server which asked for the move."""
        return move.due_at <= max(self._clock(), move.asked_at)

    def _record(self, move: BranchMove, ended: Future[str]) -> None:
        """If that fails, git's part is done again: what it found may no longer be true by the next try."""
        self._forget(move.pk)
        try:
            tip = ended.result()
        except (PawlError, OSError) as error:
            branch_moves.note_failure(move, error, self._clock())
        else:
            branch_moves.finish(move, tip)
        wakeup.set()

    def _stop_if_called_off(self, move: BranchMove) -> None:
        """The person may have told a server on another machine, which can't reach this one's git."""
        started = self._started[move.pk]
        if started.is_wanted and started.revision != move.mission.revision:
            started.revision = move.mission.revision
            started.is_wanted = branch_moves.is_wanted(move)
            if not started.is_wanted:
                Thread(target=branches.interrupt, args=[move.mission], daemon=True).start()

    def _forget(self, pk: int) -> None:
        self._threads.forget(pk)
        del self._started[pk]
