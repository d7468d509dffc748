"""An experiment's scorers, ready to be run on its commits. It writes none of the run's files."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from pathlib import Path

from runs.attempt.evaluator import CommitToCheck, Evaluator, RejectedError, Scorer, open_evaluator
from runs.attempt.guards import Guard, broken_words, check_guards
from runs.attempt.own_code import OwnImports
from runs.attempt.sampling import hurry, sampler_of
from runs.attempt.workspace import Script
from runs.errors import PawlError
from runs.experiment.judging.unit_file import recall_unit
from runs.experiment.records.folder import Folder
from runs.experiment.settings.config import Config
from runs.git.repository import Repository
from runs.process.shell import Shell
from runs.scoring import machine_lock
from runs.scoring.comparison import clear_loss
from runs.scoring.estimates import middle
from runs.scoring.guarding import GuardReading
from runs.scoring.noise import Noise, Sampler, learn
from runs.scoring.scale import Scale
from runs.scoring.scores import format_score
from runs.scoring.seeds import PairedSeeds


class Samplers:
    """Makes samplers: functions that run a scorer once on a commit. They are called within a `batch`."""

    def __init__(
        self,
        folder: Folder,
        config: Config,
        evaluator: Evaluator,
        alone: Callable[[], AbstractContextManager[None]],
        warn: Callable[[str], None] = lambda message: None,
    ) -> None:
        self._warn = warn
        self._script = Script(config.objective.command, config.objective.timeout)
        self._folder = folder
        self._config = config
        self._evaluator = evaluator
        self.batch = evaluator.batch
        self.landed = evaluator.landed
        self.alone = alone  # keeps the machine's other measurements waiting
        self.seconds_a_run = 0.0  # of the last
        self.scale = Scale(config.objective.unit, recall_unit(folder, config.objective))
        self._held_out_scale = Scale()  # its scores are never stored, so its unit needn't be

    def was_flaky(self, commit: str) -> bool:
        """Whether the commit's gate passed only on a rerun."""
        return commit in self._evaluator.flaky

    def sampler(self, entry: CommitToCheck) -> Sampler:
        return self._sampler(entry, Scorer(self._script, self._config.objective.parse, scale=self.scale))

    def held_out_log(self, name: str) -> Path:
        return self._folder.held_out_logs / name

    def held_out_sampler(self, entry: CommitToCheck, name: str) -> Sampler:
        holdout = self._config.holdout
        log = self.held_out_log(name)
        log.parent.mkdir(parents=True, exist_ok=True)
        script = Script(holdout.command, holdout.timeout)
        return self._sampler(entry, Scorer(script, holdout.parse, log, self._held_out_scale))

    def calibrate(self, entry: CommitToCheck) -> Noise:
        """The commit's scores: one under `accept = "better"`, else enough to know the noise."""
        first = self.scale.first
        try:
            return replace(self._calibrate(entry), unit=self.scale.label)
        except RejectedError:
            self.scale.first = first  # a commit that has no score doesn't settle the unit
            raise

    def quick_loss(self, candidate: CommitToCheck, incumbent: CommitToCheck) -> str | None:
        """By how much the quick scorer finds the candidate worse, if it clearly does. Where it fails, it has no say."""
        scorer = self._quick_scorer()
        if scorer is None:
            return None
        new, old = (sampler_of(self._evaluator, entry, scorer) for entry in (candidate, incumbent))
        try:
            with self.alone():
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
        with self.alone():
            return check_guards(self._evaluator, self._config.guards, self._script, candidate, baseline)

    def try_other_scorers(self, tip: str, base_commit: str, logs: Path) -> None:
        """Run the quick scorer and the guards, to find out before any agent is paid if one gives no value."""
        start = CommitToCheck(tip, logs, has_passed=True)
        baseline = CommitToCheck(base_commit, logs, has_passed=True)
        trials = {f"the guard {guard.name}": (baseline, scorer) for guard, scorer in self._guard_scorers()}
        if quick := self._quick_scorer():
            trials["objective.quick"] = (start, quick)
        with self.batch(best=tip):
            for name, (entry, scorer) in trials.items():
                try:
                    sampler_of(self._evaluator, entry, scorer)()
                except RejectedError as error:
                    raise PawlError(
                        f"{self._folder.config}: {name} gives no value for the untouched code: {error.reason}\n"
                        "Correct its command or its parse."
                    ) from None
            if tip != base_commit and (broken := broken_words(self.read_guards(start, base_commit))):
                self._warn(f"On the branch as it is, {broken}. Only a change that mends that can be kept.")

    def try_holdout(self, commit: str) -> None:
        """Run the holdout once, to find out before any agent is paid if it gives no score."""
        if not self._config.holdout.command:
            return
        try:
            with self.batch():
                self.held_out_sampler(CommitToCheck(commit, self._folder.held_out_logs, has_passed=True), "trial")()
        except RejectedError as error:
            # Not its words: they would end up in the state, where an agent with no sandbox may look.
            raise PawlError(
                f"{self._folder.config}: holdout.command gives no score for the code to beat: see "
                f"{self.held_out_log('trial')}.stdout and .stderr. It runs in a clean checkout of committed files, "
                f"and finds your untracked ones under $PAWL_REPOSITORY. Correct the {error.by}."
            ) from None

    def _guard_scorers(self) -> list[tuple[Guard, Scorer]]:
        return [(guard, guard.scorer(number, self._script)) for number, guard in enumerate(self._config.guards, 1)]

    def _quick_scorer(self) -> Scorer | None:
        quick = self._config.objective.quick
        if quick is None:
            return None
        return Scorer(Script(quick.command, quick.timeout or self._script.timeout), quick.parse, log="quick")

    def _calibrate(self, entry: CommitToCheck) -> Noise:
        with self.batch():
            if not self._config.objective.is_proven:
                return Noise().with_best([self.sampler(entry)()])
            with self.alone():
                return learn(self.sampler(entry), hurry())

    def _sampler(self, entry: CommitToCheck, scorer: Scorer) -> Sampler:
        sample = sampler_of(self._evaluator, entry, scorer)

        def timed() -> float:
            started = time.monotonic()
            score = sample()
            self.seconds_a_run = time.monotonic() - started
            return score

        return timed


@contextmanager
def open_samplers(
    folder: Folder,
    repository: Repository,
    config: Config,
    shell: Shell,
    warn: Callable[[str], None],
    imports: OwnImports | None = None,
) -> Iterator[Samplers]:
    """The experiment's samplers, with checkouts that they hold for the length of the block."""
    checkouts = config.workspace_config(folder, imports)
    seeds = PairedSeeds(folder.seeds if folder.state.exists() else None)  # `pawl check` leaves a new folder as it is
    with open_evaluator(repository, shell, checkouts, config.gate.script, warn, seeds) as evaluator:
        yield Samplers(folder, config, evaluator, lambda: machine_lock.alone(shell.must_stop, warn), warn)
