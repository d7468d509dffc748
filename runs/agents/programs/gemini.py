"""Gemini CLI."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from runs.agents.conversation import CannotResumeError, Conversation
from runs.agents.events import AgentEvent, Message, Problem, ToolCall, ToolResult
from runs.agents.programs.base import (
    PLAIN,
    READS_ITS_OUTPUT,
    Invocation,
    Occasion,
    Program,
    Reader,
    Unit,
    count,
    home,
    option,
    text_of,
)
from runs.agents.programs.flags import has_flag
from runs.agents.usage import Tokens
from runs.files.text import excerpt

# Its plan mode can write files, so reading alone takes a policy.
_POLICY = "".join(
    f'[[rule]]\ntoolName = "{tool}"\ndecision = "deny"\npriority = 999\n\n'
    for tool in ("write_file", "replace", "run_shell_command", "enter_plan_mode", "exit_plan_mode")
)
_STATUS_OF_EXIT = {status % 256: status for status in (*range(400, 432), 499, *range(500, 505), 529)}
_NOT_SIGNED_IN = 41
# What its short names stand for in the version that Pawl is tested with. `auto` is taken at its dearest.
_MODELS = {
    "auto": "gemini-3.1-pro-preview",
    "auto-gemini-3": "gemini-3.1-pro-preview",
    "auto-gemini-2.5": "gemini-2.5-pro",
    "pro": "gemini-3.1-pro-preview",
    "flash": "gemini-3-flash-preview",
    "flash-lite": "gemini-2.5-flash-lite",
}
# It cuts a file short that has more lines, or longer ones.
_MOST_LINES = 1999
_LONGEST_LINE = 2000


class Gemini(Program):
    title = "Gemini CLI"
    reports: tuple[Unit, ...] = ("tokens",)
    reports_mid_run: tuple[Unit, ...] = ()
    caps_itself = False
    reports_on_sigint = False
    reserved_flags: Mapping[str, str] = {
        **dict.fromkeys(("--output-format", "-o"), READS_ITS_OUTPUT),
        **dict.fromkeys(("--prompt", "-p", "--prompt-interactive", "-i"), "Pawl gives the prompt"),
    }
    conversation_flags = ("--resume", "-r", "--session-file", "--session-id", "--worktree", "-w")

    def invocation(
        self, model: str | None, usd: float | None, *, read_only: bool, occasion: Occasion = PLAIN
    ) -> Invocation:
        words = ["gemini", "--output-format", "stream-json", "--skip-trust", *option("-m", model)]
        words += ["--include-directories", "{exchange}", *occasion.resuming]
        files = {}
        if read_only:
            words += ["--policy", "{exchange}/read-only.toml"]
            files["read-only.toml"] = _POLICY
        elif not has_flag(occasion.args, "--approval-mode", "--yolo", "-y"):  # it refuses a second one
            words += ["--approval-mode", "yolo"]
        # It takes `@word` in a prompt for a file to put there, and a leading `/` for a command. A file's text is safe.
        is_safe = "@" not in occasion.prompt and not occasion.prompt.lstrip().startswith("/")
        if not is_safe:
            parts = _in_parts(occasion.prompt)
            named = " ".join(f'@"{{exchange}}/{name}"' for name in parts)
            words += ["--prompt", f"Your task is the text of {named} in that order. Read all of it, and carry it out."]
            files |= parts
        return Invocation([*words, *occasion.args], files=files, prompt_on_stdin=is_safe)

    def resuming(self, conversation: Conversation, folder: Path, env: Mapping[str, str]) -> list[str]:
        """Unlike `--resume`, importing the file works from any folder, and counts no earlier turn."""
        for path in self.homes(env)[0].glob(f"tmp/*/chats/session-*-{conversation.id[:8]}.json*"):
            if path.is_file() and conversation.id in excerpt(path, 1000):
                return ["--session-file", str(path)]
        raise CannotResumeError(f"{self.title} doesn't have its conversation on this machine")

    def likely_model(self, named: str | None, args: Sequence[str], env: Mapping[str, str]) -> str | None:
        model = named or env.get("GEMINI_MODEL")
        with suppress(OSError, ValueError, LookupError, TypeError):
            model = model or str(json.loads((self.homes(env)[0] / "settings.json").read_bytes())["model"]["name"])
        return _MODELS.get(model or "auto", model)

    def memories(self, folder: Path, env: Mapping[str, str]) -> list[Path]:
        own = self.homes(env)[0]
        with suppress(OSError, ValueError, LookupError, TypeError):
            name = json.loads((own / "projects.json").read_bytes())["projects"][str(folder.resolve())]
            memory = own / "tmp" / name / "memory"
            # The agent can write all of this, so it must not lead anywhere else.
            if re.fullmatch(r"[\w-]+", name) and memory.parent.resolve() == own.resolve() / "tmp" / name:
                return [memory]
        return []

    def homes(self, env: Mapping[str, str]) -> list[Path]:
        return [home(env, "GEMINI_CLI_HOME", "") / ".gemini"]

    def reader(self, env: Mapping[str, str]) -> Reader:
        return _GeminiReader(env)


def _in_parts(prompt: str) -> dict[str, str]:
    """The prompt as files that are each read whole. A line that is too long is broken, at a space if it has one."""
    lines = []
    for line in prompt.split("\n"):
        start = 0
        # Its limit is in UTF-16 units, of which a character may take two.
        room = _LONGEST_LINE if max(line, default="") <= "\uffff" else _LONGEST_LINE // 2
        while len(line) - start > room:
            end = line.rfind(" ", start, start + room) + 1 or start + room
            lines.append(line[start:end])
            start = end
        lines.append(line[start:])
    starts = range(0, len(lines), _MOST_LINES)
    return {f"task-{n:03}.md": "\n".join(lines[start : start + _MOST_LINES]) for n, start in enumerate(starts, 1)}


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
            case "init":
                self.conversation = str(data.get("session_id") or "")
            case kind if kind != "message":
                raise LookupError

    def _result(self, data: Any) -> Iterator[AgentEvent]:
        if data["status"] != "success":
            words = text_of(data["error"]["message"])
            if "API Error" in words:
                self._api_error = words
                self.refused(words)
            yield Problem(words)
        if stats := data.get("stats"):
            self.tokens = _tokens(stats)
            models = {name: _tokens(each) for name, each in (stats.get("models") or {}).items()}
            self.by_model = models if sum(models.values(), Tokens()) == self.tokens else {"": self.tokens}
            self.is_whole = True

    def exited(self, code: int | None, stderr: str) -> None:
        if self._api_error:
            self.refused(self._api_error, _STATUS_OF_EXIT.get(code or 0))
        elif code == _NOT_SIGNED_IN:
            self.refused(stderr, 401)


def _tokens(stats: Any) -> Tokens:
    read = count(stats, "input_tokens")
    written = max(count(stats, "total_tokens") - read, count(stats, "output_tokens"))  # reasoning included
    return Tokens(read, count(stats, "cached"), written)
