"""What an attempt is to measure, and what it has: the card's objective, and the mission's guards."""

from control.captain.decision import PendingDecision
from runs.attempt.guards import Guard
from runs.card.records.measurement import CardMeasurement
from runs.card.records.packet import Packet, Report


def guards_in_force(decision: PendingDecision) -> list[Guard]:
    """Those that apply to the card, or to a plan, less those that a person has said to go on without."""
    guards = decision.snapshot.definition.guards_for(decision.card.spec if decision.card else None)
    return [guard for guard in guards if not decision.mission_state.has_waived(guard)]


def for_work(decision: PendingDecision, packet: Packet, *, is_whole: bool) -> Packet:
    """The packet, set to measure what it makes if that is the card's whole change. Every try is scored."""
    is_a_try = decision.spec.best_of > 1 and bool(packet.lane)
    packet.scores = is_whole or is_a_try
    packet.checks_guards = is_whole
    packet.gated |= packet.objective_is_due
    return packet


def for_landing(decision: PendingDecision, packet: Packet) -> Packet:
    """The packet, set to measure what would land, unless just that has been measured and has passed."""
    known = decision.progress.measurements.get(decision.progress.commit or "")
    has_passed = known is not None and _lets_it_land(known, packet)
    packet.measured = known
    packet.scores = packet.must_gain and not has_passed
    packet.checks_guards = not has_passed
    return packet


def _lets_it_land(known: CardMeasurement, packet: Packet) -> bool:
    """Whether the figures were taken on today's tip, and show all that landing asks for."""
    held = {reading.name for reading in known.guards if reading.holds}
    has_gained = known.objective is not None and known.objective.is_proven
    is_enough = all(guard.name in held for guard in packet.guards) and (has_gained or not packet.must_gain)
    return known.base == packet.base and is_enough


def say_gain(decision: PendingDecision, report: Report) -> None:
    """Give the objective's figures, if this attempt measured them."""
    if report.score is not None and report.measurement and (evidence := report.measurement.objective):
        decision.say(evidence.words)
        if evidence.implausible:
            decision.say("That is implausible, so a person should look.")
