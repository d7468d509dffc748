from datetime import datetime

from django.db.models import QuerySet
from django.http import FileResponse
from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema
from ninja.pagination import paginate

from control.api.common import ApiRequest, Paged, download, given
from control.models import Attempt, Mission, Review, TaskCard
from control.services import changes, reviews
from control.services.reviews import Comment, Remarks
from control.services.search import Id

router = Router(tags=["reviews"])


class VerdictIn(Remarks):
    commit: str = Field(description="The card's `change` that you read.", max_length=64)
    approve: bool = False


class ReviewOut(Schema):
    id: int
    attempt_id: int | None
    card_id: int | None
    commit: str
    author: str
    created_at: datetime
    text: str
    comments: list[Comment]
    effect: Review.Effect
    new_card_id: int | None


@router.get("reviews", response=list[ReviewOut])
@paginate(Paged)
def list_reviews(request: ApiRequest, attempt: Id | None = None, card: Id | None = None) -> QuerySet[Review]:
    return Review.objects.filter(**given(attempt_id=attempt, card_id=card))


@router.post("attempts/{int:pk}/review", response={201: ReviewOut})
def review_attempt(request: ApiRequest, pk: int, body: Remarks) -> Review:
    """It becomes guidance on an experiment, a rework on a card, and a new card on one that has landed."""
    return reviews.comment(get_object_or_404(Attempt, pk=pk), body, by=request.user)


@router.get("cards/{int:pk}/diff", url_name="card-diff")
def download_change(request: ApiRequest, pk: int, commit: str = "") -> FileResponse:
    """The card's change as it stands, or as it landed. With `commit`, a 409 if it is no longer that one."""
    card = get_object_or_404(TaskCard, pk=pk)
    return download(changes.open_diff(card, commit or changes.latest(card)), "changes.diff")


@router.get("missions/{int:pk}/diff", url_name="mission-diff")
def download_branch(request: ApiRequest, pk: int) -> FileResponse:
    """All that has landed on the mission's branch, without what it has merged from its target."""
    return download(changes.open_branch_diff(get_object_or_404(Mission, pk=pk)), "changes.diff")


@router.post("cards/{int:pk}/review", response={201: ReviewOut})
def review_card(request: ApiRequest, pk: int, body: VerdictIn) -> Review:
    """Let the commit land, or send it back."""
    decide = reviews.approve if body.approve else reviews.request_changes
    remarks = Remarks(text=body.text, comments=body.comments)
    return decide(get_object_or_404(TaskCard, pk=pk), body.commit, remarks, by=request.user)
