"""Deciding on an item of the inbox by its id, if it still waits and is as the person saw it."""

import re

from control.models import Mission, Question, Suggestion, TaskCard, User
from control.models.questions import QuestionKind
from control.services import cards, consequences, missions, permissions, reviews, suggestions
from control.services.inbox import InboxItem, ItemKind, Row, id_of, item_of
from runs.errors import ConfigError, ConflictError

_ID = re.compile(r"(plan|card|question|suggestion)-([0-9]{1,18})(?:-([0-9a-f]{1,18}))?")
_MODELS: dict[str, type[Row]] = {"plan": Mission, "card": TaskCard, "question": Question, "suggestion": Suggestion}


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
