"""Judging several commits, many times each, in checkouts that no agent has touched."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from runs.attempt.workspace import Script, Workspace
from runs.files import stamps
from runs.git.repository import TOOL_CACHES
from runs.scoring.parse import NoScoreError, Parser

_FILES_ALWAYS_WATCHED = 2000


class RejectedError(Exception):
    def __init__(self, commit: str, by: Literal["setup", "gate", "scorer"], reason: str) -> None:
        super().__init__(reason)
        self.commit, self.by, self.reason = commit, by, reason


@dataclass(frozen=True)
class Scorer:
    script: Script
    parser: Parser
    private_log: Path | None = None  # for a held-out scorer, which alone sees the hidden paths

    def run(self, workspace: Workspace) -> float:
        """Raises NoScoreError, with the scorer's last words."""
        log = self.private_log
        result = workspace.run_held_out(self.script, log) if log else workspace.run("score", self.script)
        if not result.ok:
            raise NoScoreError(result.failure_message("the scorer"))
        try:
            return self.parser.score(result.stdout.read_text(encoding="utf-8-sig", errors="replace"))
        except NoScoreError as error:
            raise NoScoreError(result.failure_message(f"no score: {error}. The scorer")) from None


@dataclass(frozen=True)
class CommitToCheck:
    commit: str
    logs: Path
    has_passed: bool = False  # its gate then runs only for what it may build


@dataclass
class _Seat:
    workspace: Workspace
    files: stamps.Stamps | None = None  # as the scorer first found them, if they are watched
    score: float | None = None


class Evaluator:
    """A commit is set up and gated once a sitting, and each run of a scorer finds its files as the first did."""

    def __init__(self, another_workspace: Callable[[], Workspace], gate: Script | None) -> None:
        self._another_workspace, self._gate = another_workspace, gate
        self._idle: list[Workspace] = []
        self._seats: dict[str, _Seat] = {}
        self._clean_repeats = self._files = 0

    @contextmanager
    def sitting(self) -> Iterator[None]:
        try:
            yield
        finally:
            self._clear()

    def score(self, entry: CommitToCheck, scorer: Scorer) -> float:
        """One run, within a sitting. Raises RejectedError."""
        seat = self._seats.get(entry.commit)
        if seat and not self._restore(seat):
            self._vacate(entry.commit)
            seat = None
        seat = seat or self._seat(entry)
        try:
            score = scorer.run(seat.workspace)
        except NoScoreError as error:
            raise RejectedError(entry.commit, "scorer", str(error)) from None
        if seat.score is not None:
            self._clean_repeats = self._clean_repeats + 1 if score == seat.score else 0
        seat.score = score
        return score

    def _seat(self, entry: CommitToCheck) -> _Seat:
        # Two copies of what setup starts could share a port, and the wrong one would be measured.
        if any(seat.workspace.has_services for seat in self._seats.values()):
            self._clear()
        workspace = self._idle.pop() if self._idle else self._another_workspace()
        seat = self._seats[entry.commit] = _Seat(workspace)
        entry.logs.mkdir(parents=True, exist_ok=True)
        workspace.open(entry.commit, entry.logs)
        if complaint := workspace.set_up():
            self._vacate(entry.commit)
            raise RejectedError(entry.commit, "setup", complaint)
        if self._gate and not (gate := workspace.run("gate", self._gate)).ok and not entry.has_passed:
            raise RejectedError(entry.commit, "gate", gate.failure_message("the gate"))
        if not self._trusts():
            seat.files = _stamp(workspace)
            self._files = len(seat.files or ())
        return seat

    def _trusts(self) -> bool:
        """Watching walks every file. A large tree is spared that while the scorer repeats itself and leaves nothing."""
        return self._files > _FILES_ALWAYS_WATCHED and self._clean_repeats > 0

    def _restore(self, seat: _Seat) -> bool:
        """What one run leaves, such as a cache of its results, must not help the next."""
        if seat.files is None:
            return self._trusts()
        if (found := _stamp(seat.workspace)) == seat.files:
            return True
        self._clean_repeats = -1
        return found is not None and stamps.undo(seat.workspace.checkout.path, seat.files, found)

    def _vacate(self, commit: str) -> None:
        self._idle.append(self._seats.pop(commit).workspace)
        self._idle[-1].close()

    def _clear(self) -> None:
        for commit in reversed(list(self._seats)):
            self._vacate(commit)


def _stamp(workspace: Workspace) -> stamps.Stamps | None:
    def skip(folder: str) -> bool:
        return folder.rpartition("/")[2] in (".git", *TOOL_CACHES) or workspace.checkout.kept.match(folder)

    try:
        return stamps.stamp(workspace.checkout.path, skip)
    except (PermissionError, FileNotFoundError):  # an unreadable folder, or a service at work
        return None
