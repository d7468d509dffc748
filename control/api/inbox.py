"""All that waits for a person, and deciding on it."""

from datetime import datetime

from ninja import Field, Router, Schema
from ninja.pagination import paginate

from control.api.common import ApiRequest, Paged
from control.api.missions import AnswerIn
from control.models import Mission, Question, Suggestion
from control.services import inbox, inbox_decisions
from control.services.inbox import InboxItem, ItemKind
from control.services.search import Id
from runs.card.settings.spec import CardSpec

router = Router(tags=["inbox"])


class InboxItemOut(Schema):
    id: str = Field(description="It changes with the item's content, so a decision is on what was read.")
    kind: ItemKind
    title: str
    text: str
    choices: list[str]
    url: str
    project_id: int
    mission_id: int | None = Field(None, alias="mission.pk")
    mission_title: str = Field("", alias="mission.title")
    card_id: int | None = Field(None, alias="card.pk")
    card_key: str = Field("", alias="card.key")
    commit: str = Field("", alias="row.commit", description="Of a change. `cards/ID/diff?commit=` has its diff.")
    is_about_the_checks: bool = Field(False, alias="row.is_about_the_checks")
    since: datetime | None


class InboxItemDetail(InboxItemOut):
    cards: list[CardSpec] = Field(description="Those that approving it lets run.")
    consequences: dict[str, str] = Field(description="For each choice that ends work, what to ask a person first.")

    @staticmethod
    def resolve_consequences(item: InboxItem) -> dict[str, str]:
        return inbox_decisions.consequences_of(item)

    @staticmethod
    def resolve_cards(item: InboxItem) -> list[CardSpec]:
        if isinstance(item.row, Mission):
            return [card.spec for card in inbox.planned_cards(item.row)]
        return [item.card.spec] if item.card and not isinstance(item.row, Question) else []


class InboxRejectionIn(Schema):
    reason: str = ""


class InboxDecisionOut(Schema):
    id: str
    kind: ItemKind
    title: str
    choice: str = Field("", description="Of a question, the answer that it got.")
    mission_id: int | None = Field(description="Of the mission that goes on, or that a suggestion has started.")
    mission_status: str
    mission_status_message: str


def _outcome(item: InboxItem) -> InboxDecisionOut:
    if isinstance(item.row, Suggestion):
        mission = Mission.objects.filter(suggestion=item.row).first()
    else:
        mission = Mission.objects.filter(pk=item.mission.pk).first() if item.mission else None
    return InboxDecisionOut(
        id=item.id,
        kind=item.kind,
        title=item.title,
        choice=Question.objects.get(pk=item.row.pk).choice if item.kind is ItemKind.QUESTION else "",
        mission_id=mission.pk if mission else None,
        mission_status=mission.status if mission else "",
        mission_status_message=mission.status_message if mission else "",
    )


@router.get("inbox", response=list[InboxItemOut], url_name="inbox-items")
@paginate(Paged)
def list_inbox(request: ApiRequest, mission: Id | None = None) -> list[InboxItem]:
    """Questions, changes that wait for approval, plans, follow-ups and suggestions."""
    return inbox.waiting_items(None if mission is None else Mission(pk=mission))


@router.get("inbox/{item_id}", response=InboxItemDetail)
def get_inbox_item(request: ApiRequest, item_id: str) -> InboxItem:
    """A 409 if it has been decided, or has changed since it had this id."""
    return inbox_decisions.find(item_id)


@router.post("inbox/{item_id}/approve", response=InboxDecisionOut)
def approve_inbox_item(request: ApiRequest, item_id: str) -> InboxDecisionOut:
    return _outcome(inbox_decisions.approve(item_id, by=request.user))


@router.post("inbox/{item_id}/reject", response=InboxDecisionOut)
def reject_inbox_item(request: ApiRequest, item_id: str, body: InboxRejectionIn | None = None) -> InboxDecisionOut:
    """A plan is made again, and a change goes back to its worker, with the reason."""
    return _outcome(inbox_decisions.reject(item_id, body.reason if body else "", by=request.user))


@router.post("inbox/{item_id}/answer", response=InboxDecisionOut)
def answer_inbox_item(request: ApiRequest, item_id: str, body: AnswerIn) -> InboxDecisionOut:
    return _outcome(inbox_decisions.answer(item_id, body.choice or "", body.text or "", by=request.user))
