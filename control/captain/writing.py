"""A decision to rows. The caller holds the lock on the mission's row."""

from datetime import datetime

from django.db.models import Max, QuerySet

from control import models
from control.captain import export
from control.captain.decision import PendingDecision
from control.fleet import branches
from control.models import Attempt, FanIn, Mission, Question, Route, TaskCard
from control.models.cards import SETTLED, CardState
from control.models.missions import ENDED
from runs.card.records.packet import End, Halt, Packet, Report


def write(mission: Mission, decision: PendingDecision) -> models.Decision:
    now, card = decision.snapshot.now, decision.card
    was, mission.tip = mission.tip, decision.snapshot.tip
    if mission.tip not in (was, decision.landed):
        decision.course.former_tips.append(was)
    if decision.landed or mission.tip != was:  # what a person has committed to the branch must reach the workers too
        branches.move(mission, decision.landed or mission.tip)
        mission.tip = decision.landed or mission.tip
    row = models.Decision.objects.create(
        mission=mission,
        number=_next_number(mission.decisions.all()),
        card_id=card.id if card else None,
        fan_in=_fan_in(mission, decision),
        made_at=now,
        stop_reason=export.stop_reason(decision),
        source=export.source(decision),
        summary=decision.summary,
    )
    Attempt.objects.filter(pk__in=[one.id for one in decision.consumed]).update(is_open=False, consumed_by=row)
    Attempt.objects.filter(pk__in=[one.id for one in decision.halted]).update(halt=Halt.BUDGET)
    fence(Attempt.objects.filter(pk__in=[one.id for one in decision.fenced]), "its card has gone on without it", now)
    for packet in decision.orders:
        _dispatch(mission, decision, packet, row)
    _cards(mission, decision)
    _questions(mission, decision)
    mission.course = decision.course.model_dump_json(exclude_defaults=True)
    if decision.status:
        mission.status, mission.status_message = decision.status, decision.summary
    if decision.status in ENDED:
        _end(mission, now, is_cut_short=decision.action != "resolve")
    return row


def fence(attempts: QuerySet[Attempt], why: str, now: datetime) -> None:
    """End them here and now. Their workers then end the runners, whose results change nothing."""
    attempts.filter(is_open=True, ended_at=None).exclude(role="").update(usage_is_partial=True)
    attempts.filter(is_open=True, ended_at=None).update(**Attempt.ending(Report(end=End.STOPPED, notes=why), now))
    attempts.filter(is_open=True).update(is_open=False)


def _end(mission: Mission, now: datetime, *, is_cut_short: bool) -> None:
    mission.ended_at = now
    mission.questions.update(is_open=False)
    if is_cut_short:
        mission.epoch += 1
        fence(mission.attempts.all(), "the mission was cancelled", now)
        mission.cards.exclude(state__in=SETTLED).update(state=CardState.CANCELLED)


def _next_number(rows: QuerySet[Attempt] | QuerySet[FanIn] | QuerySet[models.Decision]) -> int:
    return int(rows.aggregate(last=Max("number", default=0))["last"]) + 1


def _fan_in(mission: Mission, decision: PendingDecision) -> FanIn | None:
    collapse = decision.collapse
    if not (collapse and decision.card):
        return None
    shown = {"state", "attempt", "end", "summary", "score", "commit", "finding"}
    row = FanIn.objects.create(
        mission=mission,
        card_id=decision.card.id,
        number=_next_number(mission.fan_ins.all()),
        **{state: collapse.count(state) for state in ("completed", "failed", "cancelled")},
        lanes=[{"lane": strand.id, **strand.model_dump(mode="json", include=shown)} for strand in collapse.strands],
        summary=collapse.summary,
        collapsed_at=decision.snapshot.now,
    )
    ended = [strand.attempt for strand in collapse.strands if strand.attempt]
    Attempt.objects.filter(pk__in=ended, fan_in=None).update(fan_in=row)
    return row


def _dispatch(mission: Mission, decision: PendingDecision, packet: Packet, row: models.Decision) -> None:
    number = _next_number(mission.attempts.all())
    packet.remote = mission.remote
    packet.pin = f"refs/pawl/missions/{mission.pk}/attempt-{number}-generation-{packet.generation}"
    Attempt.objects.create(
        mission=mission,
        card_id=decision.card.id if decision.card else None,
        number=number,
        **packet.model_dump(include={"kind", "lane", "role", "generation", "epoch"}),
        phase=packet.phase_name,
        tier=(packet.role and mission.definition.roles[packet.role].tier) or "",
        labels=decision.spec.labels if decision.card else [],
        packet=packet.model_dump_json(),
        started_at=row.made_at,
        is_open=True,
        dispatched_by=row,
    )


def _cards(mission: Mission, decision: PendingDecision) -> None:
    if card := decision.card:
        TaskCard.objects.filter(pk=card.id).update(
            progress="" if decision.took_up else decision.progress.model_dump_json(exclude_defaults=True),
            state=decision.fate or card.state,
            taken_up=True,
            **{"commit": decision.landed} if decision.landed else {},
        )
    if not decision.proposals:
        return
    last = mission.cards.aggregate(last=Max("position", default=0))["last"]
    TaskCard.objects.bulk_create(
        TaskCard(
            mission=mission,
            **TaskCard.columns(proposal.spec),
            position=last + number,
            state=CardState.WAITING if proposal.is_approved else CardState.PROPOSED,
            origin=proposal.origin,
            proposed_by_id=proposal.by,
            depth=proposal.depth,
            assessed=proposal.assessed,
            taken_up=not proposal.depth,
            decided_by="the guardrails" if proposal.is_approved else "",
            decided_at=decision.snapshot.now if proposal.is_approved else None,
        )
        for number, proposal in enumerate(decision.proposals, 1)
    )


def _questions(mission: Mission, decision: PendingDecision) -> None:
    if answered := decision.answered:
        Question.objects.filter(pk=answered.id).update(is_open=False)
        if answered.subject.startswith("route:") and answered.choice == "retry":
            Route.objects.filter(name=answered.subject.removeprefix("route:")).update(enabled=True, reason="")
    if decision.card and decision.fate:
        Question.objects.filter(card=decision.card.id).update(is_open=False)
    for ask in decision.asks:
        Question.objects.create(
            mission=mission,
            card_id=decision.card.id if ask.card and decision.card else None,
            attempt_id=ask.attempt,
            kind=ask.topic,
            subject=ask.subject,
            text=ask.text,
            choices=ask.choices,
        )
