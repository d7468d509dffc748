"""A person's review of a change, and how it gets back to the agent."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field

from control.models import Attempt, Review, TaskCard, User
from control.models.cards import ABANDONED, CardState
from control.services import cards, changes, experiments, missions, permissions
from runs.card.records.packet import Halt
from runs.errors import ConfigError, ConflictError
from runs.files.text import printable

Words = Annotated[str, AfterValidator(lambda text: printable(text).strip())]
_MOST_CHARACTERS = 50_000  # it all goes into a prompt


class Comment(BaseModel):
    path: Words = Field(min_length=1, max_length=4096)
    line: int = Field(ge=1, le=10**9)
    side: Literal["new", "old"] = Field("new", description="`old` counts a removed line in the file as it was.")
    quote: Words = Field("", max_length=2000, description="The line's text, by which the agent finds it later.")
    text: Words = Field(min_length=1)

    def __str__(self) -> str:
        line = "removed line" if self.side == "old" else "line"
        place = f"{self.path}, {line} {self.line}:"
        return "\n".join(filter(None, (place, self.quote and f"> {self.quote}", self.text)))


class Remarks(BaseModel):
    text: Words = Field("", description="On the change as a whole.")
    comments: list[Comment] = Field([], max_length=200)

    def words(self) -> str:
        said = "\n\n".join(filter(None, (self.text, *map(str, self.comments))))
        if len(said) > _MOST_CHARACTERS:
            raise ConfigError(f"A review has at most {_MOST_CHARACTERS:,} characters. Shorten it.", "text")
        return said

    def finding(self, about: str) -> str:
        if not self.words():
            raise ConfigError("The review is empty. Comment on a line, or say what should change.", "text")
        return f"A review of {about}:\n\n{self.words()}"


def comment(attempt: Attempt, remarks: Remarks, *, by: User) -> Review:
    """Send a review of an attempt to its agent: as rework on a card, or as guidance on an experiment."""
    permissions.require_operator(by)
    if attempt.card:
        return _send_back(attempt.card, attempt.commit, remarks, by, attempt)
    if not attempt.experiment:
        raise ConflictError("A planner changes no file. Answer its plan in the inbox instead.")
    fate = "kept" if attempt.is_kept else "not kept"
    experiments.tell(attempt.experiment, remarks.finding(f"iteration {attempt.number} (its change was {fate})"), by=by)
    return _note(remarks, Review.Effect.GUIDANCE, by, attempt=attempt, commit=attempt.commit)


def request_changes(card: TaskCard, commit: str, remarks: Remarks, *, by: User) -> Review:
    permissions.require_operator(by)
    if commit != changes.current(card) and not card.attempts.filter(commit=printable(commit)).exists():
        raise ConfigError(f"{card.key} has had no such commit. Give the one that you read.", "commit")
    return _send_back(card, commit, remarks, by, None)


def approve(card: TaskCard, commit: str, remarks: Remarks, *, by: User) -> Review:
    """Let the commit land. It must be the one that waits, so that what was shown is what lands."""
    permissions.require_operator(by)
    question = changes.awaited_approval(card)
    if question is None or question.commit != commit:
        raise ConflictError(f"That change to {card.key} doesn't wait for approval now. Load the card's change again.")
    missions.answer(question, "approve", remarks.words(), by=by)
    return _note(remarks, Review.Effect.APPROVAL, by, card=card, commit=commit)


def _send_back(card: TaskCard, commit: str, remarks: Remarks, by: User, attempt: Attempt | None) -> Review:
    finding = remarks.finding(f"the change to “{card.key}”" + (f" (commit {commit[:10]})" if commit else ""))
    about = {"card": card, "commit": commit, "attempt": attempt}
    if card.state == CardState.DONE:
        fields = {"title": f"Address the review of {card.title}"[:300], "brief": finding, "needs": [card.key]}
        new_card = cards.add(card.mission, fields | card.spec.model_dump(include={"labels"}), by=by)
        return _note(remarks, Review.Effect.NEW_CARD, by, new_card=new_card, **about)
    if question := changes.awaited_approval(card):
        missions.answer(question, "rework", finding, by=by)
    else:
        _interrupt(card, finding, by)
    return _note(remarks, Review.Effect.REWORK, by, **about)


def _interrupt(card: TaskCard, finding: str, by: User) -> None:
    with cards.holding(card, by, "reviewed", finding) as card:
        if card.is_settled or not card.has_started:
            remedy = "Retry it first" if card.state in ABANDONED else "Load it again"
            raise ConflictError(f"{card.key} is {card.state}, with no work in hand to send back. {remedy}.")
        card.questions.filter(choice="").update(is_open=False)
        missions.halt(card.attempts.all(), Halt.HOLD)
        with cards.progress_of(card) as progress:
            progress.edited = True
            progress.request_changes(str(by), finding)


def _note(remarks: Remarks, effect: Review.Effect, by: User, **about: object) -> Review:
    return Review.objects.create(author=str(by), effect=effect, **remarks.model_dump(), **about)
