"""A question's subject was once one text: a lane, a commit, "role:NAME" or "route:NAME"."""

from control.captain.decision import PendingDecision
from control.captain.snapshot import OpenQuestion
from control.models.questions import QuestionKind, Subject


class Ask(OpenQuestion):
    """An open question, made from its old arguments."""

    def __init__(
        self,
        topic: QuestionKind,
        text: str,
        choices: list[str],
        card: str | None = None,
        subject: str = "",
        attempt: int | None = None,
        id: int = 0,
        choice: str = "",
        answer: str = "",
        by: str = "",
    ) -> None:
        super().__init__(topic, text, choices, card, _parse_subject(topic, subject), attempt, id, choice, answer, by)


def ask(
    self: PendingDecision,
    topic: QuestionKind,
    text: str,
    choices: tuple[str, ...] = ("retry", "cancel"),
    *,
    subject: str = "",
    of_all: bool = False,
) -> None:
    """The old method `ask` of a decision."""
    self.ask_person(topic, text, choices, about=_parse_subject(topic, subject), for_mission=of_all)


def _subject_as_text(question: OpenQuestion) -> str:
    return question.about.label


subject = property(_subject_as_text)


def _parse_subject(kind: QuestionKind, text: str) -> Subject:
    if kind == QuestionKind.LANDING:
        return Subject(commit=text)
    if kind == QuestionKind.ROUTE:
        what, _, name = text.partition(":")
        return Subject(role=name) if what == "role" else Subject(route=name)
    return Subject(lane=text)
