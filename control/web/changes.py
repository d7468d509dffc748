"""The change that a card or a whole run has made, for the page that leads with it."""

from typing import Any, BinaryIO, cast

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path, reverse
from django.utils.http import urlencode

from control.models import Experiment, Mission, TaskCard
from control.services import changes
from control.web.access import SignedInRequest
from control.web.diffs import read_diff
from runs.errors import PawlError, explain

_REVIEWS = 50
_LINES_OF_A_RUN = 200  # that are shown before the other files are folded


def of_card(card: TaskCard, commit: str, only: int | None = None) -> dict[str, Any]:
    """The context of attempts/_diff.html and reviews/_form.html."""
    said = list(card.reviews.order_by("-id")[:_REVIEWS])[::-1]
    query = urlencode({"commit": commit})
    context = {
        "reviews": said,
        "unfold": f"{reverse('card-file', args=[card.pk])}?{query}&",
        "download": f"{reverse('api:card-diff', args=[card.pk])}?{query}",
    }
    try:
        diff = read_diff(changes.open_diff(card, commit), only=only)
    except (PawlError, OSError) as error:
        return context | {"problem": explain(error)}
    diff.annotate(review for review in said if review.commit == commit)
    return context | {"diff": diff, "problem": "" if diff.files else "It changes no file."}


def run_change(request: SignedInRequest, pk: int, model: type[Experiment | Mission]) -> HttpResponse:
    """All that is on a run's branch, or with `file` one file of it. A page fetches it, since it may be large."""
    run = cast(Experiment | Mission, get_object_or_404(model, pk=pk))
    only = file_number(request) if "file" in request.GET else None
    download = "api:mission-diff" if isinstance(run, Mission) else "api:patch"
    context: dict[str, Any] = {"unfold": f"{request.path}?", "download": reverse(download, args=[pk])}
    try:
        context["diff"] = read_diff(_open_diff(run), only=only, room=_LINES_OF_A_RUN)
        context["problem"] = "The branch holds no change of this run's."
    except (PawlError, OSError) as error:
        context["problem"] = explain(error)
    return render(request, "attempts/_diff.html" if only is None else "attempts/_unfolded.html", context)


def file_number(request: SignedInRequest) -> int:
    number = request.GET.get("file", "")
    if not number.isdecimal():
        raise Http404
    return int(number[:9])


def _open_diff(run: Experiment | Mission) -> BinaryIO:
    return changes.open_branch_diff(run) if isinstance(run, Mission) else changes.open_patch(run)


routes = [
    path("experiments/<int:pk>/change/", run_change, {"model": Experiment}, name="experiment-change"),
    path("missions/<int:pk>/change/", run_change, {"model": Mission}, name="mission-change"),
]
