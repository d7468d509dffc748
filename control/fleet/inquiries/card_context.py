"""How an attempt's work stands in its card now, which its agent can't remember."""

from control.models import Attempt, TaskCard
from control.models.progress import Progress
from control.models.step_outline import outline_words, part_words, step_in_hand
from runs.card.records.packet import Kind, Packet

_LEFT_OUT = "Your work was left out of the card's change. The change below is that work, and not the card's."


def holder_of_the_change(attempt: Attempt) -> Attempt:
    """The attempt whose diff its agent is shown: for the one that answers for a card, that of all the card's work."""
    card = attempt.card
    if card is None or not attempt.commit:
        return attempt
    progress = card.load_progress()
    if attempt.commit == progress.commit or attempt != card.attempts.all().maker_of(progress):
        return attempt
    combined = card.attempts.filter(kind=Kind.LAND, commit=progress.commit or "", number__gt=attempt.number)
    whole = combined.exclude(commit="").last()
    return whole if whole and "changes.diff" in whole.files() else attempt


def place_in_the_card(attempt: Attempt) -> list[str]:
    """Paragraphs on the card's steps, and on whether the attempt's work is in the card's change."""
    card = attempt.card
    if card is None:
        return []
    progress = card.load_progress()
    step = Packet.model_validate_json(attempt.packet).card_step
    paragraphs = []
    if step:
        paragraphs.append(f"You were on the step “{step}”. The change below also holds the steps before it.")
    if attempt.kind == Kind.WORK and _is_left_out(attempt, step, card, progress):
        paragraphs.append(_LEFT_OUT)
    elif holder_of_the_change(attempt) != attempt:
        paragraphs.append("The change below is the card's whole change, of which others may have made parts.")
    if card.spec.steps:
        paragraphs.append(f"The card's steps now:\n\n{outline_words(card.spec, progress)}")
    if failed := progress.failed_step:
        paragraphs.append(
            f"The card's change is only {part_words(card.spec, progress)}. "
            f"The step “{failed.key}” failed for good. The last time, {failed.finding}"
        )
    return paragraphs


def _is_left_out(attempt: Attempt, step: str, card: TaskCard, progress: Progress) -> bool:
    """Whether its step was given up or removed, or another try has won."""
    if step:
        in_hand = step_in_hand(card.spec, progress)
        is_finished = any(finished.key == step for finished in progress.finished_steps)
        return not (is_finished or (in_hand and in_hand.key == step))
    if attempt.lane and progress.winner:
        return not card.attempts.filter(pk=progress.winner, lane=attempt.lane).exists()
    return False
