"""The JSON that passes between a runner and one of its lanes.

A lane is a new interpreter, which after an upgrade runs other code than its runner. So nothing is pickled.
"""

import json
from contextlib import suppress
from datetime import datetime
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Annotated, Self

from runs.attempt.events import Step
from runs.attempt.protection.found import CheckFiles
from runs.experiment.records.folder import Folder
from runs.experiment.records.routes import RouteTerms
from runs.experiment.records.state import Record, State
from runs.experiment.running.prompt import Assignment
from runs.experiment.running.work import Work
from runs.experiment.settings.boundaries import Boundaries
from runs.experiment.settings.config import Config
from runs.experiment.settings.preflight import RunContext
from runs.files.documents import D, Document
from runs.git.repository import Repository
from runs.git.slots import Slot
from runs.stored import AsStored


class LaneJob(Document):
    """The runner's first message: the lane's assignment, and the slot to do it in."""

    version: int = 1
    folder: Folder
    config: Annotated[Config, AsStored]
    protected: list[str]
    state: State
    number: int
    tip: str
    recent: list[Record]
    started_at: datetime
    round: int | None
    lane: int
    lanes: int
    slot: Path
    check_files: CheckFiles | None = None  # None from a runner of an earlier release
    parent: Record | None = None
    start: str = ""
    held: list[Record] = []
    digest: str = ""
    undone: list[int] = []
    terms: RouteTerms | None = None

    @classmethod
    def of(cls, task: Assignment, slot: Slot) -> Self:
        context = task.context
        return cls(
            folder=context.folder,
            config=context.config,
            protected=context.boundaries.protected,
            state=context.state,
            number=task.number,
            tip=task.tip,
            recent=task.recent,
            started_at=task.started_at,
            round=task.round,
            lane=task.lane,
            lanes=task.lanes,
            slot=slot.path,
            check_files=context.boundaries.check_files,
            parent=task.parent,
            start=task.start,
            held=task.held,
            digest=task.digest,
            undone=task.undone,
            terms=task.terms,
        )

    def assignment(self) -> Assignment:
        check_files = self.check_files or CheckFiles(files=self.protected)
        boundaries = Boundaries(self.folder, self.config, tracked=(), check_files=check_files)
        context = RunContext(
            self.folder, Repository(self.folder.root), self.config, boundaries, self.state, self.tip, []
        )
        return Assignment(
            context,
            self.number,
            self.tip,
            self.recent,
            self.started_at,
            self.round,
            self.lane,
            self.lanes,
            self.parent,
            self.start,
            self.held,
            self.digest,
            self.undone,
            self.terms,
        )


class LaneStop(Document):
    """The runner's only other message."""


class LaneNews(Document):
    """A message of a lane, with one of these. `work` is its last."""

    step: Step | None = None
    warning: str | None = None
    work: Work | None = None


def send(pipe: Connection, message: Document) -> None:
    """Send a message. If the other end has died, the next read will show it."""
    # The standard library's JSON, since pydantic's refuses a path that is not UTF-8.
    text = json.dumps(message.model_dump(), default=_plain)
    with suppress(OSError):
        pipe.send_bytes(text.encode())


def receive(pipe: Connection, kind: type[D]) -> D:
    """Wait for the next message. Raises EOFError or OSError if the other end has died."""
    return kind.model_validate(json.loads(pipe.recv_bytes()))


def _plain(value: Path | datetime) -> str:
    return value.isoformat() if isinstance(value, datetime) else str(value)
