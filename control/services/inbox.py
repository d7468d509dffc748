"""All that waits for a person, as one list of items with ids.

An id names what was shown: `question-5`, `plan-3-9f2c1a`, `card-12-07be44` or `suggestion-7-0`. Its last part changes
with the item's content, so a decision never falls on something that the person hasn't seen. A question needs no such
part, since it never changes: another commit gets another question.
"""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from functools import cache

from django.db.models import QuerySet
from django.urls import reverse

from control.models import Mission, Question, Suggestion, TaskCard
from control.models.cards import CardState
from control.models.questions import QuestionKind
from runs.files.text import gist

Row = Mission | TaskCard | Question | Suggestion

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
