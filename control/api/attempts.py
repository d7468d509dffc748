from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from django.http import FileResponse, Http404
from django.shortcuts import get_object_or_404
from ninja import Field, Query, Router
from ninja.pagination import paginate

from control.api.common import ApiRequest, EventOut, Paged, SpendOut, download
from control.api.inquiries import InquiryOut
from control.models import Attempt, Event
from control.services import missions, permissions
from control.services.search import AttemptQuery
from runs.card.records.packet import End
from runs.experiment.records.state import Outcome

router = Router(tags=["attempts"])


class AttemptOut(SpendOut):
    id: int
    experiment_id: int | None
    mission_id: int | None
    card_id: int | None
    phase: str
    route: str
    tier: str = ""
    generation: int
    number: int
    kind: str
    worker: str
    started_at: datetime
    ended_at: datetime | None
    outcome: Outcome | End | None
    score: float | None
    best_so_far: float | None
    unit: str = ""
    agent_exit: int | None
    agent_killed_by_budget: bool
    diff_lines: int
    notes: str
    summary: str
    commit: str | None
    failure: str | None
    samples: list[float]
    evidence: dict[str, Any]
    fan_in_id: int | None
    lane: str
    parent_iter: int | None = Field(None, description="The number of the attempt that it built on.")
    includes: list[int] = Field([], description="The numbers of the attempts that a combination holds.")
    kept_in: int | None = Field(None, description="The number of the combination that put it on the branch.")
    waits_for: str = Field("", description="What it waits for, while it isn't moving.")

    @staticmethod
    def resolve_failure(attempt: Attempt) -> str | None:
        return attempt.failure or None

    @staticmethod
    def resolve_outcome(attempt: Attempt) -> str | None:
        return attempt.outcome or None

    @staticmethod
    def resolve_commit(attempt: Attempt) -> str | None:
        return attempt.commit or None


class AttemptDetail(AttemptOut):
    files: list[str]
    inquiries: list[InquiryOut] = Field([], description="What people have asked its agent, oldest first.")
    resumed: bool = Field(False, description="Whether its agent went on in an earlier attempt's conversation.")
    why_afresh: str = Field("", description="Why its agent started afresh, if it had a conversation to resume.")

    @staticmethod
    def resolve_resumed(attempt: Attempt) -> bool:
        return bool(attempt.agent_note and attempt.agent_note.start.resumed)

    @staticmethod
    def resolve_why_afresh(attempt: Attempt) -> str:
        return attempt.agent_note.start.why_afresh if attempt.agent_note else ""

    @staticmethod
    def resolve_files(attempt: Attempt) -> list[str]:
        return list(attempt.files())


@router.get("attempts", response=list[AttemptOut])
@paginate(Paged)
def list_attempts(request: ApiRequest, query: Query[AttemptQuery]) -> QuerySet[Attempt]:
    """`q` searches the reason and the summary. The attempt in progress has no outcome yet."""
    return query.rows()


@router.get("attempts/{int:pk}", response=AttemptDetail)
def get_attempt(request: ApiRequest, pk: int) -> Attempt:
    return get_object_or_404(Attempt, pk=pk)


@router.get("attempts/{int:pk}/events", response=list[EventOut])
@paginate(Paged)
def list_attempt_events(request: ApiRequest, pk: int, after: int = 0) -> QuerySet[Event]:
    """Its steps, notes and warnings, be it an experiment's attempt or a card's."""
    return get_object_or_404(Attempt, pk=pk).events.filter(seq__gt=after)


@router.post("attempts/{int:pk}/stop", response=AttemptDetail)
def stop_attempt(request: ApiRequest, pk: int) -> Attempt:
    """End a card's attempt. Its work is saved, and a question asks what comes next."""
    missions.stop_attempt(get_object_or_404(Attempt, pk=pk), by=request.user)
    return Attempt.objects.get(pk=pk)


@router.get("attempts/{int:pk}/files/{name}", url_name="artifact")
def download_file(request: ApiRequest, pk: int, name: str) -> FileResponse:
    """One of the attempt's files, always as a download: an agent wrote it."""
    path = get_object_or_404(Attempt, pk=pk).files().get(name)
    if path is None:
        raise Http404
    if name == "packet.json":  # it holds the agent's `env`
        permissions.require_operator(request.user)
    return download(path.open("rb"), name)
