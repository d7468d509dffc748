"""Adding, changing and deciding on a mission's cards."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.utils import timezone

from control.captain import writing
from control.captain.proposals import new_key
from control.models import Mission, TaskCard, User
from control.models.cards import ABANDONED, CardState, Origin
from control.models.progress import PlanState, Progress
from control.models.step_progress import with_remainders
from control.services import audit, step_edits
from control.services.missions import acting_on, halt
from runs.card.records.packet import Halt
from runs.card.settings.definition import MAX_CARDS
from runs.card.settings.spec import CardError, CardSpec, check_graph
from runs.errors import ConfigError, ConflictError
from runs.files.text import printable
from runs.toml_schema import validate_strictly

# A change to any of these leaves nothing of the earlier attempts' lanes and phases to build on.
_SHAPE = {"pipeline", "lanes", "best_of", "objective", "script", "executor"}


@contextmanager
def holding(card: TaskCard, by: User, action: str, detail: str = "", *, reopens: bool = False) -> Iterator[TaskCard]:
    """The card as it is now, with its mission locked. It is saved afterwards."""
    with acting_on(card.mission_id, by, reopens=reopens) as mission:
        current = mission.cards.filter(pk=card.pk).first()
        if current is None:
            raise ConflictError("This card is gone, with the plan that it was part of.")
        yield current
        current.save()
        audit.record(by, f"card.{action}", current, detail)


@contextmanager
def progress_of(card: TaskCard) -> Iterator[Progress]:
    """The card's progress, which is stored on the card afterwards."""
    progress = card.load_progress()
    yield progress
    card.store_progress(progress)


def add(mission: Mission, fields: dict[str, Any], *, by: User) -> TaskCard:
    with acting_on(mission.pk, by, reopens=True) as mission:
        keys = set(mission.cards.values_list("key", flat=True))
        spec = _checked(mission, {"key": new_key(str(fields.get("title")), keys), **fields})
        if spec.key in keys or len(keys) >= MAX_CARDS:
            raise ConfigError(f"A card's key must be new, and a mission has at most {MAX_CARDS:,} cards.", "key")
        card = mission.cards.create(
            **TaskCard.columns(spec),
            position=mission.last_position() + 1,
            state=_first_state(mission),
        )
        audit.record(by, "card.added", card)
    return card


def edit(card: TaskCard, changes: dict[str, Any], *, by: User) -> None:
    """Change a card. Work in hand is stopped and saved, and goes back to its worker: no verdict outlives an edit."""
    with holding(card, by, "edited", ", ".join(changes)) as card:
        _edit(card, changes)


def move(card: TaskCard, position: int, *, by: User) -> None:
    """Put the card at `position`, counted from 0. Of the cards that are ready, the earlier starts first."""
    with holding(card, by, "moved", str(position)) as card:
        others = list(card.mission.cards.exclude(pk=card.pk).only("position", "mission"))
        others.insert(max(position, 0), card)
        moved = [(number, each) for number, each in enumerate(others) if each.position != number]
        for number, each in moved:
            each.position = number
        TaskCard.objects.bulk_update([each for _, each in moved], ["position"], batch_size=200)


def approve(card: TaskCard, changes: dict[str, Any] | None = None, *, by: User) -> None:
    with holding(card, by, "approved", f"with another {' and '.join(changes)}" if changes else "") as card:
        _decide(card, CardState.WAITING, by)
        if card.mission.plan_state != PlanState.APPROVED:
            raise ConflictError(f"{card.key} is part of a plan. Approve the plan as a whole.")
        if changes:
            _edit(card, changes)


def reject(card: TaskCard, reason: str, *, by: User) -> None:
    with holding(card, by, "rejected", reason) as card:
        _decide(card, CardState.REJECTED, by)
        card.reason = printable(reason.strip())


def cancel(card: TaskCard, *, by: User) -> None:
    with holding(card, by, "cancelled") as card:
        if card.is_settled:
            raise ConflictError(f"{card.key} is {card.state} already.")
        _set_state(card, CardState.CANCELLED, by)
        card.questions.update(is_open=False)
        _recall(card)


def retry(card: TaskCard, *, by: User) -> None:
    """Give the card all its attempts again, from the work that it has so far."""
    with holding(card, by, "retried", reopens=True) as card:
        if card.state not in ABANDONED and not card.questions.filter(is_open=True).exists():
            raise ConflictError(f"{card.key} is {card.state}, so there is nothing to retry.")
        _set_state(card, _first_state(card.mission), by)
        card.reason = ""
        card.questions.update(is_open=False)
        _recall(card)
        if card.has_started:
            with progress_of(card) as progress:
                progress.forgive()


def _first_state(mission: Mission) -> CardState:
    """The state of a new or retried card. Until the plan is approved, it is part of the plan."""
    return CardState.WAITING if mission.plan_state == PlanState.APPROVED else CardState.PROPOSED


def _decide(card: TaskCard, state: CardState, by: User) -> None:
    """Approve or reject a card that is still only proposed."""
    if card.state != CardState.PROPOSED:
        by_whom = f", by {card.decided_by}" if card.decided_by else ""
        raise ConflictError(f"{card.key} is {card.state} already{by_whom}.")
    _set_state(card, state, by)


def _set_state(card: TaskCard, state: CardState, by: User) -> None:
    card.state = state
    card.decided_by = str(by)
    card.decided_at = timezone.now()


def _edit(card: TaskCard, changes: dict[str, Any]) -> None:
    if card.state == CardState.DONE:
        raise ConflictError(f"{card.key} has landed. Add a new card instead.")
    old = card.spec
    new = _checked(card.mission, {**old.model_dump(mode="json"), **changes})
    changed = {name for name in CardSpec.model_fields if getattr(old, name) != getattr(new, name)}
    if "key" in changed:
        raise ConfigError("A card's key can't change, since other cards name it.", "key")
    is_reshaped = changed & _SHAPE or bool(old.steps) != bool(new.steps)
    if "steps" in changed:
        step_edits.follow_edit(card, old, new)
    for name, value in TaskCard.columns(new).items():
        setattr(card, name, value)
    if changed and card.state == CardState.PROPOSED and card.origin == Origin.PLAN:
        card.origin = Origin.PERSON  # so that it stays if the rest is planned again
    if not (changed and card.has_started):
        return
    if is_reshaped:
        card.questions.update(is_open=False)
        writing.fence(card.attempts.all(), "its card was given another shape", timezone.now())
        card.store_progress(None)
    else:
        card.questions.filter(choice="").update(is_open=False)
        _recall(card)


def _recall(card: TaskCard) -> None:
    """Stop its attempts. The captain keeps their work, and acts on nothing else that they report."""
    if card.has_started:
        halt(card.attempts.all(), Halt.HOLD)
        with progress_of(card) as progress:
            progress.edited = True


def _checked(mission: Mission, fields: dict[str, Any]) -> CardSpec:
    """Check a card that a person wrote, alone and then against its mission."""
    spec = validate_strictly(CardSpec, fields, "The card")
    needs = {key: needed.split() for key, needed in mission.cards.values_list("key", "needs")} | {spec.key: spec.needs}
    remainders = mission.cards.remainders_by_key()
    try:
        mission.definition.check_card(spec)
        check_graph({key: with_remainders(key, wanted, remainders.get) for key, wanted in needs.items()})
    except CardError as error:
        cause = str(error)
        raise ConfigError(f"{cause[0].upper()}{cause[1:]}.", error.key) from None
    return spec
