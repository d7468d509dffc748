"""The Inbox: plans, follow-ups, questions and suggestions that wait for a person."""

from typing import Any

from django import forms
from django.db.models import Prefetch, QuerySet
from django.http import HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from control.models import Attempt, Mission, Question, Suggestion, TaskCard
from control.models.missions import MissionStatus
from control.services import consequences, inbox_decisions, missions, suggestions
from control.services import inbox as items
from control.services.consequences import CardEnding, Dependents
from control.web.access import SignedInRequest
from control.web.actions import perform
from control.web.stale import EditForm
from runs.errors import ConflictError, PawlError
from runs.files.text import join_truncated

_SHOWN = 100
_PLANS = 10
_BULKY = ("source", "settings", "course")


class FollowUpForm(EditForm):
    """A follow-up's "Edit first". Approve sends it too, so what is typed there is never passed over."""

    title = forms.CharField(required=False)
    brief = forms.CharField(required=False, widget=forms.Textarea)

    def __init__(self, card: TaskCard, data: QueryDict | None = None) -> None:
        super().__init__(data, initial={"title": card.title, "brief": card.spec.brief})


def inbox_context(mission: Mission | None = None) -> dict[str, Any]:
    own = {"mission": mission} if mission else {}
    awaiting = Mission.objects.awaiting_plan_approval().filter(**{"pk": mission.pk} if mission else {})
    plans = list(awaiting.defer("source")[:_PLANS])
    proposed = TaskCard.objects.undecided_follow_ups().filter(**own)
    proposers = Attempt.objects.select_related("card").only("number", "card__key")
    follow_ups = list(proposed.prefetch_related(_missions(), Prefetch("proposed_by", proposers))[:_SHOWN])
    dependents = Dependents([*(each.pk for each in plans), *(card.mission_id for card in follow_ups)])
    paused = Mission.objects.filter(status=MissionStatus.PAUSED).defer(*_BULKY)
    return {
        "plans": [_plan(each, dependents) for each in plans],
        "follow_ups": [_follow_up(card, dependents) for card in follow_ups],
        "questions": with_consequences(Question.objects.unanswered().filter(**own)),
        "suggestions": [] if mission else Suggestion.objects.undecided().select_related("project")[:_SHOWN],
        "paused": [] if mission else paused[:_SHOWN],
    }


def with_consequences(questions: QuerySet[Question]) -> list[tuple[Question, dict[str, str]]]:
    """Each question with its choices, and for each choice what to ask first if it ends work."""
    askers = Prefetch("attempt", Attempt.objects.only("number"))
    shown = list(questions.select_related("card").prefetch_related(_missions(), askers)[:_SHOWN])
    dependents = Dependents(question.mission_id for question in shown)
    return [
        (question, {choice: consequences.of_answering(question, choice, dependents) for choice in question.choices})
        for question in shown
    ]


def _missions() -> "Prefetch[str]":
    """Each item's mission, read once however many items it has."""
    return Prefetch("mission", Mission.objects.defer(*_BULKY))


def _plan(mission: Mission, dependents: Dependents) -> dict[str, Any]:
    return {
        "mission": mission,
        "id": items.id_of(mission),
        "summary": mission.load_state().plan_summary,
        "cards": [(card, _if_needed(card, "drop", dependents)) for card in items.planned_cards(mission)],
    }


def _follow_up(card: TaskCard, dependents: Dependents) -> dict[str, Any]:
    return {
        "card": card,
        "id": items.id_of(card),
        "form": FollowUpForm(card),
        "needed_by": join_truncated(dependents.of(card)),
        "if_rejected": _if_needed(card, "reject", dependents),
    }


def _if_needed(card: TaskCard, ending: CardEnding, dependents: Dependents) -> str:
    """What to ask before a proposed card is turned down. That can be undone, so only if other cards need it."""
    return consequences.of_ending_card(card, ending, dependents) if dependents.of(card) else ""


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
        ticked = request.POST.getlist("item")
        refusals = []
        for item in ticked:
            try:
                inbox_decisions.decide_on_ticked(item, action, request.POST.get("reason", ""), by=request.user)
            except PawlError as error:
                refusals.append(str(error))
        if refusals or not ticked:
            raise ConflictError(
                "\n".join([f"{len(ticked) - len(refusals)} of {len(ticked)} ticked items are done.", *refusals])
            )

    return perform(request, each if action in ("approve", "reject") else None)


def _number(text: str) -> int:
    return int(text[:18]) if text.isdecimal() else 0
