"""Reading the answer out of an agent's output as that comes."""

import time
from contextlib import suppress
from dataclasses import replace
from threading import Lock

from runs.agents.events import AgentEvent, Message, Retry, ToolCall
from runs.agents.programs.base import Reader
from runs.attempt.agent import AgentNote
from runs.attempt.scripts import PromptedCommand
from runs.attempt.workspace import Workspace
from runs.files import documents
from runs.files.text import printable
from runs.inquiry.records import InquiryFolder, InquiryProgress
from runs.process.secrets import Secrets
from runs.process.shell import CommandResult, Watcher

_MOST_CHARS = 100_000
_NOTE_CHARS = 200
_SAVE_EVERY = 0.1  # seconds


class GrowingAnswer:
    """All that an agent has said in one run. With no `reader` it is a plain command, and that is all its output."""

    def __init__(self, reader: Reader | None, secrets: Secrets) -> None:
        self._reader = reader
        self._secrets = secrets
        self._unread = b""
        self._said = ""
        self._draft = ""  # the start of a message that is yet to come whole
        self._doing = ""
        self._lock = Lock()  # output arrives on a thread of its own

    def hear(self, chunk: bytes) -> None:
        """An empty chunk is the end."""
        with self._lock:
            if self._reader is None:
                self._unread = (self._unread + chunk)[: 4 * _MOST_CHARS + 1]
                return
            *lines, self._unread = (self._unread + (chunk or b"\n")).split(b"\n")
            for line in lines:
                if self._reader.is_noise(line):
                    self._draft += self._reader.piece_of_a_message(line)
                else:
                    for event in self._reader.read(line):
                        self._take(event)

    def so_far(self) -> InquiryProgress:
        """A secret may come in several pieces, so an end that could be the start of one is held back."""
        with self._lock:
            safe, _ = self._secrets.split(self._text().encode())
            doing = self._secrets.redact(printable(self._doing))
        return InquiryProgress(answer=_cut(safe.decode(errors="ignore")), note=doing[:_NOTE_CHARS].strip())

    def whole(self) -> str:
        with self._lock:
            return _cut(self._secrets.redact(self._text()))

    def _text(self) -> str:
        if self._reader is None:
            return printable(self._unread.decode(errors="replace"))
        return printable(f"{self._said}\n\n{self._draft}".strip() or self._reader.last_message)

    def _take(self, event: AgentEvent) -> None:
        self._draft = ""
        if isinstance(event, Message):
            self._doing = ""
            self._said += event.text if event.continues else f"\n\n{event.text}"
        elif isinstance(event, ToolCall):
            self._doing = f"Using its tool {event.name}."
        elif isinstance(event, Retry):
            self._doing = f"Retrying: {event.text}"


class AnswerFollower:
    """Keeps a folder's progress up to date while an agent runs, in front of the watcher that meters it."""

    def __init__(self, folder: InquiryFolder, answer: GrowingAnswer, meter: Watcher | None) -> None:
        self._folder = folder
        self._answer = answer
        self._meter = meter
        self._saved: InquiryProgress | None = None
        self._looked_at = 0.0

    def sift(self, chunk: bytes) -> bytes:
        self._answer.hear(chunk)
        return self._meter.sift(chunk) if self._meter else chunk

    def stop_reason(self) -> str | None:
        if time.monotonic() - self._looked_at > _SAVE_EVERY:
            self._looked_at = time.monotonic()
            self._save(self._answer.so_far())
        return self._meter.stop_reason() if self._meter else None

    def _save(self, progress: InquiryProgress) -> None:
        if progress != self._saved:
            with suppress(OSError):  # the next look makes up for it
                documents.save(self._folder.progress, progress, durable=False)
                self._saved = progress


class FollowedWorkspace(Workspace):
    """A workspace whose agent's words are followed. Each run of the agent begins its answer anew."""

    answer: GrowingAnswer | None = None

    def run_prompted(self, name: str, prompted: PromptedCommand) -> CommandResult:
        note = AgentNote.beside(self.logs)
        self.answer = GrowingAnswer(note.reader() if note and note.format else None, self.secrets)
        follower = AnswerFollower(InquiryFolder(self.logs), self.answer, prompted.stop_policy.watcher)
        policy = replace(prompted.stop_policy, watcher=follower)
        return super().run_prompted(name, replace(prompted, stop_policy=policy))


def _cut(answer: str) -> str:
    answer = answer.strip()
    return answer if len(answer) <= _MOST_CHARS else f"{answer[:_MOST_CHARS]}…"
