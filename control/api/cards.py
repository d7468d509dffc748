from datetime import datetime
from typing import Any, Literal

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from ninja import Body, Field, Query, Router, Schema
from ninja.pagination import paginate

from control.api.common import ApiRequest, Paged
from control.api.inquiries import InquiryOut
from control.captain.tiers import tier_of
from control.models import Mission, TaskCard
from control.models.cards import CardState
from control.models.tier_history import TierMove
from control.services import cards, changes, external_cards, step_views
from control.services.search import CardQuery
from runs.card.records.results import WorkerResult
from runs.card.settings.spec import CardSpec
from runs.errors import ConfigError
from runs.files.documents import first_problem

router = Router(tags=["cards"])


class CardOut(Schema):
    id: int
    mission_id: int
    key: str
    title: str
    state: CardState
    brief: str = Field(alias="spec.brief")
    needs: list[str] = Field(alias="spec.needs")
    origin: str
    proposed_by_id: int | None
    decided_by: str
    decided_at: datetime | None
    reason: str
    commit: str
    source_url: str = Field("", description="The issue, or the pull request's comment or check, that it answers.")
    merges: str = Field("", description="The commit that it brings in, if that is its job.")
    merges_from: str = Field("", description="That commit's branch.")
    tests_fail_without_change: bool | None = Field(None, description="Of its latest work. Null if that isn't known.")
    tests_warning: str = Field("", description="If its latest work weakens or rewrites tests that were there, how.")
    remainder: str = Field("", description="If only some of its steps have landed, the key of the card with the rest.")
    review: Literal["audited", "screened"] | None = Field(None, description="Of its change as it stands.")
    p_defect: float | None = Field(None, description="The screener's figure for that change.")

    @staticmethod
    def resolve_review(card: TaskCard) -> str | None:
        progress = card.load_progress()
        if progress.screening_claim:
            return "screened"
        return "audited" if progress.passes else None

    @staticmethod
    def resolve_p_defect(card: TaskCard) -> float | None:
        screening = card.load_progress().screening
        return screening.p_defect if screening else None

    @staticmethod
    def resolve_tests_fail_without_change(card: TaskCard) -> bool | None:
        evidence = card.load_progress().latest_tests
        return evidence.fail_without_change if evidence else None

    @staticmethod
    def resolve_tests_warning(card: TaskCard) -> str:
        return card.load_progress().tests_warning


class OfferedCardOut(CardOut):
    claimed_by: str

    @staticmethod
    def resolve_claimed_by(card: TaskCard) -> str:
        return card.load_progress().claimed_by


class CardDetail(CardOut):
    spec: CardSpec
    branch: str = Field(alias="mission.branch")
    base: str = Field(alias="mission.tip", description="The commit to build on.")
    change: str = Field(description="The commit that holds its work so far.")
    latest_change: str = Field("", description="The same or, once it has landed, the commit that it landed as.")
    progress: dict[str, Any] = Field(description="The attempt's number, the last finding, who has claimed it.")
    tests_first: bool = Field(False, description="Its own value, or else the mission's.")
    measurement: dict[str, Any] | None = Field(None, description="The objective and the guards, on its latest work.")
    inquiries: list[InquiryOut] = Field([], description="What people have asked its agents, oldest first.")
    steps: list[step_views.ShownStep] = Field([], description="Its tree of steps, and how each stands.")
    tier: str = Field("", description="The highest that its workers are on. Empty if they draw none.")
    tier_moves: list[TierMove] = Field([], description="Each move of one of its roles to the next tier, and why.")

    @staticmethod
    def resolve_tier(card: TaskCard) -> str:
        return tier_of(card)

    @staticmethod
    def resolve_tier_moves(card: TaskCard) -> list[TierMove]:
        return card.load_progress().tiers.moves

    @staticmethod
    def resolve_steps(card: TaskCard) -> list[step_views.ShownStep]:
        return step_views.tree_of(card)

    @staticmethod
    def resolve_measurement(card: TaskCard) -> dict[str, Any] | None:
        measurement = card.load_progress().latest_measurement
        return measurement.model_dump(mode="json") if measurement else None

    @staticmethod
    def resolve_tests_first(card: TaskCard) -> bool:
        return card.spec.puts_tests_first(card.mission.definition.tests_first)

    @staticmethod
    def resolve_change(card: TaskCard) -> str:
        return changes.current(card)

    @staticmethod
    def resolve_latest_change(card: TaskCard) -> str:
        return changes.latest(card)

    @staticmethod
    def resolve_progress(card: TaskCard) -> dict[str, Any]:
        return card.load_progress().model_dump(mode="json", exclude={"context"})


