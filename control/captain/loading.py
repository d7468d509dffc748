"""Rows to a snapshot."""

import json
from datetime import datetime

from control.captain.progress import MissionState
from control.captain.snapshot import Card, OpenAttempt, OpenQuestion, QuestionKind, Snapshot
from control.fleet import branches, routes
from control.models import Attempt, Mission, Route
from runs.agents.budget import Caps
from runs.agents.usage import Charge
from runs.card.records.packet import Kind

_CARD = ("id", "key", "title", "state", "needs", "written", "progress", "depth", "taken_up")


def load(mission: Mission, now: datetime) -> Snapshot:
    cards = [Card(*row) for row in mission.cards.values_list(*_CARD)]
    keys: dict[int | None, str] = {card.id: card.key for card in cards}
    definition = mission.definition
    tries = [_try(attempt, keys) for attempt in mission.attempts.filter(is_open=True).order_by("number")]
    asks = [
        OpenQuestion(
            QuestionKind(q.kind),
            q.text,
            q.choices,
            keys.get(q.card_id),
            q.subject,
            q.attempt_id,
            q.pk,
            q.choice,
            q.answer,
            q.answered_by,
        )
        for q in mission.questions.filter(is_open=True)
    ]
    charged = max_charge = Charge()
    held: list[Charge] = []
    stops_mid_run = False
    if definition.limits.whole & definition.limits.each != Caps():
        attempts = mission.attempts.all()
        charged = attempts.spend().charged
        max_charge = attempts.max_charge()
        held = attempts.held()
        agents = routes.possible_agents(definition)
        stops_mid_run = all(agent.stops_mid_run(definition.limits.whole) for agent in agents)
    draws_routes = definition.draws_routes
    has_landing = any(one.report and one.kind is Kind.LAND for one in tries)
    return Snapshot(
        now=now,
        mission=mission.pk,
        branch=mission.branch,
        epoch=mission.epoch,
        status=mission.status,
        definition=definition,
        course=MissionState.model_validate_json(mission.course),
        tip=branches.tip(mission) if has_landing and mission.is_live else mission.tip,
        cards={card.key: card for card in cards},
        tries=tries,
        asks=asks,
        charged=charged,
        dearest=max_charge,
        held=held,
        stops_mid_run=stops_mid_run,
        tiers=frozenset(Route.objects.filter(enabled=True).values_list("tier", flat=True) if draws_routes else ()),
    )


def _try(attempt: Attempt, keys: dict[int | None, str]) -> OpenAttempt:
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
