"""What Pawl keeps of an agent's conversation, so that a later run can resume it.

The turns themselves stay in the program's own store, on the machine that ran it. Every resume is a fork: the program
copies the turns into a new conversation. So one that is recorded never changes, and can be resumed any number of times.
"""

from typing import Annotated

from pydantic import Field

from runs.agents.usage import Spend, Tokens
from runs.files.documents import Document

CONVERSATION_ID = r"^\w[\w-]{0,99}$"  # it goes on a command line, and into file names


class CannotResumeError(Exception):
    """Says why a conversation can't be resumed, in words that follow "because"."""


class RunningTotal(Document):
    """A count of the program's own, which goes on from one run of a conversation to the next."""

    tokens: Tokens = Tokens()
    usd: float = 0

    def since(self, earlier: "RunningTotal | None") -> "RunningTotal":
        if earlier is None:
            return self
        return RunningTotal(tokens=self.tokens.beyond(earlier.tokens), usd=max(self.usd - earlier.usd, 0))


class Conversation(Document):
    """A conversation as one run of an agent left it."""

    program: str  # a preset's name
    model: str | None = None  # as far as could be told before it ran
    id: Annotated[str, Field(pattern=CONVERSATION_ID)]
    folder: str  # where its tools ran
    totals: dict[str, RunningTotal] = {}  # what has been charged already, under names that its reader chose


class AgentStart(Document):
    """How a run of an agent began. With neither of the first two fields, there was nothing to resume."""

    resumed: Conversation | None = None
    why_afresh: str = ""  # why it didn't resume the conversation that it was given, in words that follow "because"
    failed_try: Spend | None = None  # what a resume that failed had spent; the run's own figures include it

    @property
    def words(self) -> str:
        if self.why_afresh:
            return f"The agent starts afresh, because {self.why_afresh}."
        return "The agent resumes its earlier conversation." if self.resumed else ""
