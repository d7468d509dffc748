"""Scores, gains and waits, put into words for people."""

import math

from runs.agents.failures import Failure
from runs.experiment.records.state import State
from runs.scoring.estimates import middle
from runs.scoring.interval_text import interval_words as interval_words
from runs.scoring.noise import Noise, is_near_zero
from runs.scoring.proof import Finding, Proof, Rules
from runs.scoring.scores import format_roughly, format_score, with_unit

LANE_WAITS = "Waiting for the other lanes"
LUCKY_SEED = (
    "A score that repeats may still be a lucky seed. If the code or the scorer draws random numbers, "
    "seed them with $PAWL_SEED, which is new for each pair of runs."
)


def gain_words(gain: float) -> str:
    return f"{percent_words(abs(gain))} {'better' if gain >= 0 else 'worse'}"


def percent_words(share: float) -> str:
    """With one decimal, or as many as it takes not to round to nothing or to everything."""
    nearest = min(abs(share), abs(1 - share)) * 100
    digits = min(1 - math.floor(math.log10(nearest)), 14) if 0 < nearest < 0.1 else 1
    return f"{share:.{digits}%}"


def score_words(noise: Noise) -> str:
    if noise.is_exact:
        return format_score(noise.score, noise.unit)
    spread = amount_words(noise.deviation, noise)
    score = with_unit(f"{noise.score:.6g}", noise.unit)
    return f"{score} (the median of {len(noise.scores)} runs, with a noise of {spread})"


def amount_words(amount: float, noise: Noise) -> str:
    has_share = noise.score and not is_near_zero(noise.scores)
    return format_roughly(amount, noise.unit) + (f", or {amount / abs(noise.score):.1%}" if has_share else "")


def proof_words(proof: Proof, best: float, rules: Rules, unit: str = "") -> str:
    """A noisy candidate is told against the incumbent's runs beside it, since the recorded best may have drifted."""
    if not proof.rival_samples:
        new = format_score(proof.score, unit)
        old = format_score(best, unit)
        runs = ""
    else:
        new = with_unit(f"{proof.score:.6g}", unit)
        old = with_unit(f"{middle(proof.rival_samples):.6g}", unit)
        runs = f" (a gain of {interval_words(proof.gain, unit)}, from {len(proof.samples)} pairs of runs)"
    min_gain = with_unit(f"{rules.min_gain:.6g}", unit)
    return {
        Finding.GAIN: f"improved from {old} to {new}",
        Finding.NO_GAIN: f"no gain: {new} against the best's {old}"
        if runs
        else f"{new} is no better than the best, {old}",
        Finding.TOO_SMALL: f"{new} beats the best, {old}, by less than min_gain, {min_gain}",
        Finding.INCONCLUSIVE: f"inconclusive: {new} against the best's {old} could be noise",
        Finding.PROMISING: f"promising: {new} against the best's {old}, so it is held to be proven later",
    }[proof.finding] + runs


def waiting_words(state: State) -> str:
    if not state.waiting_until:
        return ""
    what = "quota" if state.waiting_for is Failure.RATE_LIMITED else "the provider"
    return f"waiting for {what} until {state.waiting_until.astimezone():%Y-%m-%d %H:%M:%S %Z}"
