"""All that waits for a person, as one list, and deciding on an item by its id.

An id names what was shown: `question-5`, `plan-3-9f2c1a`, `card-12-07be44` or `suggestion-7-0`. Its last part changes
with the item's content, so a decision never falls on something that the person hasn't seen. A question needs no such
part, since it never changes: another commit gets another question.
"""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from functools import cache

from django.db.models import QuerySet
from django.urls import reverse

from control.models import Mission, Question, Suggestion, TaskCard, User
from control.models.cards import CardState
from control.models.questions import QuestionKind
from control.services import cards, consequences, missions, permissions, reviews, suggestions
from runs.errors import ConfigError, ConflictError
from runs.files.text import gist

Row = Mission | TaskCard | Question | Suggestion

_ID = re.compile(r"(plan|card|question|suggestion)-([0-9]{1,18})(?:-([0-9a-f]{1,18}))?")
_MODELS: dict[str, type[Row]] = {"plan": Mission, "card": TaskCard, "question": Question, "suggestion": Suggestion}
_YES_OR_NO = ("approve", "reject")
_BULKY = ("mission__source", "mission__settings", "mission__course")


class ItemKind(StrEnum):
    QUESTION = "question"
    CHANGE = "change"  # that waits for approval before it lands
    PLAN = "plan"
    FOLLOW_UP = "follow_up"
    SUGGESTION = "suggestion"


@dataclass(frozen=True)
class InboxItem:
    """One thing that waits for a person."""

    id: str
    kind: ItemKind
    title: str
    url: str  # of the page on which it is decided
    text: str
    choices: tuple[str, ...]
    project_id: int
    row: Row
    mission: Mission | None = None
    card: TaskCard | None = None
    since: datetime | None = None


def waiting_items(mission: Mission | None = None, *, limit: int | None = None) -> list[InboxItem]:
    """What waits, in the Inbox's order: everywhere, or in one mission. With `limit`, only the first so many."""
    items: list[InboxItem] = []
    for rows in _waiting_rows(mission):
        room = None if limit is None else limit - len(items)
        if room != 0:
            items += map(item_of, rows[:room])
    return items


def waiting_count() -> int:
    return sum(rows.count() for rows in _waiting_rows(None))


def missions_with_items() -> set[int]:
    """The ids of the missions that have something in the inbox."""
    questions, plans, follow_ups, _ = _all_that_waits()
    of_missions = (rows.values_list("mission", flat=True) for rows in (questions, follow_ups))
    return set(plans.values_list("pk", flat=True)).union(*of_missions)


def id_of(row: Row) -> str:
    """The id of a question, of a mission's plan, of a proposed card or of a suggestion, as it is now."""
    match row:
        case Question():
            return f"question-{row.pk}"
        case Suggestion():
            return f"suggestion-{row.pk}-{row.revision}"
        case TaskCard():
            return f"card-{row.pk}-{_digest([row.written])}"
        case Mission():
            written = planned_cards(row).values_list("written", flat=True)
            return f"plan-{row.pk}-{_digest([str(row.load_state().planning.attempt), *written])}"


def planned_cards(mission: Mission) -> QuerySet[TaskCard]:
    return mission.cards.filter(state=CardState.PROPOSED)


def item_of(row: Row) -> InboxItem:
    match row:
        case Question():
            return _question_item(row)
        case Mission():
            return _plan_item(row)
        case TaskCard():
            return _follow_up_item(row)
        case Suggestion():
            return _suggestion_item(row)


def find(item_id: str) -> InboxItem:
    """The item, if it still waits and is as it was when it had this id."""
    row = _waiting_row(item_id)
    _require_unchanged(row, item_id)
    return item_of(row)


def consequences_of(item: InboxItem) -> dict[str, str]:
    """For each of the item's choices that ends work, the question that a confirmation asks."""
    match item.row:
        case Question() as question:
            asked = {choice: consequences.of_answering(question, choice) for choice in item.choices}
            return {choice: words for choice, words in asked.items() if words}
        case TaskCard() as card if consequences.Dependents([card.mission_id]).of(card):
            return {"reject": consequences.of_ending_card(card, "reject")}
        case Suggestion() as suggestion:
            return {"reject": f"Reject “{suggestion.title}” for good? It is not proposed again."}
    return {}


