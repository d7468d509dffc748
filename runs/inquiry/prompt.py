"""The prompt of an inquiry."""

from collections.abc import Mapping, Sequence

from runs.files.text import fenced
from runs.inquiry.records import InquiryPacket

_ROLE = """\
# A question about your work

A person asks about the work that you did. Answer in plain text, briefly, and say so where you don't know. You may read
the files in this checkout. Change none: whatever you write is dropped, and your answer changes no verdict. Write no
result file: what you say is the answer."""


def build_prompt(packet: InquiryPacket, background: Mapping[str, str], diff: str, notes: Sequence[str]) -> str:
    """`background` is what the agent doesn't remember. `notes` are about the checkout and the diff."""
    earlier = (f"Question:\n{fenced(each.question)}\n\nAnswer:\n{fenced(each.answer)}" for each in packet.earlier)
    sections = {
        **background,
        "How the attempt ended": packet.ending,
        "The change": fenced(diff, "diff") if diff else "No change has been saved.",
        "Notes": "\n\n".join(notes),
        "Earlier questions": "\n\n".join(earlier),
        "The question": packet.question,
    }
    parts = [f"## {heading}\n\n{text.strip()}" for heading, text in sections.items() if text.strip()]
    return "\n\n".join([_ROLE, *parts]) + "\n"
