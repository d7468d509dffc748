"""Codex."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from runs.agents.events import AgentEvent, Message, Problem, ToolCall, ToolResult
from runs.agents.programs.base import Invocation, Reader, Unit, count, home, option, text_of
from runs.agents.usage import Tokens


class Codex:
    title = "Codex"
    reports: tuple[Unit, ...] = ("tokens",)
    reports_mid_run: tuple[Unit, ...] = ("tokens",)
    caps_itself = False
    reports_on_sigint = False

    def invocation(self, model: str | None, usd: float | None, *, read_only: bool) -> Invocation:
        # `{exchange}` may lead through a symbolic link in /tmp, and then Codex's sandbox refuses every command.
        access = ["read-only"] if read_only else ["workspace-write", "--add-dir", "../exchange"]
        flags = ["--json", "-c", "approval_policy=never", *option("-m", model), "--sandbox", *access]
        return Invocation(["codex", "exec", *flags, "-"])

    def homes(self, env: Mapping[str, str]) -> list[Path]:
        return [home(env, "CODEX_HOME", ".codex")]

    def reader(self, env: Mapping[str, str]) -> Reader:
        return _CodexReader(env)


class _CodexReader(Reader):
    def __init__(self, env: Mapping[str, str]) -> None:
        super().__init__(env)
        self._begun: set[str] = set()
        self._thread = ""
        self._rollout: Path | None = None
        self._offset = 0
        self._has_failed = False

    def events(self, data: Any) -> Iterator[AgentEvent]:
        match data["type"]:
            case "thread.started":
                self._thread = re.sub(r"[^\w-]", "", data["thread_id"])
            case "item.started" | "item.completed":
                yield from self._item(data["item"], ended=data["type"] == "item.completed")
            case "error":  # good runs have these too
                words = text_of(data["message"])
                yield self.retrying(words, _status(words))
            case "turn.failed":
                self._has_failed = True
                words = text_of(data["error"]["message"])
                self.refused(words, _status(words))
                yield Problem(words)
            case "turn.completed":
                self.fault = None
                self.tokens = _tokens(data["usage"])
                self.is_whole = True
            case kind if kind not in ("turn.started", "item.updated"):
                raise LookupError

    def _item(self, item: Any, *, ended: bool) -> Iterator[AgentEvent]:
        kind = str(item["type"])
        call = str(item.get("id"))
        if kind in ("agent_message", "error"):
            if ended:
                yield Problem(text_of(item["message"])) if kind == "error" else Message(text_of(item["text"]))
        elif kind != "reasoning":
            if call not in self._begun:
                self._begun.add(call)
                outcome = ("id", "type", "status", "aggregated_output", "exit_code", "result")
                yield ToolCall(call, kind, {key: value for key, value in item.items() if key not in outcome})
            if ended:
                failed = bool(item.get("exit_code")) or item.get("status") in ("failed", "declined")
                yield ToolResult(call, text_of(item.get("aggregated_output") or item.get("result")), failed)

    def poll(self) -> None:
        """Until the turn completes, usage is only in the session's own log."""
        if self.is_whole or not (self._thread and self.env):
            return
        sessions = home(self.env, "CODEX_HOME", ".codex") / "sessions"
        self._rollout = self._rollout or next(sessions.glob(f"*/*/*/rollout-*{self._thread}.jsonl"), None)
        if self._rollout and self._rollout.is_file():
            with suppress(OSError), self._rollout.open("rb") as file:
                file.seek(self._offset)
                while (line := file.readline()).endswith(b"\n"):
                    self._offset += len(line)
                    with suppress(ValueError, LookupError, TypeError, AttributeError):
                        self.tokens = _tokens(json.loads(line)["payload"]["info"]["total_token_usage"])

    def exited(self, code: int | None, stderr: str) -> None:
        self.poll()
        self.is_whole = self.is_whole or (self._has_failed and self.tokens is not None)


def _status(words: str) -> int | None:
    """Codex puts any other status in its words, but passes on the bare body of a 400."""
    return 400 if words.startswith("{") and not re.search(r'"status": ?[0-9]', words) else None


def _tokens(usage: Any) -> Tokens:
    return Tokens(count(usage, "input_tokens"), count(usage, "cached_input_tokens"), count(usage, "output_tokens"))
