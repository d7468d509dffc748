"""One watch: fetch the target, measure it, and bisect if the gain is lost. It has a lock and a file of its own."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import BinaryIO

from runs.attempt.evaluator import CommitToCheck, RejectedError
from runs.attempt.sampling import hurry
from runs.errors import ConflictError, PawlError, explain
from runs.experiment.judging.samplers import Samplers, open_samplers
from runs.experiment.records.folder import Folder
from runs.experiment.results.credit import kept_changes
from runs.experiment.results.measurement import require_state
from runs.experiment.settings.config import load_config
from runs.experiment.settings.objective import Objective
from runs.experiment.settings.target import fetch_todays_target, target_of
from runs.experiment.watching.arrival import MergedWork
from runs.experiment.watching.bisecting import Bisection
from runs.experiment.watching.culprit import find_culprit
from runs.experiment.watching.watch_file import Arrival, Watch, WatchVerdict, read_watches
from runs.files import documents, journal, lock
from runs.files.remove import remove
from runs.files.text import printable
from runs.git.history import mainline
from runs.git.repository import Repository
from runs.process import descendants
from runs.process.shell import Shell
from runs.scoring.losses import Effort, check_gain
from runs.scoring.noise import Sampler

_SECONDS_A_QUESTION = 15 * 60


def take_lock(folder: Folder) -> BinaryIO:
    if held := lock.acquire(folder.watching, patience=1):
        return held
    raise ConflictError(f"{folder.watching}: {folder.name} is being watched already. Wait for that to end.")


def require_watchable(folder: Folder) -> None:
    """Refuse a watch that can't work, whatever the target holds."""
    require_state(folder)
    if not kept_changes(folder):
        raise ConflictError(f"{folder.name} has kept no change, so there is no gain to watch.")
    target_of(folder)


def watch(folder: Folder, must_stop: Callable[[], bool], warn: Callable[[str], None], remote_name: str = "") -> Watch:
    """Look at the target once, and add what was seen to the watches. The caller holds the lock."""
    found = Watch(watched_at=documents.now())
    tag = f"{folder.tag}_WATCH"
    descendants.end(lambda: descendants.tagged(tag))
    shell = Shell(tag, must_stop)
    try:
        _look(found, folder, shell, warn, remote_name)
    except RejectedError as error:
        found.problem = printable(f"{_role_of(error.commit, found)} can't be scored: {error}")
    except (PawlError, OSError) as error:
        found.problem = printable(explain(error))
    finally:
        shell.end_lingering()
    journal.append(folder.watches, found)
    return found


def _look(found: Watch, folder: Folder, shell: Shell, warn: Callable[[str], None], remote_name: str) -> None:
    """Fill `found` in step by step, so that a failure leaves what is known by then."""
    config = load_config(folder, warn)
    found.scorer = config.objective.fingerprint
    found.direction = config.objective.direction
    found.target = target_of(folder)
    found.commit = fetch_todays_target(folder, remote_name)
    repository = Repository(folder.root)
    earlier = _on_the_way_to(found.commit, read_watches(folder), repository)
    work = MergedWork(folder, require_state(folder), repository)
    found.arrival = work.arrival(found.commit, earlier[-1] if earlier else None)
    if found.arrival is None:
        found.verdict = WatchVerdict.NOT_MERGED
        return
    found.undone = work.undone(found.arrival, found.commit)
    with open_samplers(folder, repository, config, shell, warn) as samplers:
        measurer = _Measurer(found, found.arrival, folder, samplers, config.objective)
        measurer.judge([each for each in earlier if _is_comparable(each, found)])


def _on_the_way_to(tip: str, watches: list[Watch], repository: Repository) -> list[Watch]:
    """The watches that found the work, in commits of the target's own line. A rewritten history leaves none."""
    arrivals = {each.arrival.first for each in watches if each.arrival}
    line = {commit for first in arrivals for commit in mainline(repository, f"{first}^", tip)}
    return [each for each in watches if each.arrival and each.commit in line]


def _is_comparable(earlier: Watch, found: Watch) -> bool:
    """Whether an earlier watch gave a verdict on the same gain."""
    is_same_work = earlier.arrival and found.arrival and earlier.arrival.commit == found.arrival.commit
    return bool(is_same_work) and earlier.scorer == found.scorer and (earlier.holds or earlier.is_lost)


def _role_of(commit: str, found: Watch) -> str:
    roles = {found.commit: found.target}
    if found.arrival:
        roles.setdefault(found.arrival.commit, "the work as it was merged")
        roles.setdefault(found.arrival.baseline, "the code without the work")
    return f"{roles.get(commit, 'a commit')} ({commit[:12]})"


class _Measurer:
    """Runs the scorer for one watch, and writes the results into it."""

    def __init__(
        self, found: Watch, arrival: Arrival, folder: Folder, samplers: Samplers, objective: Objective
    ) -> None:
        self._found = found
        self._arrival = arrival
        self._repository = Repository(folder.root)
        self._samplers = samplers
        timer = partial(hurry, objective.measure_time or _SECONDS_A_QUESTION)
        self._effort = Effort(objective.direction, objective.max_samples, timer)
        self._logs = folder.path / "watch"
        remove(self._logs)

    def judge(self, earlier: list[Watch]) -> None:
        """`earlier` are the verdicts on this gain so far, oldest first."""
        found = self._found
        alarm = earlier[-1] if earlier and earlier[-1].is_lost else None
        is_just_merged = self._arrival.commit == found.commit
        with self._samplers.batch(), self._samplers.alone():
            baseline = self._sampler(self._arrival.baseline)
            merged = None if is_just_merged else self._sampler(self._arrival.commit)
            check = check_gain(baseline, merged, self._sampler(found.commit), self._effort, was_lost=bool(alarm))
        found.unit = self._samplers.scale.label
        found.is_in_doubt = check.is_in_doubt
        found.baseline_score = check.baseline_score
        found.score = check.score
        found.gain = check.gain
        found.left = check.left
        if not check.is_lost:
            found.verdict = WatchVerdict.HOLDS
        elif is_just_merged or check.gain.high <= 0:
            found.verdict = WatchVerdict.NO_GAIN
        else:
            found.verdict = WatchVerdict.LOST
            last_good = next((each.commit for each in reversed(earlier) if each.holds), "")
            self._blame(check.line, last_good, alarm)

    def _blame(self, line: float, last_good: str, alarm: Watch | None) -> None:
        """The culprit of a standing `alarm` gives way only to one that is clearly to blame, so that it is told once."""
        found = self._found
        if alarm and alarm.culprit:
            found.culprit = alarm.culprit
            if alarm.commit == found.commit or line <= 0:
                return
        bisection = Bisection(self._open_pair, line, self._effort)
        culprit = find_culprit(self._repository, bisection, self._arrival.commit, found.commit, last_good)
        if culprit.is_alone or not found.culprit:
            found.culprit = culprit

    @contextmanager
    def _open_pair(self, commit: str, reference: str) -> Iterator[tuple[Sampler, Sampler]]:
        with self._samplers.batch(reference), self._samplers.alone():
            yield self._sampler(commit), self._sampler(reference)

    def _sampler(self, commit: str) -> Sampler:
        """The gate runs for what it builds. A test that is red on the target is not the watch's to judge."""
        sample = self._samplers.sampler(CommitToCheck(commit, self._logs / commit[:12], has_passed=True))

        def counted() -> float:
            self._found.runs += 1
            return sample()

        return counted
