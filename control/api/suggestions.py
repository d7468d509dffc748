from datetime import datetime

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema
from ninja.pagination import paginate
from pydantic import ConfigDict

from control.api.cards import ReasonIn
from control.api.common import ApiRequest, Paged, given, project_named
from control.models import Suggestion
from control.models.suggestions import SuggestionKind, SuggestionState
from control.services import suggestions
from control.services.search import Id

router = Router(tags=["suggestions"])


class SuggestionOut(Schema):
    id: int
    project_id: int
    kind: SuggestionKind
    title: str
    brief: str
    url: str
    state: SuggestionState
    revision: int
    created_at: datetime
    decided_by: str
    decided_at: datetime | None
    reason: str
    mission_id: int | None
    proposed_by: str = ""


class ProposalIn(Schema):
    model_config = ConfigDict(extra="forbid")

    project_id: Id
    title: str = Field(max_length=300)
    brief: str = Field("", max_length=100_000)


class SuggestionApprovalIn(Schema):
    model_config = ConfigDict(extra="forbid")

    title: str | None = None
    brief: str | None = None
    revision: int | None = Field(None, description="The one that you read. If it has changed since, this is refused.")


def _get(pk: int) -> Suggestion:
    return get_object_or_404(Suggestion, pk=pk)


@router.get("suggestions", response=list[SuggestionOut])
@paginate(Paged)
def list_suggestions(
    request: ApiRequest, project: Id | None = None, state: SuggestionState | None = None
) -> QuerySet[Suggestion]:
    return Suggestion.objects.filter(**given(project_id=project, state=state))


@router.post("suggestions", response=SuggestionOut)
def propose_work(request: ApiRequest, body: ProposalIn) -> Suggestion:
    """Nothing runs until it is approved. The same words again give the same suggestion, whatever its state."""
    return suggestions.propose(project_named(body.project_id), body.title, body.brief, by=request.user)


@router.get("suggestions/{int:pk}", response=SuggestionOut)
def get_suggestion(request: ApiRequest, pk: int) -> Suggestion:
    return _get(pk)


@router.post("suggestions/{int:pk}/approve", response=SuggestionOut)
def approve_suggestion(request: ApiRequest, pk: int, body: SuggestionApprovalIn | None = None) -> Suggestion:
    """Its mission starts at once. A title or a brief in the body edits it first."""
    suggestions.approve(_get(pk), by=request.user, **(body.model_dump() if body else {}))
    return _get(pk)


@router.post("suggestions/{int:pk}/reject", response=SuggestionOut)
def reject_suggestion(request: ApiRequest, pk: int, body: ReasonIn | None = None) -> Suggestion:
    suggestions.reject(_get(pk), body.reason if body else "", by=request.user)
    return _get(pk)
