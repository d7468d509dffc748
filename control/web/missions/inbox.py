"""The Inbox: plans, follow-ups, questions and suggestions that wait for a person."""

from collections import defaultdict
from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from control.models import Mission, Question, Suggestion, TaskCard, User
from control.models.cards import SETTLED, CardState
from control.models.questions import QuestionKind
from control.models.step_progress import with_remainders
from control.services import cards, missions, suggestions
from control.web.access import SignedInRequest
from control.web.actions import perform
from runs.errors import ConflictError, PawlError
from runs.files.text import join_truncated

_SHOWN = 100
_PLANS = 10


def waiting_count() -> int:
    waiting = (
        Mission.objects.awaiting_plan_approval(),
        TaskCard.objects.undecided_follow_ups(),
        Question.objects.unanswered(),
        Suggestion.objects.undecided(),
    )
    return sum(rows.count() for rows in waiting)


def inbox_context(mission: Mission | None = None) -> dict[str, Any]:
    own = {"mission": mission} if mission else {}
    plans = Mission.objects.awaiting_plan_approval()
    if mission:
        plans = plans.filter(pk=mission.pk)
    bulky = ("mission__source", "mission__settings", "mission__course")
    proposed = TaskCard.objects.undecided_follow_ups().filter(**own)
    follow_ups = list(proposed.select_related("mission", "proposed_by__card").defer(*bulky)[:_SHOWN])
    waiting = _cards_waiting_for({card.mission_id for card in follow_ups})
    return {
        "plans": [
            (
                each,
                each.load_state().plan_summary,
                each.cards.filter(state=CardState.PROPOSED),
            )
            for each in plans.defer("source")[:_PLANS]
        ],
        "follow_ups": [(card, join_truncated(waiting[card.mission_id, card.key])) for card in follow_ups],
        "questions": Question.objects.unanswered()
        .filter(**own)
        .select_related("mission", "card", "attempt")
        .defer(*bulky)[:_SHOWN],
        "suggestions": [] if mission else Suggestion.objects.undecided().select_related("project")[:_SHOWN],
    }


def _cards_waiting_for(missions: set[int]) -> defaultdict[tuple[int, str], list[str]]:
    """By a card's mission and key, the quoted keys of the cards that can't start until it has landed."""
    linked = TaskCard.objects.filter(mission__in=missions).exclude(needs="", remainder="")
    rows = linked.values_list("mission", "key", "state", "needs", "remainder")
    remainders: defaultdict[int, dict[str, str]] = defaultdict(dict)
    for mission, key, _, _, remainder in rows:
        remainders[mission][key] = remainder
    waiting = defaultdict(list)
    for mission, key, state, needs, _ in rows:
        if state not in SETTLED:
            for need in with_remainders(key, needs.split(), remainders[mission].get):
                waiting[mission, need].append(f"“{key}”")
    return waiting


def inbox(request: SignedInRequest) -> HttpResponse:
    return render(request, "inbox/page.html", inbox_context())


@require_POST
def answer(request: SignedInRequest, pk: int) -> HttpResponse:
    question = get_object_or_404(Question, pk=pk)
    posted = request.POST
    return perform(
        request, lambda: missions.answer(question, posted.get("choice", ""), posted.get("text", ""), by=request.user)
    )


@require_POST
def decide_on_suggestion(request: SignedInRequest, pk: int, action: str) -> HttpResponse:
    suggestion = get_object_or_404(Suggestion, pk=pk)
    sent = request.POST
    seen = _number(sent["revision"]) if "revision" in sent else None
    actions = {
        "approve": lambda: suggestions.approve(
            suggestion, by=request.user, title=sent.get("title"), brief=sent.get("brief"), revision=seen
        ),
        "reject": lambda: suggestions.reject(suggestion, sent.get("reason", ""), by=request.user),
    }
    return perform(request, actions.get(action))


@require_POST
def several(request: SignedInRequest, action: str) -> HttpResponse:
    def each() -> None:
        items = request.POST.getlist("item")
        refusals = []
        for item in items:
            try:
                _decide(item, action, request.POST.get("reason", ""), request.user)
            except PawlError as error:
                refusals.append(str(error))
        if refusals or not items:
            raise ConflictError(
                "\n".join([f"{len(items) - len(refusals)} of {len(items)} ticked items are done.", *refusals])
            )

    return perform(request, each if action in ("approve", "reject") else None)


def _number(text: str) -> int:
    return int(text[:18]) if text.isdecimal() else 0


def _decide(item: str, action: str, reason: str, by: User) -> None:
    """Decide on one ticked item, such as `card-7`. A suggestion's has its revision too: `suggestion-7-0`."""
    kind, _, rest = item.partition("-")
    number, _, revision = rest.partition("-")
    pk = _number(number)
    approves = action == "approve"
    if kind == "card":
        card = get_object_or_404(TaskCard, pk=pk)
        if approves:
            cards.approve(card, by=by)
        else:
            cards.reject(card, reason, by=by)
    elif kind == "suggestion":
        suggestion = get_object_or_404(Suggestion, pk=pk)
        if approves:
            suggestions.approve(suggestion, by=by, revision=_number(revision))
        else:
            suggestions.reject(suggestion, reason, by=by)
    elif kind == "plan":
        mission = get_object_or_404(Mission, pk=pk)
        if approves:
            missions.approve_plan(mission, by=by)
        else:
            missions.replan(mission, reason, by=by)
    else:
        question = get_object_or_404(Question, pk=pk)
        if approves and question.kind == QuestionKind.LANDING:
            raise ConflictError(
                f"The change to {question.card} is approved on the page that shows it. Review it there."
            )
        wanted = ("approve", "retry") if approves else ("rework",)
        missions.answer(question, next((each for each in wanted if each in question.choices), "?"), reason, by=by)
