"""Codex's session logs, which alone tell its usage while it runs, its model, and what its child agents use."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from runs.agents.programs.base import count
from runs.agents.usage import Tokens

_DAMAGE = (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError)


class ThreadLog:
    """One thread's log, as far as it has been read."""

    def __init__(self, path: Path, thread: str) -> None:
        self.thread = thread
        self.model = ""
        self.tokens: Tokens | None = None
        self._path = path
        self._offset = 0

    def catch_up(self) -> None:
        with suppress(OSError), self._path.open("rb") as file:
            file.seek(self._offset)
            while (line := file.readline()).endswith(b"\n"):
                self._offset += len(line)
                with suppress(*_DAMAGE):
                    self._read(json.loads(line))

    def _read(self, entry: Any) -> None:
        if entry.get("type") == "turn_context":
            self.model = str(entry["payload"]["model"])
        else:
            self.tokens = tokens_in(entry["payload"]["info"]["total_token_usage"])


class ThreadFamily:
    """The logs of a thread and of all that descend from it. Other runs keep theirs in the same folders."""

    def __init__(self, sessions: Path, thread: str) -> None:
        self.root: ThreadLog | None = None
        self.children: list[ThreadLog] = []
        self._sessions = sessions
        self._thread = thread
        self._first_day = sessions
        self._seen: set[Path] = set()
        self._by_parent: dict[str, list[ThreadLog]] = {}

    def catch_up(self) -> None:
        if self.root is None:
            path = next(self._sessions.glob(f"*/*/*/rollout-*{self._thread}.jsonl"), None)
            if path is None or not path.is_file():
                return
            self.root = ThreadLog(path, self._thread)
            self._first_day = path.parent
        self._note_new_logs()
        family = [self.root, *self.children]
        for log in family:  # which grows, so grandchildren are found too
            family += self._by_parent.pop(log.thread, [])
            log.catch_up()
        self.children = family[1:]

    def _note_new_logs(self) -> None:
        days = (day for day in self._sessions.glob("*/*/*") if day >= self._first_day)
        for path in {path for day in days for path in day.glob("rollout-*.jsonl")} - self._seen:
            with suppress(*_DAMAGE):
                first = _first_line(path)
                if first.endswith(b"\n"):
                    self._seen.add(path)
                    about = json.loads(first)["payload"]
                    parent = about.get("parent_thread_id") or _spawned_by(about)
                    self._by_parent.setdefault(parent, []).append(ThreadLog(path, str(about["id"])))


def tokens_in(usage: Any) -> Tokens:
    return Tokens(count(usage, "input_tokens"), count(usage, "cached_input_tokens"), count(usage, "output_tokens"))


def _first_line(path: Path) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.readline()


def _spawned_by(about: Any) -> str:
    return str(about["source"]["subagent"]["thread_spawn"]["parent_thread_id"])
