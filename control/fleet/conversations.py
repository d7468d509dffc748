"""Finding the conversation that a worker's rework resumes."""

from collections.abc import Iterable

from control.models import Attempt, Route
from runs.card.records.earlier_turn import EarlierTurn
from runs.card.records.packet import End, Kind, Packet
from runs.card.running.resumed_prompt import told_by

# The worker has asked for a new start, or its conversation may be what went wrong.
_ENDS_A_CONVERSATION = (End.PARTIAL, End.CRASHED)


def earlier_turn(attempt: Attempt, packet: Packet) -> EarlierTurn | None:
    """The turn that a queued attempt goes on from. Only a worker that was sent back, or answered, has one."""
    if not (packet.kind is Kind.WORK and packet.role and (packet.reason or packet.must_answer)):
        return None
    same_work = Attempt.objects.filter(card=attempt.card_id, kind=Kind.WORK, lane=attempt.lane, phase=attempt.phase)
    return latest_turn(attempt, packet, same_work.filter(number__lt=attempt.number).order_by("-number"))


def own_route_first(routes: list[Route], packet: Packet) -> list[Route]:
    """The routes, beginning with the one that the packet's conversation was on."""
    own = packet.earlier_turn.route if packet.earlier_turn else ""
    return sorted(routes, key=lambda route: route.name != own)


def latest_turn(attempt: Attempt, packet: Packet, latest_first: Iterable[Attempt]) -> EarlierTurn | None:
    """Of the lane's attempts at this phase, the last in which a model replied, if it was this step's same worker."""
    for earlier in latest_first:
        report = earlier.reported
        given = Packet.model_validate_json(earlier.packet)
        if report is None or given.card_step != packet.card_step:
            continue
        if (earlier.role, earlier.tier) != (attempt.role, attempt.tier) or report.end in _ENDS_A_CONVERSATION:
            return None
        if report.conversation:
            return EarlierTurn(
                number=earlier.number,
                conversation=report.conversation,
                route=earlier.route,
                worker=earlier.worker,
                base=given.base,
                commit=report.commit,
                summary=report.summary,
                told=told_by(given),
            )
    return None