def approve(item_id: str, *, by: User) -> InboxItem:
    """Say yes to an item, and return it as it was. Yes to a question is `approve` or `retry`."""
    permissions.require_operator(by)
    item = find(item_id)
    _approve(item, "", by)
    return item


def reject(item_id: str, reason: str, *, by: User) -> InboxItem:
    """Say no to an item, and return it as it was. A plan is made again, and a change goes back to its worker."""
    permissions.require_operator(by)
    item = find(item_id)
    if item.kind in (ItemKind.PLAN, ItemKind.CHANGE) and not reason.strip():
        raise ConfigError("The reason is empty. Say what the agent should do differently.", "reason")
    _reject(item, reason, by)
    return item


def answer(item_id: str, choice: str, text: str, *, by: User) -> InboxItem:
    """Take one of an item's choices, and return the item as it was."""
    permissions.require_operator(by)
    item = find(item_id)
    chosen = choice.strip().casefold()
    if chosen == "approve" and chosen in item.choices:
        _approve(item, text, by)
    elif isinstance(item.row, Question):
        missions.answer(item.row, choice, text, by=by)
    elif chosen == "reject":
        _reject(item, text, by)
    else:
        raise ConfigError(f"Choose one of: {', '.join(item.choices)}.", "choice")
    return item


def decide_on_ticked(item_id: str, action: str, reason: str, *, by: User) -> None:
    """Approve or reject an item that was ticked in the Inbox, which shows no diff.

    The form of an earlier release posts ids without their last part. Those mean the item as it is now.
    """
    permissions.require_operator(by)
    row = _waiting_row(item_id)
    if item_id.count("-") > 1:
        _require_unchanged(row, item_id)
    item = item_of(row)
    if action != "approve":
        _reject(item, reason, by)
    elif item.kind is ItemKind.CHANGE:
        raise ConflictError(f"The change to {item.card} is approved on the page that shows it. Review it there.")
    else:
        _approve(item, reason, by)


def _approve(item: InboxItem, words: str, by: User) -> None:
    match item.row:
        case Question(kind=QuestionKind.LANDING, card=TaskCard() as card, commit=commit):
            reviews.approve(card, commit, reviews.Remarks(text=words), by=by)
        case Question() as question:
            missions.answer(question, _choice_among(question, "approve", "retry"), words, by=by)
        case Mission() as mission:
            missions.approve_plan(mission, by=by)
        case TaskCard() as card:
            cards.approve(card, by=by)
        case Suggestion() as suggestion:
            suggestions.approve(suggestion, by=by, revision=suggestion.revision)


def _reject(item: InboxItem, reason: str, by: User) -> None:
    match item.row:
        case Question() as question:
            missions.answer(question, _choice_among(question, "rework"), reason, by=by)
        case Mission() as mission:
            missions.replan(mission, reason, by=by)
        case TaskCard() as card:
            cards.reject(card, reason, by=by)
        case Suggestion() as suggestion:
            suggestions.reject(suggestion, reason, by=by)


def _choice_among(question: Question, *wanted: str) -> str:
    for choice in wanted:
        if choice in question.choices:
            return choice
    raise ConfigError(f"{id_of(question)} needs an answer. Choose one of: {', '.join(question.choices)}.")


def _waiting_rows(mission: Mission | None) -> list[QuerySet[Row]]:
    questions, plans, follow_ups, proposals = _all_that_waits()
    if mission is None:
        return [rows.all() for rows in (questions, plans, follow_ups, proposals)]
    return [questions.filter(mission=mission), plans.filter(pk=mission.pk), follow_ups.filter(mission=mission)]


