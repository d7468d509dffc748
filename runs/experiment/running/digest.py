"""A line on each earlier attempt, so that an agent doesn't try the same thing again. Decisions only."""

from collections.abc import Collection
from dataclasses import dataclass

from runs.experiment.records.state import Outcome, Record

MAX_DIGEST_CHARS = 16_000
_ATTEMPTS_KEPT = 400  # more than can ever fit


@dataclass
class _Entry:
    tried: str
    result: str


class Digest:
    def __init__(self) -> None:
        self._entries: dict[int, _Entry] = {}
        self._count = 0

    def take(self, record: Record) -> None:
        """Take in the journal's next record. A combination's result becomes that of its attempts."""
        if record.includes and record.outcome is not Outcome.KILLED:
            for number in record.includes:
                self.correct(number, _result(record))
        elif record.diff_lines and record.counts:
            self._count += 1
            self._entries[record.iter] = _Entry(_short(record.summary, 140), _result(record))
            if len(self._entries) > _ATTEMPTS_KEPT:
                del self._entries[next(iter(self._entries))]

    def correct(self, number: int, result: str) -> None:
        """Replace what became of an attempt."""
        if number in self._entries:
            self._entries[number].result = _short(result, 140)

    def text(self, *, without: Collection[int] = ()) -> str:
        """The latest attempts that fit, oldest first. `without` names those that the prompt shows in full."""
        lines: list[str] = []
        room = MAX_DIGEST_CHARS
        left_out = self._count - len(self._entries)
        for number, entry in reversed(self._entries.items()):
            if number not in without:
                line = " ".join(filter(None, (f"- {number}:", entry.tried, f"[{entry.result}]")))
                room -= len(line) + 1
                if room < 0:
                    left_out += 1
                else:
                    lines.append(line)
        if left_out:
            lines.append(f"{left_out} earlier ones are left out.")
        return "\n".join(reversed(lines))


def _result(record: Record) -> str:
    share = record.evidence.share if record.evidence else None
    if record.outcome is Outcome.MERGED:
        return "kept" if record.includes or share is None else f"kept, {share:.1%} better"
    return f"{record.outcome}: {_short(record.notes, 110)}"


def _short(text: str, width: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= width else f"{line[: width - 1]}…"
