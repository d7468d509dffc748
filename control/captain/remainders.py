"""The card that holds what is left when only a card's first steps land."""

import re
from collections.abc import Collection
from itertools import count

from control.captain.snapshot import MissionSnapshot
from control.models.cards import CardState
from control.models.progress import Progress
from control.models.step_outline import finished_keys
from runs.card.settings.card_steps import without
from runs.card.settings.spec import CardSpec
from runs.files.text import printable

_TITLE = "The rest of: "
_FINDING_CHARS = 4000
# As much as a person may write, so that the card can still be edited.
_TITLE_CHARS = 300
_BRIEF_CHARS = 100_000


def remainder_of(spec: CardSpec, progress: Progress, taken: Collection[str]) -> CardSpec:
    """The card with only the step that failed and those after it. `taken` are the keys of the mission's cards."""
    failed = progress.failed_step
    assert failed
    finished = [step.key for step in progress.finished_steps]
    saved = f"Its work was left out, and is saved as commit {failed.commit}." if failed.commit else "It left no work."
    paragraphs = [
        f"This is the rest of the card “{spec.key}”, of which these steps have landed: {finished_keys(progress)}. "
        f"The step “{failed.key}” failed. {saved} The last time, {printable(failed.finding)[:_FINDING_CHARS]}",
        spec.brief,
    ]
    own = {
        "key": _new_key(spec.key, taken),
        "title": (_TITLE + whole_title(spec))[:_TITLE_CHARS].strip(),
        "brief": "\n\n".join(paragraphs)[:_BRIEF_CHARS].strip(),
        "needs": [*spec.needs, spec.key],
        "steps": without(spec.steps, finished),
    }
    return spec.model_copy(update=own)


def whole_title(spec: CardSpec) -> str:
    """Its title or, for a remainder, that of the card which it goes on from."""
    return spec.title.removeprefix(_TITLE)


def landed_in_part(snapshot: MissionSnapshot) -> list[str]:
    """The keys of the cards with a step that no remainder has landed."""
    cards = snapshot.cards

    def is_whole(key: str) -> bool:
        return cards[key].state == CardState.DONE and (not cards[key].remainder or is_whole(cards[key].remainder))

    return [card.key for card in cards.values() if card.remainder and not is_whole(card.key)]


def _new_key(key: str, taken: Collection[str]) -> str:
    stem = re.sub(r"-rest(-\d+)?$", "", key)[:70]
    candidates = (f"{stem}-rest" if number == 1 else f"{stem}-rest-{number}" for number in count(1))
    return next(candidate for candidate in candidates if candidate not in taken)
