"""The Inbox: plans, follow-ups and questions that wait for a person."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from control.models import Mission, Question, TaskCard, User
from control.models.cards import CardState
from control.models.questions import QuestionKind
from control.services import cards, missions
from control.web.access import SignedInRequest
from control.web.actions import perform
from runs.errors import ConflictError, PawlError

_SHOWN = 100
_PLANS = 10


def waiting_count() -> int:
    plans = Mission.objects.awaiting_plan_approval()
    return plans.count() + TaskCard.objects.undecided_follow_ups().count() + Question.objects.unanswered().count()


def inbox_context(mission: Mission | None = None) -> dict[str, Any]:
    own = {"mission": mission} if mission else {}
    plans = Mission.objects.awaiting_plan_approval()
    if mission:
        plans = plans.filter(pk=mission.pk)
    bulky = ("mission__source", "mission__settings", "mission__course")
    return {
        "plans": [
            (
                each,
                each.load_state().plan_summary,
                each.cards.filter(state=CardState.PROPOSED),
            )
            for each in plans.defer("source")[:_PLANS]
        ],
        "follow_ups": TaskCard.objects.undecided_follow_ups()
        .filter(**own)
        .select_related("mission", "proposed_by__card")
        .defer(*bulky)[:_SHOWN],
        "questions": Question.objects.unanswered()
        .filter(**own)
        .select_related("mission", "card", "attempt")
        .defer(*bulky)[:_SHOWN],
    }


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


def _decide(item: str, action: str, reason: str, by: User) -> None:
    kind, _, number = item.partition("-")
    pk = int(number[:18]) if number.isdecimal() else 0
    approves = action == "approve"
    if kind == "card":
        card = get_object_or_404(TaskCard, pk=pk)
        if approves:
            cards.approve(card, by=by)
        else:
            cards.reject(card, reason, by=by)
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
