"""What the morning's summary is made of."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.urls import reverse
from django.utils.text import capfirst

from control.models import Experiment, Mission
from runs.agents.usage import format_usd
from runs.files.text import counted

Run = Experiment | Mission

_WHY = 400


@dataclass(frozen=True)
class NextAction:
    label: str
    url: str
    is_post: bool = False  # it acts at once, where the others lead to a page
    command: str = ""  # that does the same in a terminal


@dataclass
class Cost:
    usd: float | None = None
    is_estimated: bool = False
    unpriced: int = 0  # the agents that reported no cost

    @property
    def words(self) -> str:
        if self.usd is None:
            return "an unknown amount" if self.unpriced else "nothing"
        doubt = "at least " if self.unpriced else "about " if self.is_estimated else ""
        return doubt + format_usd(self.usd)

    def add(self, other: "Cost") -> None:
        if other.usd is not None:
            self.usd = (self.usd or 0) + other.usd
        self.is_estimated |= other.is_estimated
        self.unpriced += other.unpriced


@dataclass(frozen=True)
class Detail:
    words: str
    url: str


@dataclass(frozen=True)
class Entry:
    """One thing to know, with the one thing to do about it."""

    kind: str  # `experiment`, `mission`, or the kind of an inbox's item
    id: str
    title: str
    place: str  # its repository, or its mission
    url: str
    state: str
    words: str
    action: NextAction
    at: datetime | None = None
    gain: str = ""
    tone: str = ""  # the gain's colour
    details: list[Detail] = field(default_factory=list)
    cost: Cost | None = None  # what its run has spent in this time
    can_be_dismissed: bool = False


@dataclass(frozen=True)
class Section:
    entries: list[Entry]
    count: int  # with those that are left out

    @property
    def left_out(self) -> int:
        return self.count - len(self.entries)


@dataclass(frozen=True)
class Morning:
    since: datetime
    until: datetime
    waiting: Section
    stopped: Section
    landed: Section
    changes: int  # that have landed
    spent: Cost
    at_work: int  # the runs that are going on
    spent_at_work: float  # so far, by agents that haven't ended, and so are not in `spent`
    in_the_inbox: int  # of what waits

    @property
    def is_empty(self) -> bool:
        has_spent = self.spent.usd is not None or self.spent.unpriced
        return not (self.waiting.count or self.stopped.count or self.changes or has_spent)

    @property
    def headline(self) -> str:
        if self.is_empty:
            return "Nothing happened, and nothing needs you."
        parts = [f"{counted(self.changes, 'change')} landed" if self.changes else "Nothing landed"]
        parts.append(f"{self.spent.words} was spent")
        if self.stopped.count:
            parts.append(f"{counted(self.stopped.count, 'run')} stopped")
        needs = "needs" if self.waiting.count <= 1 else "need"
        waiting = counted(self.waiting.count, "thing") if self.waiting.count else "nothing"
        return f"{', '.join(parts)}, and {waiting} {needs} you."


def entry_of(run: Run, words: str, action: NextAction, **more: Any) -> Entry:
    kind, title = ("mission", run.title) if isinstance(run, Mission) else ("experiment", run.name)
    fields = {"state": run.status, "words": words, "action": action, **more}
    return Entry(kind, str(run.pk), title, str(run.project), run.get_absolute_url(), **fields)


def why(run: Run) -> str:
    """Its status's message as a sentence, without the path of its config or a command's output."""
    message = run.status_message
    if isinstance(run, Experiment):
        message = message.replace(f"{run.source.config}: ", "")
    line = message.strip().partition("\n")[0].rstrip(":.")[:_WHY] or f"it is {run.status}"
    return f"{capfirst(line)}."


def resume(run: Run) -> NextAction:
    if isinstance(run, Mission):
        url = reverse("mission-act", args=[run.pk, "resume"])
        return NextAction("Resume", url, is_post=True, command=f"pawl mission resume {run.pk}")
    return NextAction("Resume", reverse("act", args=[run.pk, "resume"]), is_post=True)
