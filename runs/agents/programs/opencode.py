"""opencode."""

import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from runs.agents.conversation import CannotResumeError, Conversation, RunningTotal
from runs.agents.events import AgentEvent, Message, Problem, ToolCall, ToolResult
from runs.agents.failures import Failure, Fault, is_the_agents_own
from runs.agents.programs.base import (
    PLAIN,
    READS_ITS_OUTPUT,
    Invocation,
    Occasion,
    Program,
    Reader,
    Unit,
    amount,
    by_model,
    count,
    home,
    option,
    text_of,
)
from runs.agents.programs.flags import has_flag
from runs.agents.programs.opencode_sessions import StoredSession, read_family
from runs.agents.usage import Tokens

_FOLDERS = {"CONFIG": ".config", "DATA": ".local/share", "STATE": ".local/state", "CACHE": ".cache"}
# The repository's own opencode.json could grant both again, and start tool servers.
_READ_ONLY = {"OPENCODE_PERMISSION": '{"edit": "deny", "bash": "deny"}', "OPENCODE_DISABLE_PROJECT_CONFIG": "1"}
_STREAM_ERROR = re.compile(
    r'timestamp=(?P<at>\S+) .*?message="stream error" .*?small=false .*?error[.\w]*="?(?:AI_\w+: )?(?P<words>.*?)"?$'
)
_LIMIT = re.compile(r"usage.?limit|quota|out of|spend|credit|hit your", re.I)
# Seconds of silence after an error. Its own pauses are half a minute at most, unless the provider asks for more.
_SURELY_RETRYING = 5
_SURELY_ASLEEP = 90
# It answers a prompt that is too long by paying for a summary, without end if that doesn't help.
_HOPELESS_OVERFLOWS = 3


class Opencode(Program):
    title = "opencode"
    reports: tuple[Unit, ...] = ("tokens", "usd")
    reports_mid_run: tuple[Unit, ...] = ("tokens", "usd")
    caps_itself = False
    reports_on_sigint = False
    reserved_flags: Mapping[str, str] = dict.fromkeys(("--format", "--print-logs"), READS_ITS_OUTPUT)
    log_variables = ("HOME", "XDG_DATA_HOME", "OPENCODE_DB")
    conversation_flags = ("--session", "-s", "--continue", "-c", "--fork", "--attach", "--dir")

    def invocation(
        self, model: str | None, usd: float | None, *, read_only: bool, occasion: Occasion = PLAIN
    ) -> Invocation:
        # Only its log tells of an error that it waits out.
        words = ["opencode", "run", "--format", "json", "--pure", "--auto", "--print-logs", *option("-m", model)]
        # A title spares a call to the model that it never reports.
        for flag, value in {"--title": "Pawl", "--log-level": "ERROR"}.items():
            if not has_flag(occasion.args, flag):
                words += [flag, value]
        return Invocation([*words, *occasion.resuming, *occasion.args], _READ_ONLY if read_only else {})

    def resuming(self, conversation: Conversation, folder: Path, env: Mapping[str, str]) -> list[str]:
        """Even a fork runs its tools in the folder where the conversation began, which may be another attempt's."""
        if Path(conversation.folder) != folder.resolve():
            raise CannotResumeError(f"{self.title} can resume only in the checkout that it had, and this is another")
        return ["--session", conversation.id, "--fork"]

    def homes(self, env: Mapping[str, str]) -> list[Path]:
        return [home(env, f"XDG_{kind}_HOME", default) / "opencode" for kind, default in _FOLDERS.items()]

    def reader(self, env: Mapping[str, str]) -> Reader:
        return _OpencodeReader(env)