class ReasonIn(Schema):
    reason: str = ""


class PositionIn(Schema):
    position: int = Field(ge=0, le=10**6)


class ReportIn(Schema):
    commit: str = ""
    result: dict[str, Any] | str = Field("phase_complete", description="A worker's result, or only its `result`.")
    summary: str = ""


def _get(pk: int) -> TaskCard:
    return get_object_or_404(TaskCard, pk=pk)


@router.get("cards", response=list[CardOut])
@paginate(Paged)
def list_cards(request: ApiRequest, query: Query[CardQuery]) -> QuerySet[TaskCard]:
    return query.rows().defer(None).defer("search_text")  # each card's evidence is in its progress


@router.get("cards/offered", response=list[OfferedCardOut])
@paginate(Paged)
def list_offered_cards(request: ApiRequest) -> list[TaskCard]:
    """Those that wait for an outside agent's work."""
    return external_cards.on_offer()


@router.post("missions/{int:pk}/cards", response={201: CardDetail})
def add_card(request: ApiRequest, pk: int, body: Body[dict[str, Any]]) -> TaskCard:
    """The body has a card's keys, as in a mission's TOML."""
    return _get(cards.add(get_object_or_404(Mission, pk=pk), body, by=request.user).pk)


@router.get("cards/{int:pk}", response=CardDetail)
def get_card(request: ApiRequest, pk: int) -> TaskCard:
    return _get(pk)


@router.patch("cards/{int:pk}", response=CardDetail)
def edit_card(request: ApiRequest, pk: int, body: Body[dict[str, Any]]) -> TaskCard:
    cards.edit(_get(pk), body, by=request.user)
    return _get(pk)


@router.post("cards/{int:pk}/approve", response=CardDetail)
def approve_card(request: ApiRequest, pk: int, body: Body[dict[str, Any] | None] = None) -> TaskCard:
    """A body, with any of a card's keys, edits the card first."""
    cards.approve(_get(pk), body, by=request.user)
    return _get(pk)


@router.post("cards/{int:pk}/reject", response=CardDetail)
def reject_card(request: ApiRequest, pk: int, body: ReasonIn | None = None) -> TaskCard:
    cards.reject(_get(pk), body.reason if body else "", by=request.user)
    return _get(pk)


@router.post("cards/{int:pk}/move", response=CardDetail)
def move_card(request: ApiRequest, pk: int, body: PositionIn) -> TaskCard:
    cards.move(_get(pk), body.position, by=request.user)
    return _get(pk)


@router.post("cards/{int:pk}/retry", response=CardDetail)
def retry_card(request: ApiRequest, pk: int) -> TaskCard:
    cards.retry(_get(pk), by=request.user)
    return _get(pk)


@router.post("cards/{int:pk}/cancel", response=CardDetail)
def cancel_card(request: ApiRequest, pk: int) -> TaskCard:
    cards.cancel(_get(pk), by=request.user)
    return _get(pk)


@router.post("cards/{int:pk}/claim", response=CardDetail)
def claim_card(request: ApiRequest, pk: int) -> TaskCard:
    external_cards.claim(_get(pk), by=request.user)
    return _get(pk)


@router.post("cards/{int:pk}/release", response=CardDetail)
def release_card(request: ApiRequest, pk: int) -> TaskCard:
    external_cards.release(_get(pk), by=request.user)
    return _get(pk)


@router.post("cards/{int:pk}/report", response=CardDetail)
def report_card(request: ApiRequest, pk: int, body: ReportIn) -> TaskCard:
    stated = body.result if isinstance(body.result, dict) else {"result": body.result}
    try:
        result = WorkerResult.model_validate({"summary": body.summary, **stated})
    except ValueError as error:
        raise ConfigError(first_problem(error), "result") from None
    external_cards.report(_get(pk), body.commit, result, by=request.user)
    return _get(pk)


@router.post("cards/{int:pk}/run-locally", response=CardDetail)
def run_card_locally(request: ApiRequest, pk: int, body: ReasonIn) -> TaskCard:
    external_cards.run_locally(_get(pk), body.reason, by=request.user)
    return _get(pk)
