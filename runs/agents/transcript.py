"""An agent's output as something to read: messages, and tool calls folded with their results."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from runs.agents.events import AgentEvent, Message, Raw, Retry, ToolCall, ToolResult
from runs.agents.programs.base import Reader

_BLOCK = 2000
_GIST_KEYS = ("command", "file_path", "filePath", "path", "pattern", "query", "url", "description")


@dataclass
class TranscriptEntry:
    id: str  # the same however much of the file is read
    kind: str  # message, tool, retry, error or raw
    text: str
    tool: str = ""
    gist: str = ""
    result: str | None = None
    failed: bool = False

    @property
    def state(self) -> str:
        return "pending" if self.result is None else "failed" if self.failed else "done"


def read_transcript(path: Path, reader: Reader, *, last_bytes: int | None = None) -> list[TranscriptEntry]:
    entries: list[TranscriptEntry] = []
    calls: dict[str, TranscriptEntry] = {}
    with path.open("rb") as file:
        if last_bytes and (skipped := os.fstat(file.fileno()).st_size - last_bytes) > 0:
            file.seek(skipped)
            file.readline()
        while line := file.readline():
            if not line.startswith(b"{"):  # plain text is taken a block at a time, since there may be millions of lines
                line = _plain_block(file, line)
            for number, event in enumerate(reader.read(line)):
                _fold(event, f"{file.tell() - len(line)}-{number}", entries, calls)
    return entries


def _plain_block(file: BinaryIO, first: bytes) -> bytes:
    start = file.tell()
    ahead = file.read(_BLOCK)
    ahead = ahead[: (b"\n" + ahead).find(b"\n{")] if b"\n{" in b"\n" + ahead else ahead[: ahead.rfind(b"\n") + 1]
    file.seek(start + len(ahead))
    return first + ahead


def _fold(event: AgentEvent, place: str, entries: list[TranscriptEntry], calls: dict[str, TranscriptEntry]) -> None:
    last = entries[-1] if entries else None
    if isinstance(event, ToolCall):
        text = json.dumps(event.arguments, indent=2, ensure_ascii=False)
        calls[event.id] = TranscriptEntry(place, "tool", text, event.name, _gist(event.arguments))
        entries.append(calls[event.id])
    elif isinstance(event, ToolResult):
        if event.id not in calls:
            entries.append(calls.setdefault(event.id, TranscriptEntry(place, "tool", "", "result")))
        calls[event.id].result = event.text
        calls[event.id].failed = event.failed
    elif isinstance(event, Message) and event.continues and last and last.kind == "message":
        last.text += event.text
    elif isinstance(event, Raw) and last and last.kind == "raw" and len(last.text) < _BLOCK:
        last.text += f"\n{event.text}"
    elif event.text.strip():
        kinds: dict[type, str] = {Message: "message", Retry: "retry", Raw: "raw"}
        entries.append(TranscriptEntry(place, kinds.get(type(event), "error"), event.text))


def _gist(arguments: object) -> str:
    if not isinstance(arguments, dict):
        return ""
    if isinstance(changes := arguments.get("changes"), list):
        return ", ".join(map(_gist, changes))
    return next((str(arguments[key]) for key in _GIST_KEYS if key in arguments), "")
