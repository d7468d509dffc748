"""One run of an agent in its workspace."""

import os
import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from runs.agents.budget import Caps
from runs.agents.conversation import CONVERSATION_ID, AgentStart, CannotResumeError, Conversation
from runs.agents.failures import Fault, limit_in
from runs.agents.meter import Meter
from runs.agents.programs import PROGRAMS
from runs.agents.programs.base import Invocation, Occasion, Reader
from runs.agents.programs.flags import has_flag
from runs.agents.settings import AgentSettings
from runs.agents.usage import Charge, Prices, Spend
from runs.attempt.pacing.launch import prepare_launch
from runs.attempt.pacing.settings import Pacing
from runs.attempt.scripts import PromptedCommand, Script
from runs.attempt.workspace import Workspace
from runs.errors import InterruptError, PawlError
from runs.files import documents
from runs.files.atomic import overwrite
from runs.files.remove import remove
from runs.files.text import excerpt, printable
from runs.outages import is_disk_full, waited_out
from runs.process import sandbox
from runs.process.shell import CommandResult, StopPolicy

_SUMMARY_CHARS = 1000
AFRESH = AgentStart()


class AgentNote(documents.Document):
    """agent.json: how to read the output beside it, whatever the config says by then."""

    format: str | None = None
    model: str | None = None
    sandboxed: bool = False
    prices: Prices | None = None
    likely_model: str | None = None
    log_places: dict[str, str] = {}  # the variables that say where the program keeps its own logs
    so_far: Charge = Charge()
    spend: Spend | None = None  # once the agent has ended
    start: AgentStart = AFRESH
    conversation: Conversation | None = None  # once a preset has ended, if its model replied
    stand_in: Charge = Charge()  # what it is charged if its usage stays unknown

    @classmethod
    def beside(cls, logs: Path) -> "AgentNote | None":
        with suppress(PawlError):
            return documents.load(logs / "agent.json", cls)
        return None

    def reader(self, env: Mapping[str, str] = {}) -> Reader:
        reader = PROGRAMS[self.format].reader(env) if self.format in PROGRAMS else Reader()
        reader.earlier = self.start.resumed.totals if self.start.resumed else {}
        return reader

    def with_failed_try(self, spend: Spend) -> Spend:
        return self.start.failed_try.plus(spend) if self.start.failed_try else spend


@dataclass(frozen=True)
class Allowance:
    seconds: float
    caps: Caps = field(default_factory=Caps)
    stand_in: Charge = field(default_factory=Charge)
    pacing: Pacing | None = None  # if its route limits requests


@dataclass(frozen=True)
class AgentRun:
    result: CommandResult
    last_message: str
    spend: Spend
    fault: Fault | None
    problem: str | None  # the last error among its events; None for a plain command
    refusal: str = ""  # the provider's words, if it failed on an error of theirs
    has_spoken: bool = False  # its events show that a model replied
    start: AgentStart = field(default_factory=AgentStart)
    has_finished: bool = False  # its events show that it came to a good end, whatever then became of its process

    def failure_message(self, who: str) -> str:
        """How it ended, and its last words, but not as raw events."""
        if self.problem is None:
            return self.result.failure_message(who)
        words = self.problem or excerpt(self.result.stderr, 800, from_end=True).strip() or self.summary
        return f"{who} {self.result.ending}" + (f":\n{words}" if words else "")

    @property
    def early_end(self) -> str | None:
        """What ended it before it was done, in words that follow "The agent"."""
        if self.result.stop_reason or self.result.ok or not self.problem:
            return self.result.stop_reason
        return f"ended on an error: {self.problem.rstrip('.')}"

    @property
    def summary(self) -> str:
        return (
            self.last_message if len(self.last_message) <= _SUMMARY_CHARS else f"…{self.last_message[-_SUMMARY_CHARS:]}"
        )


