"""Text from people and programs, made safe to store and show."""

import os
import re
from contextlib import suppress
from pathlib import Path

from runs.errors import PawlError

_TERMINAL_CODES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)")
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_INVISIBLE = re.compile("[\u200b\u202a-\u202e\u2060-\u2069\ufeff\U000e0000-\U000e0fff]")


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise PawlError(f"{path}: not UTF-8 text (byte {error.start}). Save it again as UTF-8.") from None


def printable(text: str) -> str:
    """Without colour codes, control characters or the surrogates that stand for broken bytes."""
    return _UNPRINTABLE.sub("\ufffd", re.sub(r"\r\n?", "\n", _TERMINAL_CODES.sub("", text)))


def visible(text: str) -> str:
    """Without what an agent would read and a person wouldn't see: characters of no width or of direction, and tags."""
    return _INVISIBLE.sub("", printable(text))


def excerpt(path: Path, size: int, *, from_end: bool = False) -> str:
    """At most `size` bytes from one end of a file, with an ellipsis at the cut. A missing file is empty."""
    try:
        with path.open("rb") as file:
            cut = max(os.fstat(file.fileno()).st_size - size, 0)
            file.seek(cut if from_end else 0)
            text = printable(file.read(size).decode(errors="replace"))
    except FileNotFoundError:
        return ""
    if not cut:
        return text
    return f"…{text}" if from_end else f"{text}…"


def count_lines(path: Path) -> int:
    with suppress(FileNotFoundError), path.open("rb") as file:
        return sum(chunk.count(b"\n") for chunk in iter(lambda: file.read(1 << 20), b""))
    return 0


def join_truncated(names: list[str], most: int = 5) -> str:
    """A list that stays short enough for a sentence."""
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return printable(", ".join(names[:most])) + rest


def fenced(text: str, language: str = "") -> str:
    """A code block that nothing in `text` can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def table(rows: dict[str, str]) -> str:
    """Labels beside their texts, for a terminal. An empty text is left out."""
    return "\n".join(f"{label:<11} " + text.replace("\n", "\n" + " " * 12) for label, text in rows.items() if text)


def gist(text: str) -> str:
    """Of a reason that ends in a command's output: how the command ended, and its last words."""
    first, *rest = text.strip().split("\n")
    if not rest:
        return first
    first = first.rstrip()
    stop = "" if first.endswith((":", ".", "!", "?", "…")) else "."
    return f"{first}{stop} {rest[-1].strip('= ')}"


def counted(number: int, noun: str) -> str:
    """Such as "1 card" or "2,000 cards"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def clipped(text: object, room: int) -> str:
    """The text in at most `room` characters, with … where it is cut."""
    whole = str(text)
    return whole if len(whole) <= room else f"{whole[: room - 1]}…"
