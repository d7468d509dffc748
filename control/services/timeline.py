"""What people have done to a card: their answers, reviews and decisions, each with who made it."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from control.models import AuditEntry, TaskCard
from control.models.cards import CardState, Origin
from control.models.questions import QuestionKind
from control.services.reviews import Comment

# The audit log's actions that a timeline shows. Answers, reviews and questions to agents have rows of their own.
_ON_THE_CARD = {
    "card.added": "added the card",
    "card.edited": "edited the card",
    "card.approved": "approved the card",
    "card.rejected": "rejected the card",
    "card.cancelled": "cancelled the card",
    "card.retried": "retried the card",
    "card.claimed": "claimed the card",
    "card.released": "released the card",
    "card.reported": "reported work on the card",
    "card.run_locally": "had the card run locally",
}
_PLAN_APPROVED = "plan.approved"
_MISSION_CANCELLED = "mission.cancelled"
_ON_ITS_MISSION = {_PLAN_APPROVED: "approved the plan", _MISSION_CANCELLED: "cancelled the mission"}
_ATTEMPT_STOPPED = "attempt.stopped"


@dataclass(frozen=True)
class PersonsAct:
    at: datetime
    actor: str
    did: str
    words: str = ""  # the person's own
    about: str = ""  # the question that they answered


def acts_on(card: TaskCard) -> list[PersonsAct]:
    """The newest first."""
    return sorted([*_answers(card), *_reviews(card), *_decisions(card)], key=lambda act: act.at, reverse=True)


def _answers(card: TaskCard) -> Iterator[PersonsAct]:
    reviewed = set(card.reviews.values_list("author", "commit"))
    for question in card.questions.exclude(answered_at=None):
        assert question.answered_at
        is_a_review = question.kind == QuestionKind.LANDING and (question.answered_by, question.commit) in reviewed
        if not is_a_review:
            did = f"answered “{question.choice}”"
            yield PersonsAct(question.answered_at, question.answered_by, did, question.answer, question.text)


def _reviews(card: TaskCard) -> Iterator[PersonsAct]:
    for review in card.reviews.all():
        comments = (str(Comment.model_construct(**comment)) for comment in review.comments)
        words = "\n\n".join(filter(None, (review.text, *comments)))
        change = f"the change {review.commit[:10]}".strip()
        yield PersonsAct(
            review.created_at, review.author, f"reviewed {change}, and {review.get_effect_display()}", words
        )


def _decisions(card: TaskCard) -> Iterator[PersonsAct]:
    mission = card.mission
    logged = AuditEntry.objects.filter(at__gte=mission.created_at)
    stopped = {f"{mission} #{number}": number for number in card.attempts.values_list("number", flat=True)}
    actions = [*_ON_THE_CARD, *_ON_ITS_MISSION, _ATTEMPT_STOPPED]
    entries = list(logged.filter(action__in=actions, target__in=[str(card), str(mission), *stopped]))
    added_at = max((entry.at for entry in entries if entry.action == "card.added"), default=mission.created_at)
    for entry in entries:
        if entry.action == _ATTEMPT_STOPPED:
            yield PersonsAct(entry.at, entry.actor, f"stopped attempt {stopped[entry.target]}")
        elif entry.action in _ON_THE_CARD:
            yield PersonsAct(entry.at, entry.actor, _ON_THE_CARD[entry.action], entry.detail)
        elif entry.at >= added_at and _was_touched_by(entry.action, card):
            yield PersonsAct(entry.at, entry.actor, _ON_ITS_MISSION[entry.action])


def _was_touched_by(action: str, card: TaskCard) -> bool:
    if action == _MISSION_CANCELLED:
        return card.state == CardState.CANCELLED
    return card.origin not in (Origin.FOLLOW_UP, Origin.MERGE)
