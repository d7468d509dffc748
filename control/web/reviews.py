"""Reviewing a change: an attempt's, or a card's before it lands."""

import json
from typing import Any

from django.db.models import Q
from django.http import HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path, reverse
from django.views.decorators.http import require_POST

from control.models import Attempt, Review
from control.models.attempt_queries import BULKY
from control.models.cards import CardState
from control.services import changes, reviews
from control.web.access import SignedInRequest
from control.web.actions import perform
from control.web.changes import file_number, of_card
from control.web.diffs import read_diff
from control.web.missions import card as card_page
from runs.card.records.packet import Kind
from runs.card.settings.card_steps import leaves
from runs.errors import ConfigError
from runs.files.documents import first_problem

_SHOWN = 50
STEP_DIFF = "step.diff"


def of_attempt(attempt: Attempt, only: int | None = None) -> dict[str, Any]:
    """The context of attempts/_diff.html and reviews/_form.html."""
    same = Q(card=attempt.card_id, commit=attempt.commit) if attempt.card_id and attempt.commit else Q()
    said = list(Review.objects.filter(Q(attempt=attempt) | same).order_by("-id")[:_SHOWN])[::-1]
    saved = attempt.files().get("changes.diff")
    return {
        "diff": saved and read_diff(saved.open("rb"), only=only).annotate(said),
        "reviews": said,
        "unfold": reverse("attempt-file", args=[attempt.pk]) + "?",
        "download": reverse("api:artifact", args=[attempt.pk, "changes.diff"]),
    }


def of_step(attempt: Attempt, only: int | None = None) -> dict[str, Any]:
    """The same for what an attempt added to the one that it built on. Reviews are of the whole change."""
    saved = attempt.files().get(STEP_DIFF)
    return {
        "diff": saved and read_diff(saved.open("rb"), only=only),
        "diff_name": STEP_DIFF,
        "unfold": reverse("attempt-file", args=[attempt.pk]) + "?step&",
        "download": reverse("api:artifact", args=[attempt.pk, STEP_DIFF]),
        "problem": "It added nothing to the attempt that it built on." if saved else "",
    }


def attempt_file(request: SignedInRequest, pk: int) -> HttpResponse:
    of = of_step if "step" in request.GET else of_attempt
    return render(request, "attempts/_unfolded.html", of(get_object_or_404(Attempt, pk=pk), file_number(request)))


def card_file(request: SignedInRequest, pk: int) -> HttpResponse:
    context = of_card(card_page.find(pk), request.GET.get("commit", ""), file_number(request))
    return render(request, "attempts/_unfolded.html", context)


def card_change(request: SignedInRequest, pk: int) -> HttpResponse:
    card = card_page.find(pk)
    attempts = card.attempts.defer(*BULKY).order_by("-number")
    if card.state == CardState.DONE and card.commit and (landing := attempts.filter(commit=card.commit).first()):
        return redirect(landing)
    commit = changes.current(card)
    progress = card.load_progress()
    audits = attempts.filter(kind=Kind.REVIEW).exclude(outcome="")
    if progress.screening and (read := attempts.filter(kind=Kind.SCREEN).first()):
        audits = audits.filter(number__gt=read.number)  # an earlier one was of another change
    context = {
        "card": card,
        "commit": commit,
        "tests": progress.tests.get(commit),
        "measurement": progress.measurements.get(commit),
        "screening": progress.screening,
        "awaits": changes.awaited_approval(card),
        "work": attempts.exclude(summary="").maker_of(progress),
        "progress": progress,
        "steps_left_out": [placed.key for placed in leaves(card.spec.steps)[len(progress.finished_steps) :]],
        "audit": audits.first(),
    }
    return render(request, "reviews/card.html", context | (of_card(card, commit) if commit else {}))


@require_POST
def comment(request: SignedInRequest, pk: int) -> HttpResponse:
    attempt = get_object_or_404(Attempt, pk=pk)
    return perform(request, lambda: reviews.comment(attempt, _remarks(request.POST), by=request.user))


@require_POST
def decide(request: SignedInRequest, pk: int) -> HttpResponse:
    card = card_page.find(pk)
    by = request.user
    posted = request.POST
    commit = posted.get("commit", "")
    actions = {
        "approve": lambda: reviews.approve(card, commit, _remarks(posted), by=by),
        "rework": lambda: reviews.request_changes(card, commit, _remarks(posted), by=by),
    }
    return perform(request, actions.get(posted.get("verdict", "")))


def _remarks(posted: QueryDict) -> reviews.Remarks:
    try:
        return reviews.Remarks(text=posted.get("text", ""), comments=json.loads(posted.get("comments") or "[]"))
    except ValueError as error:
        raise ConfigError(f"The review can't be sent: {first_problem(error)}.", "comments") from None


routes = [
    path("attempts/<int:pk>/diff/", attempt_file, name="attempt-file"),
    path("attempts/<int:pk>/review/", comment, name="review-attempt"),
    path("cards/<int:pk>/change/", card_change, name="card-change"),
    path("cards/<int:pk>/diff/", card_file, name="card-file"),
    path("cards/<int:pk>/review/", decide, name="review-card"),
]
