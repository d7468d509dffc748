"""opencode."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from runs.agents.events import AgentEvent, Message, Problem, ToolCall, ToolResult
from runs.agents.programs.base import Invocation, Reader, Unit, amount, count, home, option, text_of
from runs.agents.usage import Tokens

_FOLDERS = {"CONFIG": ".config", "DATA": ".local/share", "STATE": ".local/state", "CACHE": ".cache"}
# The repository's own opencode.json could grant both again, and start tool servers.
_READ_ONLY = {"OPENCODE_PERMISSION": '{"edit": "deny", "bash": "deny"}', "OPENCODE_DISABLE_PROJECT_CONFIG": "1"}


class Opencode:
    title = "opencode"
    reports: tuple[Unit, ...] = ("tokens", "usd")
    reports_mid_run: tuple[Unit, ...] = ("tokens", "usd")
    caps_itself = False
    reports_on_sigint = False

    def invocation(self, model: str | None, usd: float | None, *, read_only: bool) -> Invocation:
        # A title spares a call to the model that it never reports.
        words = ["opencode", "run", "--format", "json", "--pure", "--auto", "--title", "Pawl", *option("-m", model)]
        return Invocation(words, _READ_ONLY if read_only else {})

    def homes(self, env: Mapping[str, str]) -> list[Path]:
        return [home(env, f"XDG_{kind}_HOME", default) / "opencode" for kind, default in _FOLDERS.items()]

    def reader(self, env: Mapping[str, str]) -> Reader:
        return _OpencodeReader(env)


class _OpencodeReader(Reader):
    def events(self, data: Any) -> Iterator[AgentEvent]:
        part = data.get("part")
        match data["type"]:
            case "text":
                yield Message(text_of(part["text"]))
            case "tool_use":
                call = str(part["callID"])
                state = part["state"]
                yield ToolCall(call, str(part["tool"]), state.get("input"))
                yield ToolResult(call, text_of(state.get("output") or state.get("error")), state["status"] == "error")
            case "step_start":
                self.is_whole = False
            case "step_finish":
                self._step(part)
            case "error":
                yield self._error(str(data["error"].get("name")), data["error"].get("data") or {})
            case kind if kind != "reasoning":
                raise LookupError

    def _step(self, part: Any) -> None:
        tokens = part["tokens"]
        cache = part["tokens"].get("cache") or {}
        read = count(tokens, "input") + count(cache, "read", "write")
        step = Tokens(read, count(cache, "read"), count(tokens, "output", "reasoning"))
        self.tokens = step + (self.tokens or Tokens())
        self.usd = amount(part.get("cost") or 0) + (self.usd or 0)
        self.is_whole = True
        if part.get("reason") == "stop":
            self.fault = None

    def _error(self, name: str, details: Any) -> Problem:
        words = text_of(details.get("message")) or name
        if (wait := str((details.get("responseHeaders") or {}).get("retry-after", ""))).isdecimal():
            words += f" (retry after {wait}s)"
        if name == "APIError" or name.startswith("Provider") or "model not found" in words.lower():
            self.refused(words, 401 if name == "ProviderAuthError" else details.get("statusCode"))
        return Problem(words)
