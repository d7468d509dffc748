"""The Mission page, and its actions."""

from typing import Any

from django.core.paginator import Paginator
from django.db.models import Count, QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from control.delivery.asked_looks import look_briefly
from control.models import Attempt, Mission
from control.models.attempt_queries import BULKY
from control.models.cards import ABANDONED, CardState
from control.models.totals import total_spend
from control.services import consequences, inbox_decisions, mission_updates, missions
from control.web.access import SignedInRequest
from control.web.actions import perform
from control.web.missions import graph
from control.web.missions.inbox import inbox_context
from control.web.output import tails
from runs.project.screening import SCREENER

_COLUMNS = {
    "To do": (CardState.PROPOSED, CardState.READY, CardState.WAITING),
    "Working": (CardState.WORKING,),
    "Being checked": (CardState.REVIEW, CardState.LANDING),
    "Blocked": (CardState.BLOCKED,),
    "Closed": (CardState.DONE, *sorted(ABANDONED)),
}
_IN_A_COLUMN = 12
_DECISIONS = 12
_AT_WORK = 8
_ROWS = 50
LIVE_PARTS = ("header", "needs", "change", "board", "graph", "decisions")


def find(pk: int) -> Mission:
    return get_object_or_404(Mission.objects.select_related("project").defer("source"), pk=pk)


def mission_context(mission: Mission) -> dict[str, Any]:
    counts = dict(mission.cards.order_by().values_list("state").annotate(Count("pk")))
    cards = mission.cards.defer("search_text")
    if SCREENER not in mission.definition.roles:  # else the board says which cards were only screened
        cards = cards.defer("progress")
    board = [
        {
            "title": title,
            "cards": cards.filter(state__in=states)[:_IN_A_COLUMN],
            "count": sum(counts.get(s, 0) for s in states),
        }
        for title, states in _COLUMNS.items()
    ]
    total = sum(counts.values())
    return {
        **inbox_context(mission),
        "mission": mission,
        "mission_state": mission.load_state(),
        "spend": total_spend(mission=mission),
        "if_cancelled": "" if mission.has_ended else consequences.of_cancelling_mission(mission),
        "counts": counts,
        "total": total,
        "board": board,
        "in_a_column": _IN_A_COLUMN,
        "graph": graph.lay_out(list(cards.defer("written", "progress"))) if 0 < total <= graph.MOST else None,
        "decisions": mission.decisions.defer("record").order_by("-number")[:_DECISIONS],
    }


def in_flight(attempts: QuerySet[Attempt]) -> list[Attempt]:
    found = attempts.filter(is_open=True, ended_at=None).select_related("card").defer(*BULKY, "card__progress")
    return list(found.order_by("card_id", "lane")[:_AT_WORK])


def at_work_context(attempts: list[Attempt]) -> dict[str, Any]:
    queued = next((attempt for attempt in attempts if not attempt.dealt_at), None)
    return {
        "at_work": [(attempt, tails(attempt.folder)[-2:]) for attempt in attempts],
        "has_budget": bool(queued and queued.mission and queued.mission.definition.limits.whole.words),
    }


def mission(request: SignedInRequest, pk: int) -> HttpResponse:
    mission = find(pk)
    look_briefly(mission, is_for_a_live_page=True)
    return render(
        request, "missions/page.html", mission_context(mission) | at_work_context(in_flight(mission.attempts.all()))
    )


def lists(request: SignedInRequest, pk: int, tab: str) -> HttpResponse:
    mission = find(pk)
    state = request.GET.get("state", "")
    cards = mission.cards.defer("progress", "written", "search_text")
    rows: dict[str, QuerySet[Any]] = {
        "cards": cards.filter(state=state) if state in CardState.values else cards,
        "attempts": mission.attempts.select_related("card")
        .defer(*BULKY, "card__progress", "card__written")
        .order_by("-number"),
        "decisions": mission.decisions.defer("record").order_by("-number"),
        "definition": mission.cards.none(),
    }
    page = Paginator(rows[tab], _ROWS).get_page(request.GET.get("page"))
    context = {
        "mission": mission,
        "tab": tab,
        "tabs": list(rows),
        "page": page,
        "source": missions.source_for(mission, request.user) if tab == "definition" else "",
        "state": state,
        "states": CardState.values,
    }
    return render(request, "missions/lists.html", context)


@require_POST
def act(request: SignedInRequest, pk: int, action: str) -> HttpResponse:
    mission = find(pk)
    by = request.user
    seen = request.POST.get("seen")  # the plan as the page showed it
    actions = {
        "approve-plan": lambda: inbox_decisions.approve(seen, by=by) if seen else missions.approve_plan(mission, by=by),
        "replan": lambda: missions.replan(mission, request.POST.get("text", ""), by=by),
        "advance": lambda: missions.advance(mission, by=by),
        "update": lambda: mission_updates.update_mission(mission, by=by),
        "pause": lambda: missions.pause(mission, by=by),
        "resume": lambda: missions.resume(mission, by=by),
        "cancel": lambda: missions.cancel(mission, by=by),
    }
    return perform(request, actions.get(action))
