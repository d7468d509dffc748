"""Gemini CLI."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from runs.agents.events import AgentEvent, Message, Problem, ToolCall, ToolResult
from runs.agents.programs.base import Invocation, Reader, Unit, count, home, option, text_of
from runs.agents.usage import Tokens

# Its plan mode can write files, so reading alone takes a policy.
_POLICY = "".join(
    f'[[rule]]\ntoolName = "{tool}"\ndecision = "deny"\npriority = 999\n\n'
    for tool in ("write_file", "replace", "run_shell_command", "enter_plan_mode", "exit_plan_mode")
)
_STATUS_OF_EXIT = {status % 256: status for status in (*range(400, 432), 499, *range(500, 505), 529)}
_NOT_SIGNED_IN = 41


class Gemini:
    title = "Gemini CLI"
    reports: tuple[Unit, ...] = ("tokens",)
    reports_mid_run: tuple[Unit, ...] = ()
    caps_itself = False
    reports_on_sigint = False

    def invocation(self, model: str | None, usd: float | None, *, read_only: bool) -> Invocation:
        words = ["gemini", "--output-format", "stream-json", "--skip-trust", *option("-m", model)]
        if read_only:
            return Invocation([*words, "--policy", "{exchange}/read-only.toml"], files={"read-only.toml": _POLICY})
        return Invocation([*words, "--approval-mode", "yolo", "--include-directories", "{exchange}"])

    def homes(self, env: Mapping[str, str]) -> list[Path]:
        return [home(env, "GEMINI_CLI_HOME", "") / ".gemini"]

    def reader(self, env: Mapping[str, str]) -> Reader:
        return _GeminiReader(env)


class _GeminiReader(Reader):
    _is_speaking = False
    _api_error = ""

    def events(self, data: Any) -> Iterator[AgentEvent]:
        was_speaking = self._is_speaking
        self._is_speaking = False
        match data["type"]:
            case "message" if data["role"] == "assistant":
                self._is_speaking = bool(data.get("delta"))
                yield Message(text_of(data["content"]), continues=was_speaking)
            case "tool_use":
                yield ToolCall(str(data["tool_id"]), str(data["tool_name"]), data.get("parameters"))
            case "tool_result":
                text = text_of(data.get("output") or data.get("error"))
                yield ToolResult(str(data["tool_id"]), text, data.get("status") != "success")
            case "error":
                yield Problem(text_of(data["message"]))
            case "result":
                yield from self._result(data)
            case kind if kind not in ("init", "message"):
                raise LookupError

    def _result(self, data: Any) -> Iterator[AgentEvent]:
        if data["status"] != "success":
            words = text_of(data["error"]["message"])
            if "API Error" in words:
                self._api_error = words
                self.refused(words)
            yield Problem(words)
        if stats := data.get("stats"):
            read = count(stats, "input_tokens")
            written = max(count(stats, "total_tokens") - read, count(stats, "output_tokens"))  # reasoning included
            self.tokens = Tokens(read, count(stats, "cached"), written)
            self.is_whole = True

    def exited(self, code: int | None, stderr: str) -> None:
        if self._api_error:
            self.refused(self._api_error, _STATUS_OF_EXIT.get(code or 0))
        elif code == _NOT_SIGNED_IN:
            self.refused(stderr, 401)
