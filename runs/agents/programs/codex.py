"""Codex."""

import re
import subprocess
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from runs.agents.conversation import Conversation, RunningTotal
from runs.agents.events import AgentEvent, Message, Problem, ToolCall, ToolResult
from runs.agents.programs.base import (
    PLAIN,
    READS_ITS_OUTPUT,
    Invocation,
    Occasion,
    Program,
    Reader,
    Unit,
    by_model,
    home,
    option,
    text_of,
)
from runs.agents.programs.codex_sessions import ThreadFamily, tokens_in
from runs.agents.programs.flags import flag_value, has_flag
from runs.agents.usage import Tokens
from runs.files.text import printable
from runs.process import sandbox

_DEFAULT_MODEL = "gpt-6.3-astra"  # of the version that Pawl is tested with
_THREAD = "thread"  # names its one running total: a fork counts on from its parent, but without the children
_NO_SANDBOX = "danger-full-access"
_BYPASS = ("--dangerously-bypass-approvals-and-sandbox", "--yolo")
# Without the network, a test can't even open a loopback socket.
_NETWORK = ["-c", "sandbox_workspace_write.network_access=true"]


class Codex(Program):
    title = "Codex"
    reports: tuple[Unit, ...] = ("tokens",)
    reports_mid_run: tuple[Unit, ...] = ("tokens",)
    caps_itself = False
    reports_on_sigint = False
    reserved_flags: Mapping[str, str] = {
        "--json": READS_ITS_OUTPUT,
        "--ephemeral": "Pawl reads what Codex spends from its session logs",
    }
    log_variables = ("HOME", "CODEX_HOME")
    has_own_sandbox = True
    conversation_flags = ("--worktree",)

    def invocation(
        self, model: str | None, usd: float | None, *, read_only: bool, occasion: Occasion = PLAIN
    ) -> Invocation:
        flags = ["-c", "approval_policy=never", *option("-m", model)]
        if not has_flag(occasion.args, "--sandbox", "-s", "--approve-for-me", *_BYPASS):  # it refuses a second one
            own = "read-only" if read_only else "workspace-write"
            flags += ["--sandbox", _NO_SANDBOX if occasion.is_confined else own]
        if not (read_only or occasion.is_confined):
            flags += [*_NETWORK, *(word for folder in occasion.writable for word in ("--add-dir", folder))]
        # `--json` comes last, or a flag that takes several values would take the `-` too.
        return Invocation(["codex", "exec", *flags, *occasion.args, "--json", *occasion.resuming, "-"])

    def resuming(self, conversation: Conversation, folder: Path, env: Mapping[str, str]) -> list[str]:
        return ["fork", conversation.id]

    def likely_model(self, named: str | None, args: Sequence[str], env: Mapping[str, str]) -> str | None:
        overrides = [found[1] for word in args if (found := re.fullmatch(r"(?:--config=)?model ?= ?(.+)", word))]
        if named or overrides:
            return named or overrides[-1].strip("'\"")
        profile = flag_value(args, "--profile", "-p")
        for name in (f"{profile}.config.toml", "config.toml") if profile else ("config.toml",):
            with suppress(OSError, ValueError, KeyError):
                return str(tomllib.loads((self.homes(env)[0] / name).read_text(encoding="utf-8"))["model"])
        return None if has_flag(args, "--oss") else _DEFAULT_MODEL

    def obstacle(self, args: Sequence[str], env: Mapping[str, str]) -> str | None:
        """Where its sandbox can't start, each of its commands fails, and yet it exits 0."""
        if has_flag(args, *_BYPASS) or flag_value(args, "--sandbox", "-s") == _NO_SANDBOX:
            return None
        if sandbox.allows_namespaces(env):
            return None
        # It may have leave of its own, or a sandbox of another kind.
        probe = ["codex", "sandbox", "--", "true"]
        try:
            trial = subprocess.run(probe, env=env, cwd="/", input=b"", capture_output=True, timeout=60)
        except subprocess.TimeoutExpired:
            words = "it didn't start within a minute"
        else:
            if trial.returncode == 0:
                return None
            words = printable(trial.stderr.decode(errors="replace")).strip().rpartition("\n")[2][:300]
        return (
            f"Codex's own sandbox can't run here ({words}), so every command of its would fail. Allow user namespaces "
            "(on Ubuntu, with an AppArmor profile for bwrap: see docs/agents.md). Or, on a machine that is a sandbox "
            f'itself, set args = ["--sandbox", "{_NO_SANDBOX}"]'
        )

    def homes(self, env: Mapping[str, str]) -> list[Path]:
        return [home(env, "CODEX_HOME", ".codex")]

    def reader(self, env: Mapping[str, str]) -> Reader:
        return _CodexReader(env)


class _CodexReader(Reader):
    def __init__(self, env: Mapping[str, str]) -> None:
        super().__init__(env)
        self._begun: set[str] = set()
        self._family: ThreadFamily | None = None
        self._spawned: set[str] = set()  # the threads of the child agents that its output names
        self._final: Tokens | None = None  # its own, without its children's
        self._has_failed = False

    def events(self, data: Any) -> Iterator[AgentEvent]:
        match data["type"]:
            case "thread.started":
                self.conversation = re.sub(r"[^\w-]", "", data["thread_id"])
                if self.conversation and self.env:
                    self._family = ThreadFamily(home(self.env, "CODEX_HOME", ".codex") / "sessions", self.conversation)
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
                self._final = tokens_in(data["usage"])
                self.is_whole = True
                self._add_up()
            case kind if kind not in ("turn.started", "item.updated"):
                raise LookupError

    def _item(self, item: Any, *, ended: bool) -> Iterator[AgentEvent]:
        kind = str(item["type"])
        call = str(item.get("id"))
        if item.get("tool") == "spawn_agent":
            self._spawned.update(map(str, item.get("receiver_thread_ids") or ()))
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
        if self._family:
            self._family.catch_up()
        self._add_up()

    def _add_up(self) -> None:
        root = self._family.root if self._family else None
        children = self._family.children if self._family else []
        parts = [(child.model, child.tokens) for child in children if child.tokens]
        if own := self._final or (root.tokens if root else None):
            self.totals[_THREAD] = RunningTotal(tokens=own)
            parts.append((root.model if root else "", self.totals[_THREAD].since(self.earlier.get(_THREAD)).tokens))
        self.by_model = by_model(parts)
        self.tokens = sum(self.by_model.values(), Tokens()) if parts else None
        self.misses_a_child = bool(self._spawned - {child.thread for child in children})

    def exited(self, code: int | None, stderr: str) -> None:
        self.poll()
        self.is_whole = self.is_whole or (self._has_failed and self.tokens is not None)


def _status(words: str) -> int | None:
    """Codex puts any other status in its words, but passes on the bare body of a 400."""
    return 400 if words.startswith("{") and not re.search(r'"status": ?[0-9]', words) else None