@cache  # every page counts them, and making these queries takes longer than running them
def _all_that_waits() -> tuple[QuerySet[Question], QuerySet[Mission], QuerySet[TaskCard], QuerySet[Suggestion]]:
    """Never to be read as they are, but only through a copy."""
    titles = ("mission__title", "mission__project", "card__title", "card__key", "card__mission")
    asked = ("kind", "text", "choices", "commit", "asked_at")
    return (
        Question.objects.unanswered().select_related("mission", "card").only(*asked, *titles),
        Mission.objects.awaiting_plan_approval().defer("source"),
        TaskCard.objects.undecided_follow_ups().select_related("mission").defer(*_BULKY),
        Suggestion.objects.undecided(),
    )


def _waiting_row(item_id: str) -> Row:
    """The row that an id names, whatever its last part."""
    parts = _ID.fullmatch(item_id)
    row = _MODELS[parts[1]].objects.filter(pk=parts[2]).first() if parts else None
    if row is None:
        raise ConfigError(f"The inbox has no item {item_id[:80]!r}. `pawl inbox` lists them.")
    if reason := _why_it_does_not_wait(row):
        raise ConflictError(reason)
    return row


def _why_it_does_not_wait(row: Row) -> str:
    """Empty if it does wait."""
    match row:
        case Question() if row.choice:
            return f"This question has been answered already, by {row.answered_by}: {row.choice}."
        case Question() if not row.is_open:
            return "This question no longer applies."
        case Mission() if not row.awaits_plan_approval:
            return f"{row} has no plan that waits for approval."
        case TaskCard() | Suggestion() if row.state != "proposed":
            by_whom = f", by {row.decided_by}" if row.decided_by else ""
            return f"{row.key if isinstance(row, TaskCard) else row} is {row.state} already{by_whom}."
    return ""


def _require_unchanged(row: Row, item_id: str) -> None:
    current = id_of(row)
    if current.startswith(f"{item_id}-"):
        raise ConfigError(f"{item_id} is only the start of an id. Give all of it, as `pawl inbox` lists it.")
    if current != item_id:
        name = f"The plan of {row}" if isinstance(row, Mission) else str(row)
        raise ConflictError(f"{name} has changed since you saw it. Read it again.")


def _digest(texts: Iterable[str]) -> str:
    return hashlib.sha256(repr(list(texts)).encode()).hexdigest()[:6]


def _in_the_inbox(anchor: str) -> str:
    return f"{reverse('inbox')}#{anchor}"


def _question_item(question: Question) -> InboxItem:
    card = question.card
    is_change = question.kind == QuestionKind.LANDING
    return InboxItem(
        id=id_of(question),
        kind=ItemKind.CHANGE if is_change else ItemKind.QUESTION,
        title=card.title if card and is_change else " ".join(gist(question.text).split())[:300],
        url=reverse("card-change", args=[question.card_id]) if is_change else _in_the_inbox(f"question-{question.pk}"),
        text=question.text,
        choices=tuple(question.choices),
        project_id=question.mission.project_id,
        row=question,
        mission=question.mission,
        card=card,
        since=question.asked_at,
    )


def _plan_item(mission: Mission) -> InboxItem:
    return InboxItem(
        id=id_of(mission),
        kind=ItemKind.PLAN,
        title=mission.title,
        url=_in_the_inbox(f"plan-{mission.pk}"),
        text=mission.load_state().plan_summary,
        choices=_YES_OR_NO,
        project_id=mission.project_id,
        row=mission,
        mission=mission,
    )


def _follow_up_item(card: TaskCard) -> InboxItem:
    return InboxItem(
        id=id_of(card),
        kind=ItemKind.FOLLOW_UP,
        title=card.title,
        url=_in_the_inbox(f"follow-up-{card.pk}"),
        text=card.spec.brief,
        choices=_YES_OR_NO,
        project_id=card.mission.project_id,
        row=card,
        mission=card.mission,
        card=card,
    )


def _suggestion_item(suggestion: Suggestion) -> InboxItem:
    return InboxItem(
        id=id_of(suggestion),
        kind=ItemKind.SUGGESTION,
        title=suggestion.title,
        url=_in_the_inbox(id_of(suggestion)),
        text=suggestion.brief,
        choices=_YES_OR_NO,
        project_id=suggestion.project_id,
        row=suggestion,
        since=suggestion.created_at,
    )
