"""What an edit of its steps does to a card that has begun."""

from django.utils import timezone

from control.captain import stepping, writing
from control.models import TaskCard
from control.models.step_outline import step_in_hand
from runs.card.settings.card_steps import leaves
from runs.card.settings.spec import CardSpec
from runs.errors import ConfigError


def follow_edit(card: TaskCard, old: CardSpec, new: CardSpec) -> None:
    """Keep the steps that are done. A step that had failed for good is tried again. The caller saves the card."""
    if card.merges:
        raise ConfigError("A merge lands as one commit, so it can't have steps.", "steps")
    if not card.has_started:
        return
    progress = card.load_progress()
    done = leaves(old.steps)[: len(progress.finished_steps)]
    now = [placed.step for placed in leaves(new.steps)]
    for number, placed in enumerate(done):
        if now[number : number + 1] != [placed.step]:
            cause = f"The step “{placed.key}” is done, so it must stay as it is, and in its place."
            raise ConfigError(f"{cause} Add a step after it.", "steps")
    before = step_in_hand(old, progress)
    progress.failed_step = None
    after = step_in_hand(new, progress)
    if (before and before.key) != (after and after.key):  # the work in hand must not get into another step's commit
        writing.fence(card.attempts.all(), "its card was given other steps", timezone.now())
        card.questions.update(is_open=False)
        stepping.begin_next(progress)
    card.store_progress(progress)
