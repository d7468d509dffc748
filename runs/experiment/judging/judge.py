"""Deciding whether a candidate beats the best, and remembering the noise that was seen on the way."""

import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

from runs.attempt.evaluator import CommitToCheck, RejectedError
from runs.attempt.events import Step
from runs.attempt.guards import broken_words
from runs.errors import InterruptError, PawlError
from runs.experiment.judging.samplers import Samplers
from runs.experiment.judging.unit_file import remember_unit
from runs.experiment.judging.verdict import STOPPED, Verdict
from runs.experiment.records.formatting import proof_words
from runs.experiment.records.state import ChecksRun, Evidence, Outcome
from runs.experiment.records.stops import Reason, Stop
from runs.experiment.records.writer import RunWriter
from runs.experiment.settings.config import Config
from runs.experiment.settings.limits import holdout_spent
from runs.experiment.settings.preflight import RunContext
from runs.files import documents
from runs.scoring.comparison import is_no_worse
from runs.scoring.estimates import middle
from runs.scoring.noise import Noise
from runs.scoring.proof import Decider, Finding, Proof, Rules, decide_patiently, prove_gain, single_run
from runs.scoring.scores import format_score, worst_score
from runs.scoring.screening import screen

_STALE_AFTER = 30.0


class NoiseFile(documents.Document):
    """noise.json. Apart from the state, since autorize drops the fields that it doesn't know."""

    scorer: str
    commit: str
    gaps: list[float]
    scores: list[float]
    measured_at: float  # seconds since 1970


