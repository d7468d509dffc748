"""Turning a decision into rows, and into the notices that it calls for. The caller has locked the mission's row."""

from datetime import datetime

from django.db.models import Max, QuerySet

from control import models
from control.captain import export
from control.captain.decision import Action, PendingDecision, Proposal
from control.captain.snapshot import OpenAttempt
from control.models import Attempt, FanIn, Mission, Question, Route, TaskCard
from control.models.attempt_queries import AttemptQuerySet
from control.models.cards import ABANDONED, SETTLED, CardState, Origin
from control.models.missions import ENDED
from control.notifications import missions as notices
from runs.card.records.packet import End, Halt, Packet, Report


def write(mission: Mission, decision: PendingDecision) -> models.Decision:
    """Carry out the decision. The mission's own row is changed in place, and left for the caller to save."""
    now = decision.snapshot.now
    row = models.Decision.objects.create(
        mission=mission,
        number=_next_number(mission.decisions.all()),
        card_id=decision.card.id if decision.card else None,
        fan_in=_write_fan_in(mission, decision),
        made_at=now,
        stop_reason=export.stop_reason(decision),
        source=export.source(decision),
        summary=decision.summary,
    )
    _rows_of(decision.consumed).update(is_open=False, consumed_by=row)
    _rows_of(decision.halted).update(halt=Halt.BUDGET)
    if decision.halted:  # those that are still queued would wait for a share for ever
        why = "the deadline passed" if decision.snapshot.is_past_deadline else "the budget was spent"
        never_began = Report(end=End.STOPPED, notes=f"{why} before it began")
        _rows_of(decision.halted).filter(dealt_at=None).update(**Attempt.ending(never_began, now))
    fence(_rows_of(decision.fenced), "its card has gone on without it", now)
    for packet in decision.orders:
        _queue_attempt(mission, decision, packet, row)
    for each in (decision, *decision.also_offered):
        _write_card(each)
    _write_proposals(mission, decision)
    _close_questions(decision)
    _open_questions(mission, decision)
    mission.store_state(decision.mission_state)
    _write_status(mission, decision)
    return row


def fence(attempts: AttemptQuerySet, why: str, now: datetime) -> None:
    """End the attempts here and now. Their workers then end the runners, whose results change nothing."""
    attempts.filter(is_open=True, ended_at=None).exclude(role="").update(usage_is_partial=True)
    attempts.in_flight().charge_stand_ins()
    attempts.filter(is_open=True, ended_at=None).update(**Attempt.ending(Report(end=End.STOPPED, notes=why), now))
    attempts.filter(is_open=True).update(is_open=False)


def _rows_of(attempts: list[OpenAttempt]) -> AttemptQuerySet:
    return Attempt.objects.filter(pk__in=[attempt.id for attempt in attempts])


def _write_status(mission: Mission, decision: PendingDecision) -> None:
    if decision.status is None:
        return
    mission.set_status(decision.status, decision.summary, pause_cause=decision.pause_cause or "")
    if decision.status in ENDED:
        _end(mission, decision)
    notices.announce_status(mission)


def _end(mission: Mission, decision: PendingDecision) -> None:
    now = decision.snapshot.now
    mission.ended_at = now
    mission.questions.update(is_open=False)
    if decision.action != Action.RESOLVE:
        mission.was_cancelled = True
        mission.epoch += 1
        fence(mission.attempts.all(), "the mission was cancelled", now)
        mission.cards.exclude(state__in=SETTLED).update(
            state=CardState.CANCELLED, decided_by=decision.by, decided_at=now
        )


def _next_number(rows: QuerySet[Attempt] | QuerySet[FanIn] | QuerySet[models.Decision]) -> int:
    return int(rows.aggregate(last=Max("number", default=0))["last"]) + 1


