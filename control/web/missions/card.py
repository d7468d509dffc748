"""A card's page, and its actions."""

from datetime import datetime
from heapq import merge
from operator import itemgetter
from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from control.captain.describing import reviews_of
from control.captain.tiers import tier_of
from control.models import Attempt, FanIn, TaskCard
from control.models.attempt_queries import BULKY
from control.models.cards import ABANDONED, CardState
from control.models.step_outline import step_in_hand
from control.models.step_progress import with_remainders
from control.models.totals import total_spend
from control.services import cards, changes, consequences, external_cards, step_views, timeline
from control.web.access import SignedInRequest
from control.web.actions import perform
from control.web.changes import of_card
from control.web.diffs import read_diff
from control.web.inquiries import inquiries_context
from control.web.missions.inbox import FollowUpForm, with_consequences
from control.web.missions.mission import at_work_context, in_flight
from runs.card.records.packet import Kind
from runs.card.records.results import WorkerResult

_TIMELINE = 100
_LANE_LINES = 80
LIVE_PARTS = ("header", "facts", "steps", "lanes", "timeline")


def find(pk: int) -> TaskCard:
    return get_object_or_404(TaskCard.objects.select_related("mission__project").defer("mission__source"), pk=pk)


def card_context(card: TaskCard) -> dict[str, Any]:
    attempts = list(card.attempts.defer(*BULKY).order_by("-number")[:_TIMELINE])
    latest, fan_in = _lanes(card, attempts)
    diffs = {lane: attempt.files().get("changes.diff") for lane, attempt in latest.items() if attempt.outcome}
    state = card.mission.load_state()
    progress = card.load_progress()
    needs = list(card.mission.cards.filter(key__in=_needs_of(card)).defer("progress", "written", "search_text"))
    return {
        "card": card,
        "mission": card.mission,
        "progress": progress,
        "step_in_hand": step_in_hand(card.spec, progress),
        "tier": tier_of(card),
        "tests_first": card.spec.puts_tests_first(card.mission.definition.tests_first),
        "guards": [(guard, state.has_waived(guard)) for guard in card.mission.definition.guards_for(card.spec)],
        "phases": card.mission.definition.phases(card.spec),
        "needs": needs,
        "abandoned_needs": [need for need in needs if need.state in ABANDONED and card.state == CardState.BLOCKED],
        "steps": step_views.tree_of(card),
        "spend": total_spend(card=card),
        "attempts": attempts,
        "lanes": [
            (attempt, read_diff(path.open("rb"), room=_LANE_LINES) if (path := diffs.get(lane)) else None)
            for lane, attempt in sorted(latest.items())
        ],
        "fan_in": fan_in,
        "decisions": _timeline(card),
        "questions": with_consequences(card.questions.filter(is_open=True, choice="")),
        "if_cancelled": "" if card.is_settled else consequences.of_ending_card(card, "cancel"),
        "ended_by": _ended_by(card, attempts),
        "read_by": reviews_of(progress),
        "last_finding": next((attempt for attempt in attempts if attempt.notes), None),
    }


def change_context(card: TaskCard) -> dict[str, Any]:
    """The change that a settled card leads with: what landed, or else the work that didn't."""
    commit = changes.latest(card) if card.is_settled else ""
    return {"card": card, "change": of_card(card, commit) if commit else None}


def _ended_by(card: TaskCard, attempts: list[Attempt]) -> str:
    """Who decided on it last, unless work followed: an earlier release kept only who had approved it."""
    has_worked_since = card.decided_at and attempts and attempts[0].started_at > card.decided_at
    return "" if has_worked_since else card.decided_by


def _lanes(card: TaskCard, attempts: list[Attempt]) -> tuple[dict[str, Attempt], FanIn | None]:
    """Each lane's latest attempt, and the fan-in at which those met. There is none while a lane has gone on since.

    Work that is sent back after the lanes have met has one worker, whose fan-ins say nothing of the lanes.
    """
    latest = {attempt.lane: attempt for attempt in reversed(attempts) if attempt.lane and attempt.kind == Kind.WORK}
    fan_ins = card.fan_ins.order_by("-id") if latest else []
    fan_in = next((each for each in fan_ins if any(lane["lane"] for lane in each.lanes)), None)
    if not (fan_in and fan_in.collapsed_at) or any(each.started_at > fan_in.collapsed_at for each in latest.values()):
        return latest, None
    met = {lane["lane"] for lane in fan_in.lanes}
    return {lane: attempt for lane, attempt in latest.items() if lane in met}, fan_in


def _timeline(card: TaskCard) -> list[object]:
    """The captain's latest decisions, and all that people have done and asked, with the newest first."""
    decisions = card.decisions.defer("record").order_by("-number")[:_TIMELINE]
    timed: list[list[tuple[datetime, object]]] = [
        [(decision.made_at, decision) for decision in decisions],
        [(inquiry.asked_at, inquiry) for inquiry in card.inquiries.defer("answer").order_by("-pk")],
        [(act.at, act) for act in timeline.acts_on(card)],
    ]
    return [entry for _, entry in merge(*timed, key=itemgetter(0), reverse=True)]


def _needs_of(card: TaskCard) -> list[str]:
    remainders = card.mission.cards.remainders_by_key() if card.needs else {}
    return with_remainders(card.key, card.needs.split(), remainders.get)


def card(request: SignedInRequest, pk: int) -> HttpResponse:
    card = find(pk)
    context = card_context(card) | at_work_context(in_flight(card.attempts.all())) | inquiries_context(card)
    context |= change_context(card)
    return render(request, "cards/page.html", context)


@require_POST
def act(request: SignedInRequest, pk: int, action: str) -> HttpResponse:
    card = find(pk)
    by = request.user
    posted = request.POST
    actions = {
        "approve": lambda: cards.approve(card, FollowUpForm(card, posted).changes(), by=by),
        "reject": lambda: cards.reject(card, posted.get("reason", ""), by=by),
        "retry": lambda: cards.retry(card, by=by),
        "cancel": lambda: cards.cancel(card, by=by),
        "earlier": lambda: cards.move(card, _place(card) - 1, by=by),
        "later": lambda: cards.move(card, _place(card) + 1, by=by),
        "claim": lambda: external_cards.claim(card, by=by),
        "release": lambda: external_cards.release(card, by=by),
        "report": lambda: external_cards.report(
            card, posted.get("commit", ""), _result(posted.get("summary", "")), by=by
        ),
        "run-locally": lambda: external_cards.run_locally(card, posted.get("reason", ""), by=by),
    }
    return perform(request, actions.get(action))


def _place(card: TaskCard) -> int:
    return list(card.mission.cards.values_list("pk", flat=True)).index(card.pk)


def _result(summary: str) -> WorkerResult:
    return WorkerResult(result="phase_complete", summary=summary)
