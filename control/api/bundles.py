"""Fetching a card's commit into a clone."""

from django.http import FileResponse
from django.shortcuts import get_object_or_404
from ninja import Router

from control.api.common import ApiRequest, download
from control.models import TaskCard
from control.services import bundles

router = Router(tags=["cards"])


@router.get("cards/{int:pk}/bundle")
def download_bundle(request: ApiRequest, pk: int, commit: str, have: str) -> FileResponse:
    """A git bundle of the card's `latest_change`, `change` or `base`. `have` lists your commits, with commas."""
    card = get_object_or_404(TaskCard, pk=pk)
    return download(bundles.open_bundle(card, commit, have.split(","), by=request.user), "card.bundle")