def _write_fan_in(mission: Mission, decision: PendingDecision) -> FanIn | None:
    collapse = decision.collapse
    if not (collapse and decision.card):
        return None
    shown = {"state", "attempt", "end", "summary", "score", "unit", "commit", "finding"}
    row = FanIn.objects.create(
        mission=mission,
        card_id=decision.card.id,
        number=_next_number(mission.fan_ins.all()),
        **collapse.counts,
        lanes=[{"lane": lane.id, **lane.model_dump(mode="json", include=shown)} for lane in collapse.lanes],
        summary=collapse.summary,
        collapsed_at=decision.snapshot.now,
    )
    ended = [lane.attempt for lane in collapse.lanes if lane.attempt]
    Attempt.objects.filter(pk__in=ended, fan_in=None).update(fan_in=row)
    return row


def _queue_attempt(mission: Mission, decision: PendingDecision, packet: Packet, row: models.Decision) -> None:
    number = _next_number(mission.attempts.all())
    packet.remote = mission.remote
    packet.pin = f"refs/pawl/missions/{mission.pk}/attempt-{number}-generation-{packet.generation}"
    packet.answers = f"refs/pawl/missions/{mission.pk}/answers-{packet.resumes or number}"
    Attempt.objects.create(
        mission=mission,
        card_id=decision.card.id if decision.card else None,
        number=number,
        **packet.model_dump(include={"kind", "lane", "role", "generation", "epoch"}),
        phase=packet.phase_name,
        tier=packet.tier,
        labels=decision.spec.labels if decision.card else [],
        packet=packet.model_dump_json(),
        started_at=row.made_at,
        is_open=True,
        dispatched_by=row,
    )


def _write_card(decision: PendingDecision) -> None:
    card = decision.card
    if card is None:
        return
    columns: dict[str, object] = {**TaskCard.progress_columns(None if decision.took_up else decision.progress)}
    if decision.by and decision.final_state in ABANDONED:
        columns |= {"decided_by": decision.by, "decided_at": decision.snapshot.now}
    if decision.landed:
        columns |= {"commit": decision.landed, "landed_at": decision.snapshot.now}
    if decision.remainder:
        columns["remainder"] = decision.remainder
    TaskCard.objects.filter(pk=card.id).update(state=decision.final_state or card.state, taken_up=True, **columns)


def _write_proposals(mission: Mission, decision: PendingDecision) -> None:
    if not decision.proposals:
        return
    last = mission.last_position()
    cards = TaskCard.objects.bulk_create(
        _proposed_card(mission, proposal, position, decision.snapshot.now)
        for position, proposal in enumerate(decision.proposals, last + 1)
    )
    if cards[0].origin == Origin.PLAN:
        notices.announce_plan(mission)
    else:
        notices.announce_follow_ups(mission, cards)


def _proposed_card(mission: Mission, proposal: Proposal, position: int, now: datetime) -> TaskCard:
    card = TaskCard(
        mission=mission,
        **TaskCard.columns(proposal.spec),
        position=position,
        state=CardState.PROPOSED,
        origin=proposal.origin,
        proposed_by_id=proposal.by,
        depth=proposal.depth,
        assessed=proposal.assessed,
        taken_up=not proposal.depth,
    )
    if proposal.is_approved:
        card.state = CardState.WAITING
        card.decided_by = "the guardrails"
        card.decided_at = now
    return card


def _close_questions(decision: PendingDecision) -> None:
    """Close the question that was answered, and any about a card that is now settled."""
    if answered := decision.answered:
        Question.objects.filter(pk=answered.id).update(is_open=False)
        if answered.about.route and answered.choice == "retry":
            Route.objects.filter(name=answered.about.route).update(**Route.switched_columns(on=True))
    if decision.card and decision.final_state:
        Question.objects.filter(card=decision.card.id).update(is_open=False)


def _open_questions(mission: Mission, decision: PendingDecision) -> None:
    for question in decision.questions:
        row = Question.objects.create(
            mission=mission,
            card_id=decision.card.id if question.card and decision.card else None,
            attempt_id=question.attempt,
            kind=question.kind,
            **question.about.columns(),
            text=question.text,
            choices=question.choices,
        )
        notices.announce_question(mission, row)
