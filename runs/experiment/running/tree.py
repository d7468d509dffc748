"""Which attempts to build on, under `search = "tree"`. Decisions only: no clock, file or process."""

from dataclasses import dataclass

from runs.experiment.records.state import Outcome, Record
from runs.scoring.proof import SHORT_OF_PROOF

_MOST_LOSS = 0.25  # as a share of the best score
_MOST_CHILDREN = 2
_MOST_STEPS = 4  # in one line of attempts
_REMEMBERED = 50


@dataclass
class _Node:
    record: Record
    gain: float
    steps: int  # 1 for an attempt that started from the best
    has_moved: bool  # its own step changed the score
    children: int = 0


class SearchTree:
    """The attempts that passed every check, and only fell short in their score."""

    def __init__(self, scorer_hash: str) -> None:
        self._scorer_hash = scorer_hash
        self._nodes: dict[int, _Node] = {}
        self._last: Record | None = None

    def take(self, record: Record) -> None:
        """Take in the journal's next record."""
        if record.outcome is Outcome.MERGED:
            for number in (*record.includes, record.parent_iter):
                self._retire_line(number)
        if not record.counts:
            return
        self._last = record
        parent = self._nodes.get(record.parent_iter or 0)
        if parent:
            parent.children += 1
        if (gain := self._gain_if_promising(record)) is not None:
            steps = parent.steps + 1 if parent else 1
            self._nodes[record.iter] = _Node(record, gain, steps, has_moved=gain != (parent.gain if parent else 0))
            if len(self._nodes) > _REMEMBERED:
                del self._nodes[next(iter(self._nodes))]

    def forget(self, number: int) -> None:
        self._nodes.pop(number, None)

    def parents(self, lanes: int = 1) -> list[Record]:
        """The attempts to build on next, the most promising first. Empty when it is the best's turn.

        A line is followed while its steps change the score. With one lane, an attempt from the best comes after that.
        """
        nodes = [node for node in self._nodes.values() if node.children < _MOST_CHILDREN and node.steps < _MOST_STEPS]
        nodes.sort(key=lambda node: (not node.has_moved, node.children, -node.gain, -node.record.iter))
        if lanes == 1 and self._last and self._last.parent_iter:
            nodes = [node for node in nodes if node.record is self._last and node.has_moved]
        return [node.record for node in nodes]

    def _retire_line(self, number: int | None) -> None:
        """Forget an attempt and its ancestors, whose changes are on the branch now."""
        while node := self._nodes.pop(number or 0, None):
            number = node.record.parent_iter

    def _gain_if_promising(self, record: Record) -> float | None:
        evidence = record.evidence
        if not (evidence and evidence.gain and evidence.finding in SHORT_OF_PROOF):
            return None
        if not evidence.is_by(self._scorer_hash) or (evidence.share or 0) < -_MOST_LOSS:
            return None
        return evidence.gain.value
