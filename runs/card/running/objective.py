"""Measuring a commit by the card's objective, against the code that it started from."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache

from runs.attempt.evaluator import CommitToCheck, RejectedError, Scorer
from runs.attempt.sampling import hurry, sampler_of
from runs.card.records.measurement import EvidenceOfGain
from runs.card.running.samplers import CardSamplers
from runs.card.running.scored_before import KnownScores, ScoredBefore
from runs.card.settings.spec import CardObjective
from runs.scoring.estimates import Interval, clip, middle, student, trimmed_mean
from runs.scoring.noise import Noise, learn
from runs.scoring.proof import Decider, Finding, Pairs, Proof, Rules, decide, decide_patiently, lead, prove_gain
from runs.scoring.scores import Direction

_PAIRS_TO_RANK = 24


class StartUnscorableError(Exception):
    """The card must gain, and the code that it starts from has no score. That is no worker's fault."""

    def __init__(self, rejection: RejectedError) -> None:
        super().__init__(
            "the objective gives no score for the code that the card starts from, so no gain can be proven. "
            f"Correct the objective or setup, or take the objective off the card.\nThere, {rejection.reason}"
        )


def require_scorable_start(samplers: CardSamplers) -> None:
    """Within a batch, raise StartUnscorableError if the card could never show the gain that it needs."""
    packet = samplers.session.packet
    if packet.objective and packet.must_gain:
        try:
            samplers.require_value(samplers.start, packet.objective.scorer())
        except RejectedError as error:
            raise StartUnscorableError(error) from None


def measure(
    samplers: CardSamplers, objective: CardObjective, candidate: CommitToCheck, agent_seconds: float
) -> EvidenceOfGain:
    """Within a batch, after the gate. Raises RejectedError if the candidate has no score.

    A merge that conflicts can't be scored as git leaves it. Work on one must beat each side, and has its least gain.
    """
    evidence = _against_start(samplers, objective, candidate, agent_seconds)
    footing = samplers.session.footing(samplers.work)
    for side in footing.merged if footing.conflicts and samplers.session.packet.must_gain else ():
        if not evidence.is_proven:
            break
        with suppress(StartUnscorableError):  # the scorer may be the mission's own
            other = _against_start(replace(samplers, rival=side), objective, candidate, agent_seconds)
            evidence = min(evidence, other, key=lambda each: (each.is_proven, each.gain.value if each.gain else 0))
    return evidence


def _against_start(
    samplers: CardSamplers, objective: CardObjective, candidate: CommitToCheck, agent_seconds: float
) -> EvidenceOfGain:
    packet = samplers.session.packet
    scorer = objective.scorer()
    # A try goes first, so that a start which prints another kind of thing is the one to have no score.
    earlier = [] if packet.must_gain else [sampler_of(samplers.evaluator, candidate, scorer)()]
    before = ScoredBefore(samplers.session, samplers.start.commit, scorer)
    try:
        proof = _compare(samplers, objective, scorer, candidate, before, earlier, agent_seconds)
    except RejectedError as error:
        if error.commit == candidate.commit:
            raise
        before.forget()
        if packet.must_gain:
            raise StartUnscorableError(error) from None
        return _with_no_start(samplers, scorer, candidate, error.reason)
    return EvidenceOfGain(
        score=_level(proof.samples, proof.noise),
        unit=scorer.scale.unit,
        is_exact=not proof.rival_samples,
        samples=proof.samples,
        finding=proof.finding,
        start_score=proof.rival_score,
        gain=proof.gain,
        share=_share(proof, objective.direction),
        start_samples=proof.rival_samples,
        pairs=len(proof.rival_samples),
        implausible=proof.is_implausible(proof.rival_score, objective.direction),
    )


def long_enough_to_rank(hurried: Callable[[], bool]) -> Decider:
    """Decides as usual, but not at once: the few pairs that prove a clear gain say little of its size."""

    def decider(pairs: Pairs, noise: Noise, rules: Rules) -> Finding | None:
        if len(pairs) < min(_PAIRS_TO_RANK, rules.max_samples) and not hurried():
            return None
        return decide(pairs, noise, rules)

    return decider


def _compare(
    samplers: CardSamplers,
    objective: CardObjective,
    scorer: Scorer,
    candidate: CommitToCheck,
    before: ScoredBefore,
    earlier: list[float],
    agent_seconds: float,
) -> Proof:
    """`earlier` is the candidate's scores so far."""
    new = sampler_of(samplers.evaluator, candidate, scorer)
    old = sampler_of(samplers.evaluator, samplers.start, scorer)
    noise, is_stale = _noise_of_start(samplers, scorer, before)
    rules = objective.rules_against(noise.score, objective.direction, agent_seconds)

    def prove(noise: Noise) -> Proof:
        samplers.seeds.end_pair()
        decider = (
            decide_patiently if samplers.session.packet.must_gain else long_enough_to_rank(_hurry_from_first_call())
        )
        return prove_gain(
            new, old, noise, rules, samplers.alone, is_stale=is_stale, decider=decider, clock=time.monotonic
        )

    proof = prove(noise)
    scores = [*earlier, *proof.samples]
    if not proof.rival_samples and len(set(scores)) > 1:  # the start repeats itself, and the candidate doesn't
        return prove(noise.with_gaps(scores))
    return proof


def _hurry_from_first_call() -> Callable[[], bool]:
    """As `hurry`, but the wait for the machine's lock doesn't count."""
    started = cache(hurry)
    return lambda: started()()


def _noise_of_start(samplers: CardSamplers, scorer: Scorer, before: ScoredBefore) -> tuple[Noise, bool]:
    """The noise, and whether an earlier attempt learnt it. Only an exact score is carried from one to the next."""
    with samplers.alone():
        known = before.load()
        if known and known.repeats:
            scorer.scale.first = known.first_unit
            return Noise().with_best(known.repeats), True
        noise = learn(sampler_of(samplers.evaluator, samplers.start, scorer), hurry())
        before.save(KnownScores(repeats=list(noise.scores) if noise.is_exact else [], first_unit=scorer.scale.first))
    return noise, False


def _with_no_start(samplers: CardSamplers, scorer: Scorer, candidate: CommitToCheck, problem: str) -> EvidenceOfGain:
    """The try's own score, with enough runs to know how far it can be trusted."""
    with samplers.alone():
        noise = learn(sampler_of(samplers.evaluator, candidate, scorer), hurry())
    samples = list(noise.scores)
    return EvidenceOfGain(
        score=_level(samples, noise),
        unit=scorer.scale.unit,
        is_exact=noise.is_exact,
        samples=samples,
        start_problem=samplers.session.fit_to_store(problem),
    )


def _share(proof: Proof, direction: Direction) -> Interval | None:
    """Pair by pair, so that the start's noise doesn't drown the difference between two large gains."""
    if not proof.rival_samples or not all(proof.rival_samples):
        return None
    pairs = zip(proof.samples, proof.rival_samples, strict=True)
    return trimmed_mean([clip(lead(new, old, direction) / abs(old)) for new, old in pairs])


def _level(samples: list[float], noise: Noise) -> Interval:
    """The median, within the wider of the intervals that these runs and the known noise give."""
    if len(samples) < 2:
        return Interval.around(samples[0])
    own = trimmed_mean([clip(sample) for sample in samples])
    by_noise = student(0.025, len(samples) - 1) * noise.deviation / math.sqrt(len(samples))
    return Interval.around(middle(samples), max(own.high - own.value, by_noise))
