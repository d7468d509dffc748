"""Turning a rework's packet into the wish to resume its worker's conversation."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from runs.attempt.resuming import Resumption
from runs.attempt.workspace import Workspace
from runs.card.records.packet import Packet
from runs.card.running.prompts import prompt_sections
from runs.card.running.resumed_prompt import resumed_prompt
from runs.git.repository import Repository

_MOST_LANDED = 30


def resumption_of(
    packet: Packet, workspace: Workspace, result_file: Path, notes: Sequence[str], tell: Callable[[str], None]
) -> Resumption | None:
    """None if the attempt has no conversation to resume."""
    turn = packet.earlier_turn
    if turn is None:
        return None
    sections = prompt_sections(packet, result_file, notes=notes)
    landed = _landed(workspace.checkout.repository, turn.base, packet.base)
    prompt = resumed_prompt(packet, turn, sections, os.path.realpath(workspace.cwd), landed)
    obstacle = "" if turn.route == (packet.route or "") else f"its conversation was on another route, {turn.route}"
    return Resumption(turn.conversation, prompt, tell, obstacle)


def earlier_folder(packet: Packet) -> str:
    """Where the conversation's paths lead, and so the checkout to prefer. Empty if there is no conversation."""
    return packet.earlier_turn.conversation.folder if packet.earlier_turn else ""


def _landed(repository: Repository, then: str, now: str) -> str:
    """The latest of the commits that the branch has gained, one a line."""
    if then == now or not repository.resolve(then):
        return ""
    commits = f"{then}..{now}"
    return repository.git("log", "--no-show-signature", "--first-parent", f"-{_MOST_LANDED}", "--format=%h %s", commits)
