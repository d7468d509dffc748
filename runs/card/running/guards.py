"""Holding a card's work to the mission's guards, which are measured against the commit that the mission began on."""

from collections.abc import Iterator, Sequence

from runs.attempt.evaluator import CommitToCheck, RejectedError, Scorer
from runs.attempt.guards import Guard, check_guards
from runs.attempt.scripts import Script
from runs.card.running.samplers import CardSamplers
from runs.card.running.scored_before import ScoredBefore
from runs.errors import PawlError
from runs.scoring.guarding import GuardReading

_NO_DEFAULT = Script("", 0)  # a packet's guards come with their command and timeout


class BlindGuardError(Exception):
    """Guards give no value on the baseline. That is no worker's fault."""

    def __init__(self, reasons: dict[str, str]) -> None:
        """`reasons` is by the guard's name."""
        names = ", ".join(reasons)
        which = f"the guard {names} gives" if len(reasons) == 1 else f"the guards {names} give"
        advice = (
            f"{which} no value on the commit that the mission began on, so no work can be held against it. "
            "Correct setup or [[guards]]. A mission that has begun can also proceed without what gives no value."
        )
        super().__init__("\n".join([advice, *(f"{name}: {reason}" for name, reason in reasons.items())]))
        self.names = list(reasons)


def require_baseline_values(samplers: CardSamplers) -> None:
    """Within a batch, raise BlindGuardError unless every guard gives a value on the baseline."""
    reasons = {}
    for guard, scorer in scorers_of(samplers.session.packet.guards):
        try:
            samplers.require_value(samplers.baseline, scorer)
        except RejectedError as error:
            reasons[guard.name] = error.reason
    if reasons:
        raise BlindGuardError(reasons)


def read(samplers: CardSamplers, entry: CommitToCheck) -> list[GuardReading]:
    """Measure the commit and the baseline by each guard, within a batch."""
    packet = samplers.session.packet
    samplers.seeds.end_pair()
    try:
        with samplers.alone():
            readings = check_guards(samplers.evaluator, packet.guards, _NO_DEFAULT, entry, samplers.baseline)
    except RejectedError as error:
        for _, scorer in scorers_of(packet.guards):
            ScoredBefore(samplers.session, samplers.baseline.commit, scorer).forget()
        require_baseline_values(samplers)
        raise PawlError(f"For a while, {error.reason}") from None  # the machine's doing, then
    for reading in readings:
        reading.problem = samplers.session.fit_to_store(reading.problem)
    return readings


def broken_already(samplers: CardSamplers, readings: Sequence[GuardReading]) -> list[GuardReading]:
    """The tip's own readings of the guards that the work breaks, if the tip breaks every one of those too."""
    broken = {reading.name for reading in readings if not reading.holds}
    if not broken or samplers.start.commit == samplers.baseline.commit:
        return []
    of_tip = [reading for reading in read(samplers, samplers.start) if reading.name in broken]
    return [] if any(reading.holds for reading in of_tip) else of_tip


def scorers_of(guards: Sequence[Guard]) -> Iterator[tuple[Guard, Scorer]]:
    for number, guard in enumerate(guards, 1):
        yield guard, guard.scorer(number, _NO_DEFAULT)
