"""An experiment's scorers, ready to be run on its commits. It writes none of the run's files."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from pathlib import Path

from runs.attempt.evaluator import CommitToCheck, Evaluator, RejectedError, Scorer, open_evaluator
from runs.attempt.own_code import OwnImports
from runs.attempt.sampling import hurry, sampler_of
from runs.attempt.scripts import Script
from runs.errors import PawlError
from runs.experiment.judging.other_scorers import OtherScorers
from runs.experiment.judging.unit_file import recall_unit
from runs.experiment.records.folder import Folder
from runs.experiment.settings.config import Config
from runs.files.atomic import make_folder
from runs.git.repository import Repository
from runs.process.shell import Shell
from runs.scoring import machine_lock
from runs.scoring.noise import Noise, Sampler, learn
from runs.scoring.scale import Scale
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
        self.others = OtherScorers(folder, config, evaluator, alone, warn)
        self._folder = folder
        self._config = config
        self._evaluator = evaluator
        self.batch = evaluator.batch
        self.gate = evaluator.gate
        self.landed = evaluator.landed
        self.alone = alone  # keeps the machine's other measurements waiting
        self.seconds_a_run = 0.0  # of the last
        self.scale = Scale(config.objective.unit, recall_unit(folder, config.objective))
        self._held_out_scale = Scale()  # its scores are never stored, so its unit needn't be

    def was_flaky(self, commit: str) -> bool:
        """Whether the commit's gate passed only on a rerun."""
        return commit in self._evaluator.flaky

    def sampler(self, entry: CommitToCheck) -> Sampler:
        objective = self._config.objective
        script = Script(objective.command, objective.timeout)
        return self._sampler(entry, Scorer(script, objective.parse, scale=self.scale))

    def held_out_log(self, name: str) -> Path:
        return self._folder.held_out_logs / name

    def held_out_sampler(self, entry: CommitToCheck, name: str) -> Sampler:
        holdout = self._config.holdout
        log = self.held_out_log(name)
        make_folder(log.parent)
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
