"""What Pawl needs to know of an agent program."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, Protocol

from runs.agents.conversation import CannotResumeError, Conversation, RunningTotal
from runs.agents.events import AgentEvent, Message, Problem, Raw, Retry, ToolCall
from runs.agents.failures import Fault, classify
from runs.agents.usage import Tokens

Unit = Literal["tokens", "usd"]


READS_ITS_OUTPUT = "Pawl sets how the program's output is written"


@dataclass(frozen=True)
class Occasion:
    """What a command line depends on, besides the model, the cap and the role."""

    args: Sequence[str] = ()  # the user's further flags
    prompt: str = ""
    writable: Sequence[str] = ("../exchange",)  # folders besides the current one
    is_confined: bool = False  # Pawl's sandbox takes the place of the program's own
    resuming: Sequence[str] = ()  # from `Program.resuming`


PLAIN = Occasion()


@dataclass(frozen=True)
class Invocation:
    """A command line. `{exchange}` in a word stands for the exchange folder, where `files` are put."""

    words: list[str]
    env: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[str, str] = field(default_factory=dict)
    prompt_on_stdin: bool = True


class Reader:
    """Follows one run's output, line by line. This one knows no events, as befits a plain command."""

    def __init__(self, env: Mapping[str, str] = {}) -> None:
        self.env = env
        self.tokens: Tokens | None = None  # so far
        self.usd: float | None = None
        self.by_model: dict[str, Tokens] = {}  # `tokens` again, once it's clear that it gives no cost. "" is unnamed
        self.misses_a_child = False  # it started a child agent whose usage can't be found
        self.is_whole = False  # the figures are the run's totals
        self.knows_output = True  # False while the count of output tokens is a placeholder
        self.fault: Fault | None = None  # what the run ends on, if it ends now
        self.refusal = ""  # the provider's last error, whether or not it is a fault
        self.retries = 0  # in a row
        self.is_asleep = False  # it is waiting out an error in silence, on the attempt's time
        self.is_stuck = False  # it would meet `refusal` for ever, and pay for each try
        self.has_spoken = False  # a model has answered, so something was spent
        self.last_message = self.last_problem = ""
        self.conversation = ""  # its id
        self.earlier: Mapping[str, RunningTotal] = {}  # the `totals` of the run that this one resumes
        self.totals: dict[str, RunningTotal] = {}  # the program's counts that a resumed run would go on from

    def read(self, line: bytes) -> list[AgentEvent]:
        try:
            if not line.startswith(b"{"):
                raise LookupError
            events = list(self.events(json.loads(line)))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError, OSError):
            return [Raw(line.decode(errors="replace").rstrip())]
        for event in events:
            if isinstance(event, Message):
                self.last_message = ((self.last_message if event.continues else "") + event.text)[-1_000_000:]
            elif isinstance(event, Problem):
                self.last_problem = event.text
            if isinstance(event, Message | ToolCall):
                self.has_spoken = True
                if self.retries:
                    self.fault, self.retries = None, 0
        return events

    @property
    def has_finished(self) -> bool:
        """Whether the program has told of a good end to its work, so that it has only to exit."""
        return self.is_whole and not (self.last_problem or self.fault or self.is_stuck)

    def events(self, data: Any) -> Iterable[AgentEvent]:
        """Raises LookupError, or the like, for what it doesn't know."""
        raise LookupError

    def is_noise(self, line: bytes) -> bool:
        """Whether a line says nothing that a later one won't, and needn't be stored."""
        return False

    def piece_of_a_message(self, line: bytes) -> str:
        """The text in a line of noise, if it is part of a message that will come whole later."""
        return ""

    def logged(self, line: str) -> None:
        """Take note of a line of its stderr, which may come a moment late."""

    def poll(self) -> None:
        """Catch up with whatever the program tells elsewhere than on its output."""

    def exited(self, code: int | None, stderr: str) -> None:
        """Learn what only the end of the process shows."""

    def retrying(self, words: str, status: int | None = None) -> Retry:
        self.fault = classify(words, status)
        self.retries += 1
        return Retry(words)

    def refused(self, words: str, status: int | None = None, resets_at: datetime | None = None) -> None:
        self.fault = classify(words, status, resets_at)
        self.refusal = words
        self.retries = 0


class Program(Protocol):
    title: str
    reports: tuple[Unit, ...]
    reports_mid_run: tuple[Unit, ...]
    caps_itself: bool  # it obeys the dollar cap on its command line
    reports_on_sigint: bool
    reserved_flags: Mapping[str, str] = {}  # those that `args` may not have, each with the reason
    log_variables: tuple[str, ...] = ()  # what its reader needs of the environment to find its logs
    has_own_sandbox: bool = False
    conversation_flags: tuple[str, ...] = ()  # with one of these in `args`, the user chooses its conversation or folder

    def invocation(
        self, model: str | None, usd: float | None, *, read_only: bool, occasion: Occasion = PLAIN
    ) -> Invocation: ...

    def resuming(self, conversation: Conversation, folder: Path, env: Mapping[str, str]) -> list[str]:
        """The words that make it go on in a fork of the conversation, with its tools in `folder`."""
        raise CannotResumeError(f"{self.title} can't resume a conversation")

    def homes(self, env: Mapping[str, str]) -> list[Path]:
        """Its own config and cache, which it must be able to write in a sandbox."""

    def reader(self, env: Mapping[str, str]) -> Reader: ...

    def likely_model(self, named: str | None, args: Sequence[str], env: Mapping[str, str]) -> str | None:
        """The model that its preset will call, as far as can be told without running it."""
        return named

    def memories(self, folder: Path, env: Mapping[str, str]) -> list[Path]:
        """What it remembers of earlier runs in a folder, where that can't be switched off."""
        return []

    def obstacle(self, args: Sequence[str], env: Mapping[str, str]) -> str | None:
        """Why it couldn't work on this machine outside Pawl's sandbox, and the remedy."""
        return None


def by_model(parts: Iterable[tuple[str, Tokens]]) -> dict[str, Tokens]:
    """The sum for each model."""
    sums: dict[str, Tokens] = {}
    for model, tokens in parts:
        sums[model] = sums.get(model, Tokens()) + tokens
    return sums


def home(env: Mapping[str, str], variable: str, default: str) -> Path:
    return Path(env.get(variable) or Path(env.get("HOME") or Path.home(), default))


def option(flag: str, value: object) -> list[str]:
    return [] if value is None else [flag, str(value)]


def count(table: Any, *keys: str) -> int:
    return int(sum(amount(table.get(key) or 0) for key in keys))


def amount(value: Any) -> float:
    if not (math.isfinite(value) and 0 <= value < 1e12):
        raise ValueError
    return float(value)


def text_of(value: object) -> str:
    """A tool's result: a string, blocks of text, or any other JSON."""
    if isinstance(value, list):
        return "\n".join(map(text_of, value))
    if isinstance(value, dict) and "text" in value:
        return text_of(value["text"])
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
