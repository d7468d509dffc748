"""The folder through which a worker and an inquiry's runner talk. It goes once the answer is in the database."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Self
from uuid import UUID

from runs.agents.conversation import Conversation
from runs.agents.settings import AgentSettings
from runs.agents.usage import Charge
from runs.attempt.pacing.settings import Pacing
from runs.attempt.settings import CheckoutSettings
from runs.files.documents import Document
from runs.home import pawl_home, short_name
from runs.stored import AsStored


class InquiryState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    ANSWERED = "answered"
    FAILED = "failed"
    STOPPED = "stopped"


class AskedAgent(Document):
    """The agent of an attempt, and how its checkout was made."""

    settings: Annotated[AgentSettings, AsStored]
    branch: str
    workdir_var: str
    checkout: Annotated[CheckoutSettings, AsStored]
    held_out: list[Path] = []
    number: int  # stands for {iter} in its command
    variables: dict[str, str] = {}


class AskedChange(Document):
    """The ways to get an attempt's files back, best first. Git may have dropped the commit and the tree."""

    commit: str = ""
    tree: str = ""
    base: str  # the commit that the diff applies to


class EarlierAnswer(Document):
    question: str
    answer: str


class InquiryPacket(Document):
    """All that the runner is told, but for the diff."""

    question: str
    background: dict[str, str]  # sections of the prompt, by heading
    ending: str  # how the attempt ended, which its conversation can't know
    conversation: Conversation | None = None
    earlier: list[EarlierAnswer] = []
    agent: AskedAgent
    change: AskedChange
    root: Path  # of the repository on this machine
    remote: str = ""  # where to fetch what that lacks
    seconds: float
    usd: float | None = None
    tokens: int | None = None
    stand_in: Charge = Charge()
    pacing: Pacing | None = None


class InquiryProgress(Document):
    """What the runner has so far. Its last one has the state in which the inquiry ends."""

    state: InquiryState = InquiryState.RUNNING
    answer: str = ""
    note: str = ""  # what it is doing, why it gave no whole answer, or that it reached a cap


@dataclass(frozen=True)
class InquiryFolder:
    path: Path

    @classmethod
    def of(cls, key: UUID) -> Self:
        return cls(pawl_home() / "inquiries" / str(key))

    @property
    def tag(self) -> str:
        """The environment variable that marks every process started for this inquiry."""
        return f"PAWL_RUN_{short_name(self.path)}"

    @property
    def packet(self) -> Path:
        return self.path / "packet.json"

    @property
    def diff(self) -> Path:
        return self.path / "changes.diff"

    @property
    def progress(self) -> Path:
        return self.path / "progress.json"

    @property
    def lock(self) -> Path:
        return self.path / "run.lock"

    @property
    def stop(self) -> Path:
        return self.path / "stop"