class _OpencodeReader(Reader):
    def __init__(self, env: Mapping[str, str]) -> None:
        super().__init__(env)
        self._family: dict[str, StoredSession] = {}
        self._tasks: set[str] = set()  # the sessions of the child agents that its output names
        self._own: Tokens | None = None  # without its children's
        self._own_usd = 0.0
        self._active_at = 0.0
        self._error_at: float | None = None  # of the last error in its log, until it gets past that
        self._has_ended = False
        self._overflows = 0  # since its last tool call

    @property
    def has_finished(self) -> bool:
        return self._has_ended and super().has_finished  # its figures are whole after every step

    def events(self, data: Any) -> Iterator[AgentEvent]:
        part = data.get("part")
        self.conversation = self.conversation or str(data.get("sessionID") or "")
        self._was_active(amount((data.get("timestamp") or 0) / 1000))
        match data["type"]:
            case "text":
                yield Message(text_of(part["text"]))
            case "tool_use":
                self._overflows = 0
                call = str(part["callID"])
                state = part["state"]
                if part["tool"] == "task" and (child := (state.get("metadata") or {}).get("sessionId")):
                    self._tasks.add(str(child))
                yield ToolCall(call, str(part["tool"]), state.get("input"))
                yield ToolResult(call, text_of(state.get("output") or state.get("error")), state["status"] == "error")
            case "step_start":
                self.is_whole = False
                self._has_ended = False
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
        self._own_usd += amount(part.get("cost") or 0)
        self._own = step + (self._own or Tokens())
        self._add_up()
        self.is_whole = True
        if part.get("reason") == "stop":
            self._has_ended = True
            self._forget_error()

    def logged(self, line: str) -> None:
        with suppress(ValueError):
            found = _STREAM_ERROR.match(line)
            if (
                found
                and not self._has_ended
                and (at := datetime.fromisoformat(found["at"]).timestamp()) >= self._active_at
            ):
                self._error_at = at
                self.last_problem = found["words"]
                self.retrying(found["words"])

    def poll(self) -> None:
        if self.conversation and self.env:
            data = home(self.env, "XDG_DATA_HOME", _FOLDERS["DATA"]) / "opencode"
            chosen = self.env.get("OPENCODE_DB")
            databases = [data / chosen] if chosen else data.glob("opencode*.db")
            # It can give more work to a child of an earlier run.
            self._family = read_family(databases, self.conversation, *self.earlier) or self._family
            self._was_active(max((child.active_at for child in self._children().values()), default=0))
        self._add_up()
        silence = 0 if self._error_at is None else time.time() - self._error_at
        if silence >= _SURELY_RETRYING and not is_the_agents_own(self.last_problem):
            # The log gives no status, but it retries only a limit or an outage.
            is_a_limit = bool(_LIMIT.search(self.last_problem))
            guess = Failure.RATE_LIMITED if is_a_limit else Failure.PROVIDER_ERROR
            self.fault = self.fault or Fault(guess, self.last_problem)
            self.is_asleep = is_a_limit or silence >= _SURELY_ASLEEP

    def _children(self) -> dict[str, StoredSession]:
        return {key: session for key, session in self._family.items() if key != self.conversation}

    def _add_up(self) -> None:
        children = self._children()
        self.totals = {key: RunningTotal(tokens=child.tokens, usd=child.usd) for key, child in children.items()}
        used = {key: total.since(self.earlier.get(key)) for key, total in self.totals.items()}
        parts = [(children[key].model, each.tokens) for key, each in used.items() if each.tokens.total]
        if self._own:
            root = self._family.get(self.conversation)
            parts.append((root.model if root else "", self._own))
        if parts:
            self.by_model = by_model(parts)
            self.tokens = sum(self.by_model.values(), Tokens())
            self.usd = self._own_usd + sum(each.usd for each in used.values())
        self.misses_a_child = bool(self._tasks - set(children))

    def _was_active(self, at: float) -> None:
        self._active_at = max(self._active_at, at)
        if self._error_at is not None and at > self._error_at:
            self._forget_error()

    def _forget_error(self) -> None:
        if self._error_at is not None:
            self.last_problem = ""
        self._error_at = None
        self.fault = None
        self.retries = 0
        self.is_asleep = False

    def _error(self, name: str, details: Any) -> Problem:
        self._has_ended = True
        self._forget_error()
        words = text_of(details.get("message")) or name
        if (wait := str((details.get("responseHeaders") or {}).get("retry-after", ""))).isdecimal():
            words += f" (retry after {wait}s)"
        if name == "APIError" or name.startswith("Provider") or "model not found" in words.lower():
            self.refused(words, 401 if name == "ProviderAuthError" else details.get("statusCode"))
        if name == "ContextOverflowError":
            self._overflows += 1
            if self._overflows >= _HOPELESS_OVERFLOWS:
                self.is_stuck = True
                self.refusal = words
        return Problem(words)
