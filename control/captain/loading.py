"""Reading a mission's rows into a snapshot."""

import json
from dataclasses import replace
from datetime import datetime

from control.captain.snapshot import Card, MissionSnapshot, OpenAttempt, OpenQuestion
from control.models import Attempt, Mission, Question, Route
from control.models.missions import CORRECTABLE_KEYS
from control.models.questions import QuestionKind
from control.models.totals import total_spend
from runs.agents.budget import Caps
from runs.card.records.packet import Kind, Packet
from runs.card.settings.definition import Definition

_CARD_COLUMNS = (
    "id",
    "key",
    "title",
    "state",
    "needs",
    "written",
    "progress",
    "depth",
    "taken_up",
    "merges",
    "merges_from",
    "source",
    "source_url",
    "replays",
    "remainder",
)


def load(mission: Mission, now: datetime) -> MissionSnapshot:
    """Read all that the next decision may depend on."""
    definition = mission.definition
    cards = [Card(*row) for row in mission.cards.values_list(*_CARD_COLUMNS)]
    keys: dict[int | None, str] = {card.id: card.key for card in cards}
    open_rows = mission.attempts.filter(is_open=True).order_by("number")
    attempts = [_open_attempt(row, keys, definition) for row in open_rows]
    routes = list(Route.objects.defer("settings", "limits")) if definition.draws_routes else []
    state = mission.load_state()
    snapshot = MissionSnapshot(
        now=now,
        mission=mission.pk,
        branch=mission.branch,
        epoch=mission.epoch,
        status=mission.status,
        definition=definition,
        mission_state=state,
        tip=mission.tip,
        cards={card.key: card for card in cards},
        attempts=attempts,
        questions=[_open_question(row, keys) for row in mission.questions.filter(is_open=True)],
        tiers=frozenset(route.tier for route in routes if route.enabled),
        routes_off={route.name: route.provider_failures for route in routes if not route.enabled},
        baseline=state.baseline or mission.base_commit,
        target=mission.target or definition.target,
        pushes_each_landing=bool(mission.remote),
        is_mending=bool(mission.borrowed_branch),
    )
    has_a_budget = definition.limits.whole & definition.limits.each != Caps()
    return _with_spending(snapshot, mission) if has_a_budget else snapshot


def _with_spending(snapshot: MissionSnapshot, mission: Mission) -> MissionSnapshot:
    attempts = mission.attempts.all()
    return replace(
        snapshot,
        charged=total_spend(mission=mission).charged,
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


def _open_attempt(attempt: Attempt, keys: dict[int | None, str], definition: Definition) -> OpenAttempt:
    report = attempt.reported
    return OpenAttempt(
        id=attempt.pk,
        number=attempt.number,
        card=keys.get(attempt.card_id),
        kind=Kind(attempt.kind),
        lane=attempt.lane,
        phase=attempt.phase,
        role=attempt.role,
        route=attempt.route,
        tier=attempt.tier,
        base=json.loads(attempt.packet)["base"] if attempt.kind == Kind.LAND else "",
        halt=attempt.halt,
        wants=() if attempt.dealt_at else tuple(attempt.labels),
        waits_for=attempt.waits_for,
        waits_for_a_person=attempt.waits_for_a_person,
        dealt_at=attempt.dealt_at,
        report=report,
        is_gated=report is None or json.loads(attempt.packet).get("gated", True),
        has_former_checks=report is not None and _has_former_checks(attempt, definition),
    )


def _has_former_checks(attempt: Attempt, definition: Definition) -> bool:
    checks = Packet.model_validate_json(attempt.packet).checks
    return any(getattr(checks, key) != getattr(definition, key) for key in CORRECTABLE_KEYS)
