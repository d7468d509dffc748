"""round-0001.json: a parallel round's lanes, and how each ended."""

from runs.experiment.records.folder import Folder
from runs.experiment.records.state import Outcome, Record
from runs.files import documents
from runs.files.documents import Document, Moment


class RoundLane(Document):
    lane: int
    iter: int
    outcome: Outcome | None = None
    score: float | None = None
    commit: str | None = None
    notes: str = ""


class Round(Document):
    round: int
    base_commit: str  # the tip that every lane started from
    started_at: Moment
    lanes: list[RoundLane]
    completed: int = 0
    failed: int = 0
    cancelled: int = 0
    summary: str = ""
    collapsed_at: Moment | None = None

    @classmethod
    def latest(cls, folder: Folder) -> "Round | None":
        return documents.load(folder.round(folder.highest_round()), cls)

    def take(self, record: Record) -> None:
        """Note how a lane ended. The last one closes the round."""
        for lane in self.lanes:
            if lane.iter == record.iter:
                lane.outcome = record.outcome
                lane.score = record.score
                lane.commit = record.commit
                lane.notes = record.notes.partition("\n")[0]
        ended = [lane.outcome for lane in self.lanes if lane.outcome]
        self.failed = ended.count(Outcome.INVALID) + ended.count(Outcome.DENIED)
        self.cancelled = ended.count(Outcome.KILLED)
        self.completed = len(ended) - self.failed - self.cancelled
        if len(ended) == len(self.lanes):
            kept = [str(lane.iter) for lane in self.lanes if lane.outcome is Outcome.MERGED]
            noun = "iterations" if len(kept) > 1 else "iteration"
            which = f" ({noun} {', '.join(kept)})" if kept else ""
            self.summary = f"Round {self.round} kept {len(kept) or 'none'} of {len(ended)}{which}."
            self.collapsed_at = documents.now()

    def save(self, folder: Folder) -> None:
        documents.save(folder.round(self.round), self)
