"""What every kind of attempt works with: its files, the repository, checkouts and the agent."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from runs.agents.budget import Caps
from runs.agents.failures import REMEDIES
from runs.attempt.agent import AgentRun, Allowance, run_agent
from runs.attempt.events import LoggedEvent, Step
from runs.attempt.workspace import Script, Workspace, WorkspaceConfig
from runs.card.records.context import Context, ContextState
from runs.card.records.folder import AttemptFolder
from runs.card.records.packet import End, Halt, Kind, Packet, Report
from runs.card.records.results import A, Finder
from runs.card.running.prompts import build_prompt
from runs.errors import PawlError
from runs.experiment.records.folder import own_places
from runs.files import documents, journal
from runs.files.sweep import sweep
from runs.files.text import excerpt, printable
from runs.git.candidate import Candidate
from runs.git.command import Git
from runs.git.merge import between
from runs.git.private import private_git
from runs.git.repository import Repository
from runs.git.slots import Pool, Role, Slot
from runs.process import environment, sandbox
from runs.process.secrets import Secrets
from runs.process.shell import Shell


class AttemptSession:
    def __init__(self, folder: AttemptFolder, packet: Packet, is_signalled: Callable[[], bool]) -> None:
        self.folder, self.packet = folder, packet
        self.repository = Repository(packet.root)
        self.shell = Shell(folder.tag, lambda: is_signalled() or self._is_asked_to_stop())
        self.pool = Pool(self.repository.root)
        self.secrets = Secrets(packet.agent.environment() if packet.agent else {})
        self.context = documents.load(folder.context, Context) or Context.model_validate(packet.context)
        self.agent_exit: int | None = None
        self._step = Step.IDLE
        self._seq = int(journal.last(folder.events).get("seq", 0))

    @cached_property
    def git(self) -> Git:
        """Over the user's objects, without their merge drivers, diff settings or index."""
        return private_git(self.repository, self.folder.scratch / "git", self.folder.scratch)

    @cached_property
    def onto(self) -> str:
        """The tip, as a descendant of every tip before it, so that no merge brings back what a person has removed."""
        former = [commit for commit in self.packet.former_tips if self.repository.resolve(commit)]
        return self.commit(f"{self.packet.base}^{{tree}}", self.packet.base, *former) if former else self.packet.base

    def has_conflict_markers(self) -> bool:
        """In the saved diff. Only those of Pawl's own merges count, which name a commit."""
        with self.folder.diff.open("rb") as diff:
            return any(map(re.compile(rb"\+<{7} [0-9a-f]{40}").match, diff))

    def enter(self, state: ContextState, reason: str) -> None:
        self.context.enter(state, reason)
        documents.save(self.folder.context, self.context)

    def step(self, step: Step) -> None:
        self._step = step
        self._emit("step", step=step)

    def note(self, message: str) -> None:
        self._emit("note", message=message)

    def warn(self, message: str) -> None:
        self._emit("warning", message=message)

    def workspace(self, slot: Slot, role: Role) -> Workspace:
        packet, root = self.packet, self.repository.root
        checks, agent = packet.checks, packet.agent if role == "agent" else None
        paths = checks.sandbox_paths if agent is None else agent.sandbox_paths if agent.sandbox else None
        if paths is not None and (why_not := sandbox.unavailable_reason()):
            raise PawlError(f"The mission asks for a sandbox, and {why_not}.")
        recipe = WorkspaceConfig(
            packet.branch,
            (packet.agent and packet.agent.workdir_var) or "PAWL_WORKDIR",
            setup=Script(checks.setup, checks.setup_timeout) if checks.setup else None,
            keep_paths=checks.keep_paths,
            sandbox=None if paths is None else sandbox.Sandbox(own_places(root), environment.places(root, paths)),
            agent_env=packet.agent.environment() if packet.agent else {},
        )
        return Workspace(self.repository, slot, self.shell, recipe, self.warn)

    @contextmanager
    def checkout(self, role: Role, commit: str) -> Iterator[Workspace]:
        with self.pool.take(role) as slot:
            workspace = self.workspace(slot, role)
            sweep(workspace.exchange, self.note, self.warn)
            try:
                workspace.open(commit, self.folder.path)
                yield workspace
            finally:
                self.put_away(workspace)

    def put_away(self, workspace: Workspace) -> None:
        workspace.close()
        sweep(workspace.exchange, lambda message: None, self.warn)

    def set_up(self, workspace: Workspace, commit: str) -> list[str]:
        """Notes for the prompt. Only on untouched code is a failure the machine's."""
        self.step(Step.RUN_SETUP)
        complaint = workspace.set_up()
        if complaint and commit == self.packet.base:
            raise PawlError(f"On untouched code, {complaint}")
        return [f"In this checkout, {complaint}"] if complaint else []

    def result_file(self, workspace: Workspace) -> Path:
        return workspace.exchange / f"phase_result_{self.packet.card}_{self.packet.phase_name}.json"

    def ask(self, workspace: Workspace, *, notes: Sequence[str], diffs: Mapping[str, str] = {}) -> AgentRun:
        packet, budgets = self.packet, self.packet.budgets
        assert packet.agent
        prompt = self.secrets.redact(build_prompt(packet, self.result_file(workspace), diffs=diffs, notes=notes))
        (self.folder.path / "prompt.md").write_text(prompt, encoding="utf-8")
        variables = {
            "PAWL_CARD": packet.card,
            "PAWL_PHASE": packet.phase_name,
            "PAWL_LANE": packet.lane,
            "PAWL_ATTEMPT": str(packet.attempt),
            "PAWL_RESULT_FILE": str(self.result_file(workspace)),
        }
        allowance = Allowance(budgets.seconds, Caps(budgets.usd, budgets.tokens), budgets.stand_in)
        read_only = packet.kind is not Kind.WORK or not packet.phase.writes
        self.step(Step.INVOKE_AGENT)
        run = run_agent(
            workspace, packet.agent, prompt, allowance, number=packet.attempt, read_only=read_only, variables=variables
        )
        self.agent_exit = run.result.code
        return run

    def finder(self, kind: type[A]) -> Finder[A]:
        return Finder(kind, self.folder.path, self.packet.card, self.packet.phase_name, self.secrets.redact)

    def commit(self, tree: str, *parents: str, message: str = "") -> str:
        words = message or f"Work on {self.packet.card}"
        links = (word for parent in dict.fromkeys(parents) for word in ("-p", parent))
        return self.git("commit-tree", "--no-gpg-sign", *links, tree, stdin=words + "\n")

    def save_change(self, commit: str, path: Path | None = None) -> Candidate:
        """All that `commit` adds to the mission's branch."""
        change = between(self.git, self.git("merge-base", self.onto, commit), commit)
        change.save_diff(self.git, path or self.folder.diff)
        return change.redact_diff(self.git, path or self.folder.diff, self.secrets)

    def _is_asked_to_stop(self) -> bool:
        """A spent budget ends an agent, but not the gate that checks what has been paid for."""
        reason = excerpt(self.folder.stop, 100)
        return bool(reason) and (reason != Halt.BUDGET or self._step is Step.INVOKE_AGENT)

    def _emit(self, kind: str, *, step: str | None = None, message: str = "") -> None:
        self._seq += 1
        event = LoggedEvent(seq=self._seq, ts=documents.now(), kind=kind, step=step, message=printable(message))
        journal.append(self.folder.events, event, durable=False)


def providers_fault(run: AgentRun | None, *, has_answer: bool) -> Report | None:
    fault = run and run.fault
    if not fault or (has_answer and fault.failure not in REMEDIES):
        return None
    return Report(end=End.PROVIDER, notes=str(fault), failure=fault.failure, resets_at=fault.reset(documents.now()))
