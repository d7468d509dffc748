"""The folder through which a page and a check's process talk. It lasts only while somebody watches."""

import os
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, Self
from uuid import UUID

from runs.card.settings.definition import Definition
from runs.files import lock
from runs.files.documents import Document
from runs.files.remove import remove
from runs.home import pawl_home
from runs.stored import AsStored

# A browser lets a tab in the background ask only once a minute.
ABANDONED_AFTER = 90


class ExperimentToCheck(Document):
    name: str
    flavor: str = "pawl"
    draft: str | None = None  # the whole config of one that doesn't exist yet


class MissionToCheck(Document):
    definition: Annotated[Definition, AsStored]
    base: str


class CheckRequest(Document):
    """What to check: one of an experiment and a mission."""

    repository: str
    experiment: ExperimentToCheck | None = None
    mission: MissionToCheck | None = None


class CheckMessage(Document):
    text: str
    is_warning: bool = False


class CheckVerdict(Document):
    state: Literal["done", "failed", "stopped"]
    reason: str = ""


@dataclass(frozen=True)
class CheckFolder:
    path: Path

    @classmethod
    def of(cls, key: UUID) -> Self:
        return cls(pawl_home() / "checks" / str(key))

    @classmethod
    def all(cls) -> list[Self]:
        return [cls(path) for path in pawl_home().glob("checks/*")]

    @property
    def request(self) -> Path:
        return self.path / "request.json"

    @property
    def lock(self) -> Path:
        return self.path / "run.lock"

    @property
    def messages(self) -> Path:
        return self.path / "messages.jsonl"

    @property
    def verdict(self) -> Path:
        return self.path / "verdict.json"

    @property
    def logs(self) -> Path:
        return self.path / "logs"

    @property
    def stop(self) -> Path:
        """Its presence asks the process to stop."""
        return self.path / "stop"

    @property
    def is_running(self) -> bool:
        return lock.is_held(self.lock)

    def discard(self) -> None:
        """Remove the folder. Both the page and the process may try: the one that takes the request does the rest."""
        try:
            self.request.unlink()
        except FileNotFoundError:
            return
        remove(self.path)

    def note_watched(self) -> None:
        """Record that a page has just looked."""
        os.utime(self.request)

    @property
    def is_abandoned(self) -> bool:
        """Whether no page has looked for a long time, or the folder is gone."""
        try:
            return time.time() - self.request.stat().st_mtime > ABANDONED_AFTER
        except FileNotFoundError:
            return True
