"""Claude Code."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from runs.agents.conversation import Conversation, RunningTotal
from runs.agents.events import AgentEvent, Message, Problem, ToolCall, ToolResult
from runs.agents.failures import Failure, Fault
from runs.agents.programs.base import (
    PLAIN,
    READS_ITS_OUTPUT,
    Invocation,
    Occasion,
    Program,
    Reader,
    Unit,
    amount,
    count,
    home,
    option,
    text_of,
)
from runs.agents.usage import Tokens

_ALWAYS = "claude -p --output-format stream-json --verbose --include-partial-messages"
_WORK = "--permission-mode acceptEdits --allowedTools Bash,Read,Glob,Grep,WebFetch,WebSearch"
# Its memory is kept by folder, and the next to use that folder may be the auditor.
_NO_MEMORY = {"CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1"}
# Without the last two flags, the repository's own hooks would run.
_READ = "--permission-mode dontAsk --tools Read,Grep,Glob --setting-sources user --strict-mcp-config"


class Claude(Program):
    title = "Claude Code"
    reports: tuple[Unit, ...] = ("tokens", "usd")
    reports_mid_run: tuple[Unit, ...] = ("tokens",)
    caps_itself = True
    reports_on_sigint = True
    reserved_flags: Mapping[str, str] = {
        "--output-format": READS_ITS_OUTPUT,
        "--input-format": "Pawl gives the prompt",
        "--max-budget-usd": "Pawl sets that from attempt_usd",
    }
    conversation_flags = (
        *("--resume", "-r", "--continue", "-c", "--session-id", "--from-pr"),
        *("--no-session-persistence", "--worktree", "-w"),
    )

    def invocation(
        self, model: str | None, usd: float | None, *, read_only: bool, occasion: Occasion = PLAIN
    ) -> Invocation:
        cap = None if usd is None else f"{max(usd, 1e-6):.6f}"
        access = (_READ if read_only else _WORK).split()
        flags = [*option("--model", model), *option("--max-budget-usd", cap), "--add-dir", "{exchange}"]
        return Invocation([*_ALWAYS.split(), *access, *flags, *occasion.resuming, *occasion.args], _NO_MEMORY)

    def resuming(self, conversation: Conversation, folder: Path, env: Mapping[str, str]) -> list[str]:
        return ["--resume", conversation.id, "--fork-session"]

    def homes(self, env: Mapping[str, str]) -> list[Path]:
        cache = home(env, "XDG_CACHE_HOME", ".cache") / "claude-cli-nodejs"
        return [home(env, "CLAUDE_CONFIG_DIR", ".claude"), home(env, "", ".claude.json"), cache]

    def reader(self, env: Mapping[str, str]) -> Reader:
        return _ClaudeReader(env)


class _ClaudeReader(Reader):
    def __init__(self, env: Mapping[str, str]) -> None:
        super().__init__(env)
        self._replies: dict[str, Tokens] = {}  # each block of a reply repeats the reply's usage
        self._unended: set[str] = set()
        self._latest = ""
        self._settled: dict[str, Tokens] = {}  # by model
        self._settled_usd = 0.0
        self._error = ""
        self._resets_at: datetime | None = None

    def is_noise(self, line: bytes) -> bool:
        return line.startswith(b'{"type":"stream_event","event":{"type":"content_block_')

    def piece_of_a_message(self, line: bytes) -> str:
        try:
            return text_of(json.loads(line)["event"]["delta"]["text"])
        except (ValueError, LookupError, TypeError):
            return ""

    def events(self, data: Any) -> Iterator[AgentEvent]:
        self.conversation = str(data.get("session_id") or self.conversation)
        match data["type"], data.get("subtype"):
            case "assistant", _ if data.get("error"):
                self._error = str(data["error"])
                self.refused(f"{text_of(data['message']['content'])} ({self._error})", data.get("api_error_status"))
            case "assistant", _:
                self._reply(data["message"])
                yield from _blocks(data["message"]["content"])
            case "user", _:
                yield from (e for e in _blocks(data["message"]["content"]) if isinstance(e, ToolResult))
            case "stream_event", _:
                self._partial(data)
            case "system", "api_retry":
                status = data.get("error_status")
                cause = f"status {status}" if status else "connection error"
                yield self.retrying(f"{data.get('error')}, {cause}", status)
            case "rate_limit_event", _:
                yield from self._limit(data["rate_limit_info"])
            case "result", _:
                yield from self._result(data)
            case kind, _ if kind != "system":
                raise LookupError

    def _reply(self, message: Any) -> None:
        self._latest = str(message.get("id"))
        if self._latest not in self._replies and (usage := message.get("usage")):
            read = count(usage, "input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
            self._unended.add(self._latest)
            self._tally(
                self._latest, Tokens(read, count(usage, "cache_read_input_tokens"), count(usage, "output_tokens"))
            )

    def _partial(self, data: Any) -> None:
        event = data["event"]
        if event["type"] == "message_start":
            self._reply(event["message"])
        elif event["type"] == "message_delta":
            reply = data.get("api_message_id", self._latest)
            self._unended.discard(reply)
            self._tally(reply, replace(self._replies[reply], output=count(event["usage"], "output_tokens")))

    def _tally(self, reply: str, tokens: Tokens) -> None:
        self._replies[reply] = tokens
        self.tokens = sum([*self._replies.values(), *self._settled.values()], Tokens())
        self.usd = None
        self.by_model = {}
        self.is_whole = False
        self.knows_output = not self._unended

    def _limit(self, info: Any) -> Iterator[AgentEvent]:
        if info["status"] == "rejected" and not info.get("isUsingOverage"):
            self._resets_at = datetime.fromtimestamp(info["resetsAt"], UTC) if info.get("resetsAt") else None
            yield self.retrying("The plan's usage limit has been reached.")
            self.fault = Fault(Failure.RATE_LIMITED, "the plan's usage limit", self._resets_at)

    def _result(self, data: Any) -> Iterator[AgentEvent]:
        words = text_of(data.get("result") or data.get("errors") or data.get("subtype"))
        if not data.get("is_error"):
            self.fault = None if data.get("result") and self.has_spoken else self.fault
            self.last_message = text_of(data.get("result")) or self.last_message
        else:
            yield Problem(words)
            if self._error or data.get("api_error_status") or data.get("terminal_reason") == "api_error":
                named = f"{words} ({self._error})" if self._error else words
                self.refused(named, data.get("api_error_status"), self._resets_at)
            elif data.get("subtype", "success") == "success":  # so it is none of the program's own limits
                self.refused(words, resets_at=self._resets_at)
        self._settle(data)

    def _settle(self, data: Any) -> None:
        recent = data.get("model_usage_since_last_result")
        totals = _by_model(data.get("modelUsage") or ({"": _as_one_model(data)} if data.get("total_cost_usd") else {}))
        self.totals = totals or self.totals
        models = self._without_earlier_runs(totals) if recent is None else _by_model(recent)
        if not models and self._replies:
            return
        if recent is None:
            self._settled = {}
            self._settled_usd = 0.0
        for name, used in models.items():
            self._settled[name] = self._settled.get(name, Tokens()) + used.tokens
            self._settled_usd += used.usd
        if models or not self.has_spoken:
            self._replies = {}
            self._unended = set()
            self.tokens = sum(self._settled.values(), Tokens())
            self.by_model = dict(self._settled)
            self.usd = self._settled_usd
            self.is_whole = True
            self.knows_output = True

    def _without_earlier_runs(self, totals: dict[str, RunningTotal]) -> dict[str, RunningTotal]:
        """This run's part, for a version that doesn't tell it. Totals too small to hold earlier runs are its own."""
        earlier = sum(each.tokens.input for each in self.earlier.values())
        seen = self.tokens.input if self.tokens else 0
        if sum(each.tokens.input for each in totals.values()) < earlier + seen:
            return totals
        return {name: total.since(self.earlier.get(name)) for name, total in totals.items()}


def _by_model(usage: Any) -> dict[str, RunningTotal]:
    totals = {}
    for name, model in usage.items():
        read = count(model, "inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
        tokens = Tokens(read, count(model, "cacheReadInputTokens"), count(model, "outputTokens"))
        totals[name] = RunningTotal(tokens=tokens, usd=amount(model.get("costUSD") or 0))
    return totals


def _as_one_model(result: Any) -> dict[str, Any]:
    """The totals of a result that has a cost, and no figures by model."""
    usage = result.get("usage") or {}
    return {
        "inputTokens": count(usage, "input_tokens", "cache_creation_input_tokens"),
        "cacheReadInputTokens": count(usage, "cache_read_input_tokens"),
        "outputTokens": count(usage, "output_tokens"),
        "costUSD": result["total_cost_usd"],
    }


def _blocks(content: Any) -> Iterator[AgentEvent]:
    for block in [] if isinstance(content, str) else content:
        if block["type"] == "text":
            yield Message(text_of(block["text"]))
        elif block["type"] == "tool_use":
            yield ToolCall(str(block["id"]), str(block["name"]), block.get("input"))
        elif block["type"] == "tool_result":
            yield ToolResult(str(block["tool_use_id"]), text_of(block.get("content")), bool(block.get("is_error")))
