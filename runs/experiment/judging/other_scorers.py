"""The quick scorer and the guards, which can refuse a candidate and never keep one."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from runs.attempt.evaluator import CommitToCheck, Evaluator, RejectedError, Scorer
from runs.attempt.guards import Guard, broken_words, check_guards
from runs.attempt.sampling import sampler_of
from runs.attempt.scripts import Script
from runs.errors import PawlError
from runs.experiment.records.folder import Folder
from runs.experiment.settings.config import Config
from runs.scoring.comparison import clear_loss
from runs.scoring.estimates import middle
from runs.scoring.guarding import GuardReading
from runs.scoring.scores import format_score


class OtherScorers:
    """They run in the same checkouts as the objective's scorer."""

    def __init__(
        self,
        folder: Folder,
        config: Config,
        evaluator: Evaluator,
        alone: Callable[[], AbstractContextManager[None]],
        warn: Callable[[str], None],
    ) -> None:
        self._folder = folder
        self._config = config
        self._evaluator = evaluator
        self._alone = alone
        self._warn = warn
        self._script = Script(config.objective.command, config.objective.timeout)

    def quick_loss(self, candidate: CommitToCheck, incumbent: CommitToCheck) -> str | None:
        """By how much the quick scorer finds the candidate worse, if it clearly does. Where it fails, it has no say."""
        scorer = self._quick_scorer()
        if scorer is None:
            return None
        new, old = (sampler_of(self._evaluator, entry, scorer) for entry in (candidate, incumbent))
        try:
            with self._alone():
                pairs = clear_loss(new, old, self._config.objective.direction)
        except RejectedError as error:
            if error.by != "scorer":
                raise
            self._warn(f"objective.quick is passed over: {error.reason}")
            return None
        if pairs is None:
            return None
        new_score, old_score = (format_score(middle(side), scorer.scale.label) for side in (pairs.new, pairs.old))
        return f"dropped by the quick scorer: {new_score} against the best's {old_score}"

    def read_guards(self, candidate: CommitToCheck, base_commit: str) -> list[GuardReading]:
        """Measure the guards on a commit and on the baseline. Raises RejectedError if the baseline gives no value."""
        baseline = CommitToCheck(base_commit, candidate.logs / "baseline", has_passed=True)
        with self._alone():
            return check_guards(self._evaluator, self._config.guards, self._script, candidate, baseline)

    def try_once(self, tip: str, base_commit: str, logs: Path) -> None:
        """Run the quick scorer and the guards, to find out before any agent is paid if one gives no value."""
        start = CommitToCheck(tip, logs, has_passed=True)
        baseline = CommitToCheck(base_commit, logs, has_passed=True)
        trials = {f"the guard {guard.name}": (baseline, scorer) for guard, scorer in self._guard_scorers()}
        if quick := self._quick_scorer():
            trials["objective.quick"] = (start, quick)
        with self._evaluator.batch(best=tip):
            for name, (entry, scorer) in trials.items():
                try:
                    sampler_of(self._evaluator, entry, scorer)()
                except RejectedError as error:
                    raise PawlError(
                        f"{self._folder.config}: {name} gives no value for the untouched code: {error.reason}\n"
                        f"It runs in a clean checkout of {entry.commit[:10]}, so it can use only the files of that "
                        "commit. Correct its command or its parse."
                    ) from None
            if tip != base_commit and (broken := broken_words(self.read_guards(start, base_commit))):
                self._warn(f"On the branch as it is, {broken}. Only a change that mends that can be kept.")

    def _guard_scorers(self) -> list[tuple[Guard, Scorer]]:
        return [(guard, guard.scorer(number, self._script)) for number, guard in enumerate(self._config.guards, 1)]

    def _quick_scorer(self) -> Scorer | None:
        quick = self._config.objective.quick
        if quick is None:
            return None
        return Scorer(Script(quick.command, quick.timeout or self._script.timeout), quick.parse, log="quick")