class Judge:
    """Measures a candidate against the best. runs/scoring/proof.py has the statistics."""

    def __init__(self, context: RunContext, writer: RunWriter, samplers: Samplers) -> None:
        self.samplers = samplers
        self._folder = context.folder
        self._config = context.config
        self._writer = writer
        self._objective = context.config.objective
        self._noise = Noise()
        self._measured_at = 0.0
        self._agents_times: deque[float] = deque(maxlen=20)

    def recall(self, tip: str) -> bool:
        """Load what is known of the scorer's noise. False if that is needed, and has to be learnt."""
        if not self._objective.is_proven:
            self._writer.state.noise = None
            return True
        with suppress(PawlError):  # torn by a power cut
            known = documents.load(self._folder.noise, NoiseFile)
            if known and known.scores and (known.scorer, known.commit) == (self._objective.fingerprint, tip):
                self._noise = Noise(tuple(known.gaps), tuple(known.scores))
                self._measured_at = known.measured_at
                return True
        return False

    def remember(self, tip: str, noise: Noise | None) -> None:
        """Save the noise that was seen on the best commit."""
        if noise and self._objective.is_proven:
            self._noise = noise
            self._measured_at = time.time()
            self._writer.state.noise = noise.deviation
            file = NoiseFile(
                scorer=self._objective.fingerprint,
                commit=tip,
                gaps=list(noise.gaps),
                scores=list(noise.scores),
                measured_at=self._measured_at,
            )
            documents.save(self._folder.noise, file, durable=False)

    def remember_unit(self) -> None:
        """Save the unit that scores are in. This comes before any score in it is saved."""
        remember_unit(self._folder, self._objective, self.samplers.scale.first)
        self._writer.state.unit = self.samplers.scale.label

    @property
    def noise(self) -> Noise:
        return self._noise

    @property
    def rules(self) -> Rules:
        """For a comparison with the best as it is now, with no more pairs than seem to fit in the time."""
        return self._unpaced_rules().at_pace(2 * self.samplers.seconds_a_run)

    def note_agents_time(self, seconds: float) -> None:
        """Take in how long an agent took, which the default of `measure_time` follows."""
        self._agents_times.append(seconds)

    def judge(self, commit: str, tip: str, logs: Path) -> Verdict:
        """Gate and score the candidate `commit`, and say whether it beats `tip`, or at least looks as if it does."""
        return self._judge(commit, tip, logs, screen, lambda rules: rules)

    def prove(self, commit: str, tip: str, logs: Path, adjust: Callable[[Rules], Rules]) -> Verdict:
        """As `judge`, for changes that were picked by earlier runs: these are proven, by adjusted rules, or not."""
        return self._judge(commit, tip, logs, decide_patiently, adjust)

    def hold_out(self, verdict: Verdict, commit: str, tip: str, logs: Path) -> Verdict:
        """Check a winner on the held-out cases. Its notes reach later prompts, so they say only pass or fail."""
        state = self._writer.state
        if not self._config.holdout.command:
            return verdict
        if holdout_spent(state, self._config):
            notes = f"{verdict.notes}, but the held-out check has no queries left"
            return replace(verdict, outcome=Outcome.DISCARDED, notes=notes)
        state.holdout_queries += 1
        self._writer.step(Step.DECIDE)  # counted before it is asked, so that a crash can't give one away
        new = self.samplers.held_out_sampler(CommitToCheck(commit, logs, has_passed=True), f"{logs.name}-candidate")
        old = self.samplers.held_out_sampler(_incumbent(tip, logs), f"{logs.name}-incumbent")
        try:
            with self.samplers.batch(), self.samplers.alone():
                passed = is_no_worse(new, old, self._objective.direction)
        except InterruptError:
            return STOPPED
        except RejectedError as error:
            if error.commit == tip:
                where = self.samplers.held_out_log(f"{logs.name}-incumbent")
                stop = Stop(Reason.ERROR, f"the holdout can't score the best so far: see {where}.stderr, then resume")
                return Verdict(Outcome.KILLED, "the held-out check couldn't be made", stop=stop)
            passed = False
        word = "passed" if passed else "failed"
        return replace(
            verdict,
            outcome=Outcome.MERGED if passed else Outcome.DISCARDED,
            notes=f"{verdict.notes}, {'and' if passed else 'but'} {word} the held-out check",
            evidence=(verdict.evidence or Evidence()).model_copy(update={"holdout": word}),
        )

    def _unpaced_rules(self) -> Rules:
        agents_time = fmean(self._agents_times) if self._agents_times else 0
        return self._objective.rules(self._writer.state.best_score or 0, agents_time)

    def _judge(self, commit: str, tip: str, logs: Path, decider: Decider, adjust: Callable[[Rules], Rules]) -> Verdict:
        candidate = CommitToCheck(commit, logs)
        incumbent = _incumbent(tip, logs)
        try:
            if self._writer.state.best_score is None:
                verdict = self._first_score(candidate)
                with self.samplers.batch():
                    return self._guarded(verdict, candidate)
            with self.samplers.batch(best=tip):
                if why := self.samplers.others.quick_loss(candidate, incumbent):
                    return Verdict(Outcome.DISCARDED, why, evidence=self._evidence(candidate, finding="quick"))
                verdict = self._against(candidate, incumbent, decider, adjust(self._unpaced_rules()))
                return self._guarded(verdict, candidate)
        except InterruptError:
            return STOPPED
        except RejectedError as error:
            return self._rejected(error, is_incumbent=error.commit != commit)

    def _first_score(self, candidate: CommitToCheck) -> Verdict:
        noise = self.samplers.calibrate(candidate)
        self.remember_unit()
        samples = list(noise.scores)
        evidence = self._evidence(candidate)
        return Verdict(Outcome.MERGED, "the first score", noise.score, samples=samples, evidence=evidence, noise=noise)

    def _against(self, candidate: CommitToCheck, incumbent: CommitToCheck, decider: Decider, rules: Rules) -> Verdict:
        samplers = self.samplers
        best = self._writer.state.best_score
        assert best is not None
        if self._objective.is_proven:
            result = prove_gain(
                samplers.sampler(candidate),
                samplers.sampler(incumbent),
                self._noise,
                rules,
                samplers.alone,
                is_stale=time.time() - self._measured_at > _STALE_AFTER,
                decider=decider,
                clock=time.monotonic,
            )
        else:
            result = single_run(samplers.sampler(candidate)(), best, rules)
        if result.rival_samples:
            self.remember(incumbent.commit, result.noise)
        wins = result.finding is Finding.GAIN
        rival = middle(result.rival_samples or [best])
        evidence = self._evidence(
            candidate,
            finding=result.finding,
            gain=result.gain,
            incumbent_samples=result.rival_samples,
            incumbent_score=rival,
            noise=_deviation(result) if self._objective.is_proven else None,
            implausible=result.is_implausible(rival, rules.direction),
        )
        return Verdict(
            Outcome.MERGED if wins else Outcome.DISCARDED,
            proof_words(result, best, rules, samplers.scale.label),
            result.score,
            samples=result.samples,
            evidence=evidence,
            noise=result.noise_if_kept,
        )

    def _guarded(self, verdict: Verdict, candidate: CommitToCheck) -> Verdict:
        """The verdict after the guards, which only a candidate that could be kept has to face."""
        evidence = verdict.evidence
        if not (self._config.guards and evidence and (verdict.wins or evidence.finding == Finding.PROMISING)):
            return verdict
        readings = self.samplers.others.read_guards(candidate, self._writer.state.baseline_at)
        evidence = evidence.model_copy(update={"guards": readings})
        if broken := broken_words(readings):
            evidence = evidence.model_copy(update={"finding": "guard", "implausible": False})
            notes = f"it scored {format_score(verdict.score, self.samplers.scale.label)}, but {broken}"
            return replace(verdict, outcome=Outcome.DISCARDED, notes=notes, evidence=evidence)
        return replace(verdict, evidence=evidence)

    def _evidence(self, candidate: CommitToCheck, **found: Any) -> Evidence:
        checks = checks_of(self._config)
        return Evidence(checks=checks, flaky=self.samplers.was_flaky(candidate.commit), **found)

    def _rejected(self, error: RejectedError, *, is_incumbent: bool) -> Verdict:
        mode = self._objective.fail_mode if error.by == "scorer" else "invalid"
        reason = f"the best so far can't be measured again: {error.reason}" if is_incumbent else error.reason
        if mode == "worst" and not is_incumbent:
            return Verdict(Outcome.DISCARDED, reason, worst_score(self._objective.direction))
        stop = Stop(Reason.SCORER_FAILED, f'fail_mode is "abort", and {reason}') if mode == "abort" else None
        return Verdict(Outcome.INVALID, reason, stop=stop, is_blameless=is_incumbent)


def checks_of(config: Config) -> ChecksRun:
    """The config's checks, as a record names them."""
    objective = config.objective
    return ChecksRun(
        scorer=objective.command,
        scorer_hash=objective.fingerprint,
        direction=objective.direction,
        accept=objective.accept,
        scored_by=objective.parse.words,
        gate=config.gate.command,
        sandboxed=config.agent.sandbox,
    )


def _deviation(result: Proof) -> float:
    """The noise around the score that is the best afterwards."""
    return (result.noise_if_kept if result.finding is Finding.GAIN else result.noise).deviation


def _incumbent(tip: str, logs: Path) -> CommitToCheck:
    return CommitToCheck(tip, logs / "incumbent", has_passed=True)
