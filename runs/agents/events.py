"""What an agent did, in the same terms whichever program it was."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Message:
    text: str
    continues: bool = False  # a further piece of the message before it


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: object


@dataclass(frozen=True)
class ToolResult:
    id: str
    text: str
    failed: bool = False


@dataclass(frozen=True)
class Retry:
    text: str


@dataclass(frozen=True)
class Problem:
    text: str


@dataclass(frozen=True)
class Raw:
    """A line that isn't an event, or is one of an unknown kind."""

    text: str


AgentEvent = Message | ToolCall | ToolResult | Retry | Problem | Raw
