"""A card's steps as its page and the API show them."""

from dataclasses import dataclass, field

from control.models import Attempt, TaskCard
from control.models.cards import CardState
from control.models.step_outline import StepState, outline
from runs.card.records.packet import Kind

# That of the step in hand, by its card's. In any other, it waits.
_STATE_IN_HAND: dict[str, StepState] = {
    CardState.WORKING: StepState.WORKING,
    CardState.BLOCKED: StepState.BLOCKED,
    CardState.FAILED: StepState.FAILED,
    CardState.CANCELLED: StepState.CANCELLED,
}


@dataclass
class ShownStep:
    key: str
    brief: str
    paths: list[str]
    state: StepState
    commit: str  # the one that landed, or else the one that holds its work
    has_landed: bool
    attempt_id: int | None  # of its latest
    attempt_number: int | None
    steps: list["ShownStep"] = field(default_factory=list)


def tree_of(card: TaskCard) -> list[ShownStep]:
    """The card's steps, each with those inside it."""
    if not card.spec.steps:
        return []
    in_hand = _STATE_IN_HAND.get(card.state, StepState.WAITING) if card.has_started else StepState.WAITING
    works = Attempt.objects.filter(card=card, kind__in=(Kind.WORK, Kind.RECOVER))
    numbers = dict(works.values_list("pk", "number"))
    running = works.filter(is_open=True).values_list("pk", flat=True).last()
    top: list[ShownStep] = []
    by_key: dict[str, ShownStep] = {}
    for row in outline(card.spec, card.load_progress(), in_hand):
        step = row.placed.step
        attempt = running if running and row.state is StepState.WORKING and not step.steps else row.attempt
        shown = ShownStep(
            key=step.key,
            brief=step.brief,
            paths=step.paths,
            state=row.state,
            commit=row.commit,
            has_landed=row.has_landed,
            attempt_id=attempt,
            attempt_number=numbers.get(attempt or 0),
        )
        by_key[step.key] = shown
        siblings = by_key[row.placed.groups[-1].key].steps if row.placed.groups else top
        siblings.append(shown)
    return top
