"""What an attempt is told about its card's steps."""

import textwrap

from control.captain import describing
from control.captain.decision import PendingDecision
from control.captain.remainders import whole_title
from control.models.step_outline import outline_words, part_words
from runs.card.records.packet import Kind, Packet
from runs.card.records.step_orders import StepOrder
from runs.card.settings.card_steps import PlacedStep, leaves
from runs.git.messages import WIDTH, compose

_SHORTEST_TITLE = 24


def with_steps(decision: PendingDecision, packet: Packet) -> Packet:
    """The packet, with the card's steps if it has any."""
    if not (decision.card and decision.spec.steps):
        return packet
    progress = decision.progress
    in_hand = decision.step
    reached = leaves(decision.spec.steps)
    reworks = list(dict.fromkeys(rework.description for rework in progress.step_reworks))
    for placed, finished in zip(reached, progress.finished_steps, strict=False):
        order = StepOrder(key=placed.key, bounds=placed.bounds, commit=finished.commit)
        if packet.message:
            order.message = _commit_message(decision, placed, [finished.description])
        if packet.message and reworks:
            order.amended_message = _commit_message(decision, placed, [finished.description, *reworks])
        packet.card_steps.append(order)
    sections = {"The card's steps": outline_words(decision.spec, progress)}
    if in_hand:
        packet.card_step = in_hand.key
        packet.card_steps.append(StepOrder(key=in_hand.key, bounds=in_hand.bounds))
        sections[f"The step in hand: {in_hand.key}"] = _task_of(in_hand, packet.kind)
    elif packet.kind is Kind.WORK:
        packet.origin = None  # a rework may answer the auditor, and change nothing
        sections["This attempt"] = (
            "It is on no one step, but on the whole change of the steps that are done. Don't do them again. "
            "Change only files that one of them may change."
        )
    if progress.failed_step:
        packet.acceptance = (
            f"Only a part of the card is to land: {part_words(decision.spec, progress)}. Hold the change to the briefs "
            "of those steps alone, and not to the whole card's. It must be sound without the step that failed and the "
            "deferred ones, which become another card, and must not do them."
        )
    packet.briefing = sections | packet.briefing
    patterns = (pattern for step in packet.card_steps for paths in step.bounds for pattern in paths)
    packet.protection.exempt_paths += [pattern for pattern in dict.fromkeys(patterns) if pattern.strip("*/. ")]
    return packet


def _task_of(placed: PlacedStep, kind: Kind) -> str:
    parts = [f"It is part of “{group.key}”. {group.brief}".strip() for group in placed.groups]
    parts.append(placed.step.brief)
    if kind is Kind.WORK:
        parts.append("Do this step alone, and leave the gate green. Each later step has an attempt of its own.")
        parts += [f"Change only: {', '.join(paths)}" for paths in placed.bounds]
    else:
        parts.append("Judge this step alone. The change below also holds the steps that are done.")
    return "\n\n".join(filter(None, parts))


def _commit_message(decision: PendingDecision, placed: PlacedStep, descriptions: list[str]) -> str:
    spec = decision.spec
    progress = decision.progress
    whole = whole_title(spec)
    title = textwrap.shorten(whole, max(WIDTH - len(placed.key) - 2, _SHORTEST_TITLE), placeholder="...")
    keys = [each.key for each in leaves(spec.steps)]
    of_what = "the card" if whole == spec.title else "the rest of the card"
    place = f"This is step {keys.index(placed.key) + 1} of {len(keys)} of {of_what}: {whole}"
    paragraphs = [*dict.fromkeys(descriptions), describing.task_words(placed.step.brief), place]
    if failed := progress.failed_step:
        paragraphs.append(
            f"Only a part of the card lands: {part_words(spec, progress)}. "
            f"The step “{failed.key}” failed, and the rest is left to another card."
        )
    evidence = {"Checked": "together with the card's other steps that land", **describing.evidence(decision)}
    trailers = describing.trailers(decision) | {"Pawl-Step": placed.key}
    return compose(f"{title}: {placed.key}", "\n\n".join(paragraphs), evidence, trailers)
