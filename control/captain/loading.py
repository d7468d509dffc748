"""Reading a mission's rows into a snapshot."""

import json
from dataclasses import replace
from datetime import datetime

from control.captain.snapshot import Card, MissionSnapshot, OpenAttempt, OpenQuestion
from control.fleet import branches
from control.models import Attempt, Mission, Question, Route
from control.models.questions import QuestionKind
from runs.agents.budget import Caps
from runs.card.records.packet import Kind

_CARD_COLUMNS = ("id", "key", "title", "state", "needs", "written", "progress", "depth", "taken_up")


def load(mission: Mission, now: datetime) -> MissionSnapshot:
    """Read all that the next decision may depend on."""
    definition = mission.definition
    cards = [Card(*row) for row in mission.cards.values_list(*_CARD_COLUMNS)]
    keys: dict[int | None, str] = {card.id: card.key for card in cards}
    attempts = [_open_attempt(row, keys) for row in mission.attempts.filter(is_open=True).order_by("number")]
    has_merged = any(attempt.report and attempt.kind is Kind.LAND for attempt in attempts)
    tiers = Route.objects.filter(enabled=True).values_list("tier", flat=True) if definition.draws_routes else ()
    snapshot = MissionSnapshot(
        now=now,
        mission=mission.pk,
        branch=mission.branch,
        epoch=mission.epoch,
        status=mission.status,
        definition=definition,
        mission_state=mission.load_state(),
        tip=branches.tip(mission) if has_merged and mission.is_live else mission.tip,
        cards={card.key: card for card in cards},
        attempts=attempts,
        questions=[_open_question(row, keys) for row in mission.questions.filter(is_open=True)],
        tiers=frozenset(tiers),
    )
    has_a_budget = definition.limits.whole & definition.limits.each != Caps()
    return _with_spending(snapshot, mission) if has_a_budget else snapshot


def _with_spending(snapshot: MissionSnapshot, mission: Mission) -> MissionSnapshot:
    attempts = mission.attempts.all()
    return replace(
        snapshot,
        charged=attempts.spend().charged,
        max_charge=attempts.max_charge(),
    )


def _open_question(question: Question, keys: dict[int | None, str]) -> OpenQuestion:
    return OpenQuestion(
        kind=QuestionKind(question.kind),
        text=question.text,
        choices=question.choices,
        card=keys.get(question.card_id),
        about=question.about,
        attempt=question.attempt_id,
        id=question.pk,
        choice=question.choice,
        answer=question.answer,
        by=question.answered_by,
    )


def _open_attempt(attempt: Attempt, keys: dict[int | None, str]) -> OpenAttempt:
    return OpenAttempt(
        id=attempt.pk,
        number=attempt.number,
        card=keys.get(attempt.card_id),
        kind=Kind(attempt.kind),
        lane=attempt.lane,
        phase=attempt.phase,
        role=attempt.role,
        route=attempt.route,
        base=json.loads(attempt.packet)["base"] if attempt.kind == Kind.LAND else "",
        halt=attempt.halt,
        wants=() if attempt.dealt_at else tuple(attempt.labels),
        report=attempt.reported,
    )
