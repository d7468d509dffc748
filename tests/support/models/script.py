"""What a scripted model is asked, what it answers and what that costs, whatever the API."""

from dataclasses import dataclass, field
from typing import NamedTuple


@dataclass(frozen=True)
class Shell:
    """Have the program run a command with its own shell tool."""

    command: str


@dataclass(frozen=True)
class Read:
    """Have the program read a file in its usual way."""

    path: str


@dataclass(frozen=True)
class Write:
    """Have the program create a file with its own editing tool."""

    path: str
    content: str


@dataclass(frozen=True)
class Call:
    """Have the program use a tool that only it has."""

    name: str
    arguments: dict
    namespace: str | None = None  # Codex groups some of its tools


@dataclass(frozen=True)
class Refuse:
    """Answer with an HTTP error, at this place in the conversation."""

    status: int
    message: str
    headers: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Say:
    """End the turn with a final message."""

    text: str


@dataclass(frozen=True)
class Request:
    api: str
    model: str
    prompt: str  # all that the user's side said, with whatever the program added to it
    tools: list[str]
    results: list[str]  # of the conversation's tool calls so far
    streamed: bool
    body: str = field(default="", repr=False)  # all that was sent, as JSON

    @property
    def is_aside(self):
        """A request with no tools is the program's own errand, such as naming the conversation."""
        return not self.tools


@dataclass(frozen=True)
class Script:
    api: str
    steps: tuple
    when: str

    def fits(self, request):
        return request.api == self.api and self.when in request.prompt

    def step(self, request):
        """The place is read from the conversation, so each attempt starts at the top, however many run at once."""
        step = self.steps[min(len(request.results), len(self.steps) - 1)]
        return step(request) if callable(step) else step


class Tokens(NamedTuple):
    input: int  # cache included
    output: int  # reasoning included


@dataclass(frozen=True)
class Bill:
    fresh: int
    cache_read: int
    cache_write: int
    visible: int
    reasoning: int

    @classmethod
    def numbered(cls, n):
        """No two parts or replies cost the same, so one that is dropped or counted twice shows in the total."""
        return cls(fresh=1000 + 17 * n, cache_read=200 + 7 * n, cache_write=30 + 3 * n, visible=50 + n, reasoning=9 + n)

    @property
    def tokens(self):
        return Tokens(self.fresh + self.cache_read + self.cache_write, self.visible + self.reasoning)
