"""What a worker is told when it resumes its conversation: only what it doesn't know yet."""

from collections.abc import Mapping, Sequence
from hashlib import sha256
from pathlib import Path

from runs.card.records.earlier_turn import EarlierTurn
from runs.card.records.packet import Packet
from runs.card.running.prompts import join_sections, prompt_sections
from runs.files.text import fenced

_OPENING = (
    "You go on with your work on the same card. Below is what is new. "
    "A section replaces the earlier one of its name, and the others still hold."
)
_SAID_EACH_TIME = ("Why this is attempt ", "Your last answer ", "The checkout", "How to answer")


def told_by(packet: Packet) -> dict[str, str]:
    """A digest of each section that needn't be repeated to a worker that had this packet, by heading."""
    return {
        heading: _digest(body)
        for heading, body in prompt_sections(packet, Path()).items()
        if body and not heading.startswith(_SAID_EACH_TIME)
    }


def resumed_prompt(packet: Packet, turn: EarlierTurn, sections: Mapping[str, str], folder: str, landed: str) -> str:
    """`sections` are those of the whole prompt. `landed` lists the commits that the branch has gained."""
    new = {heading: body for heading, body in sections.items() if turn.told.get(heading) != _digest(body)}
    withdrawn = [heading for heading in turn.told if not sections.get(heading)]
    changes = {
        "Where you are now": f"{_folder(turn, folder)}\n\n{_files(packet, turn)}",
        "Landed since your last turn": landed and f"The checkout has these too:\n\n{fenced(landed)}",
        "Sections that no longer apply": "\n".join(f"- {heading}" for heading in withdrawn),
    }
    return join_sections(_OPENING, changes | new)


def notes_for_a_fresh_start(packet: Packet) -> Sequence[str]:
    """The summary that stands in for the conversation, should that not be resumed."""
    turn = packet.earlier_turn
    if not (turn and turn.summary):
        return []
    return [f"The worker before you, whose conversation you don't have, ended with:\n\n{fenced(turn.summary)}"]


def _folder(turn: EarlierTurn, folder: str) -> str:
    if folder == turn.conversation.folder:
        return f"The current folder is {folder}, as before."
    return (
        f"The current folder is now {folder}. Your earlier one, {turn.conversation.folder}, may be another agent's by "
        "now: never read, write or run anything there, and use no path from your earlier turns as it stands."
    )


def _files(packet: Packet, turn: EarlierTurn) -> str:
    work = packet.work.get(packet.lane)
    if work is None:
        holds = "It holds no earlier work on this card."
    elif work == turn.commit:
        holds = "It holds your earlier work."
    else:
        holds = "It holds the card's work so far, which may differ from what you left."
    return f"{holds} It was checked out anew, and nothing that you started is running. Read a file before you edit it."


def _digest(body: str) -> str:
    return sha256(body.encode(errors="replace")).hexdigest()[:16]