def run_agent(
    workspace: Workspace,
    agent: AgentSettings,
    prompt: str,
    allowance: Allowance,
    *,
    number: int,
    read_only: bool = False,
    variables: Mapping[str, str] = {},
    files: Mapping[str, str] = {},
    start: AgentStart = AFRESH,
) -> AgentRun:
    """Run the agent once.

    What it spent and its conversation are in agent.json too, also when an interruption or a full disk is raised.
    """
    program = agent.program
    env = agent.environment()
    launch = prepare_launch(agent, allowance.pacing, workspace.cwd)
    call = _invocation(workspace, launch.agent, prompt, allowance.caps, start.resumed, read_only=read_only)
    note = AgentNote(
        format=agent.speaks,
        model=agent.model,
        sandboxed=workspace.is_sandboxed,
        prices=agent.prices,
        likely_model=agent.likely_model(),
        log_places={name: env[name] for name in program.log_variables if name in env},
        so_far=start.failed_try.charged if start.failed_try else Charge(),
        start=start,
        stand_in=allowance.stand_in,
    )
    for memory in program.memories(workspace.cwd, env):
        remove(memory)

    def note_down(so_far: Charge) -> None:
        note.so_far = note.with_failed_try(Spend(charged=so_far)).charged
        _update(workspace.logs, note)

    def settle(*, was_cut: bool, has_failed: bool) -> Spend:
        spend = meter.spend(was_cut=was_cut, has_failed=has_failed, stand_in=allowance.stand_in)
        note.spend = note.with_failed_try(spend)
        note.conversation = _conversation(agent, note.likely_model, meter.reader, workspace.cwd)
        _update(workspace.logs, note)
        return note.spend

    documents.save(workspace.logs / "agent.json", note, durable=False)
    meter = Meter(
        note.reader(env),
        agent.prices,
        allowance.caps,
        note_down,
        model=note.likely_model,
        stderr=workspace.logs / "agent.stderr" if agent.speaks else None,
    )
    prompted = PromptedCommand(
        Script(agent.command or shlex.join(call.words), allowance.seconds),
        prompt,
        on_stdin=call.prompt_on_stdin,
        number=number,
        env={**env, **call.env, **({"PAWL_MODEL": agent.model} if agent.model else {}), **variables},
        files={**call.files, **files},
        homes=program.homes(env),
        stop_policy=StopPolicy(meter if agent.speaks else None, agent.idle_timeout, program.reports_on_sigint),
    )
    try:
        result = launch.run(workspace, prompted)
    except (InterruptError, OSError):
        settle(was_cut=True, has_failed=_never_started(workspace.logs))
        raise
    stdout, stderr = (excerpt(path, _SUMMARY_CHARS, from_end=True).strip() for path in (result.stdout, result.stderr))
    reader = meter.reader
    reader.exited(result.code, stderr)
    reader.fault = launch.fault(result, reader.fault)
    spend = settle(was_cut=result.code is None, has_failed=bool(result.code))
    said = workspace.secrets.redact(printable(reader.last_message)) if agent.speaks else stdout.rpartition("\n\n")[2]
    fault = reader.fault or limit_in(said) or limit_in(stdout) or limit_in(stderr)
    problem = printable(reader.last_problem[:800]) if agent.speaks else None
    refusal = "" if result.ok else reader.refusal
    has_replied = _has_replied(reader)
    return AgentRun(result, said.strip(), spend, fault, problem, refusal, has_replied, start, reader.has_finished)


def words_to_resume(agent: AgentSettings, conversation: Conversation, folder: Path) -> list[str]:
    """What the agent's command line needs to resume the conversation in this folder. Raises CannotResumeError."""
    if agent.preset != conversation.program:
        raise CannotResumeError("its conversation was with another program")
    if agent.likely_model() != conversation.model:
        raise CannotResumeError("its conversation was with another model")
    for flag in agent.program.conversation_flags:
        if has_flag(agent.args, flag):
            raise CannotResumeError(f"its args have {flag}")
    return agent.program.resuming(conversation, folder, agent.environment())


def _never_started(logs: Path) -> bool:
    return not (logs / "agent.stdout").exists()


def _has_replied(reader: Reader) -> bool:
    return reader.has_spoken or bool(reader.last_message)


def _conversation(agent: AgentSettings, model: str | None, reader: Reader, folder: Path) -> Conversation | None:
    if not (agent.preset and _has_replied(reader) and re.fullmatch(CONVERSATION_ID, reader.conversation)):
        return None
    totals = {**reader.earlier, **reader.totals}
    return Conversation(
        program=agent.preset, model=model, id=reader.conversation, folder=os.path.realpath(folder), totals=totals
    )


def _invocation(
    workspace: Workspace,
    agent: AgentSettings,
    prompt: str,
    caps: Caps,
    conversation: Conversation | None,
    *,
    read_only: bool,
) -> Invocation:
    if not agent.preset:
        return Invocation([], prompt_on_stdin=agent.stdin == "prompt")
    is_confined = workspace.is_sandboxed
    if is_confined and read_only and agent.program.has_own_sandbox:
        # Pawl's sandbox lets it write to the checkout, so a reader keeps its own too, where that can start.
        is_confined = not sandbox.allows_namespaces(agent.environment(), inside_ours=True)
    named = agent.writable(workspace.checkout.repository.root)
    # Resolved, because Codex's sandbox refuses every command if one of them leads through a symbolic link.
    writable = [str(path.resolve()) for path in (workspace.exchange, *filter(Path.is_dir, named))]
    resuming = words_to_resume(agent, conversation, workspace.cwd) if conversation else []
    occasion = Occasion(agent.args, prompt, writable, is_confined, resuming)
    return agent.program.invocation(agent.model, caps.usd, read_only=read_only, occasion=occasion)


def spend_in(logs: Path, stand_in: Charge) -> Spend:
    """What the agent of an attempt spent, from its files alone: its runner may have died."""
    note = AgentNote.beside(logs)
    if note is None or note.spend:
        return note.spend if note and note.spend else Spend()
    meter = Meter(note.reader(note.log_places), note.prices, Caps(), model=note.likely_model)
    with suppress(FileNotFoundError):
        meter.sift((logs / "agent.stdout").read_bytes() + b"\n")
    own = meter.spend(was_cut=True, has_failed=_never_started(logs), stand_in=stand_in | note.stand_in)
    spend = note.with_failed_try(own)
    return spend.model_copy(update={"charged": spend.charged | note.so_far})  # the program's own logs may be gone


def _update(logs: Path, note: AgentNote) -> None:
    """Save the note without waiting for room: meanwhile nobody would hold the agent to its caps, or know its cost."""
    try:
        with waited_out(None):
            documents.save(logs / "agent.json", note, durable=False)
    except OSError as error:
        if not is_disk_full(error):
            raise
        with suppress(OSError):  # where even that takes room, the cost is read from its output
            overwrite(logs / "agent.json", note.model_dump_json())
