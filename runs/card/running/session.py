"""What every kind of attempt at a card works with: its files, the repository, checkouts and the agent."""

import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from runs.agents.failures import REMEDIES
from runs.attempt.agent import AgentRun, Allowance
from runs.attempt.events import EventLog, Listener, Step
from runs.attempt.own_code import OwnImports
from runs.attempt.produce import Producer, Product, T
from runs.attempt.protection.found import CheckFiles
from runs.attempt.sandboxing import sandbox_for
from runs.attempt.scripts import Script, WorkspaceConfig
from runs.attempt.workspace import Workspace
from runs.card.records.context import Context, ContextState
from runs.card.records.folder import AttemptFolder, mission_folder
from runs.card.records.packet import End, Halt, Kind, Packet, Report
from runs.card.records.results import A, Finder
from runs.card.running.check_files import check_files_of
from runs.card.running.house_rules import put_in_force
from runs.card.running.prompts import build_prompt
from runs.card.running.resumed_prompt import notes_for_a_fresh_start
from runs.card.running.resuming import earlier_folder, resumption_of
from runs.errors import PawlError
from runs.files import documents
from runs.files.sweep import sweep
from runs.files.text import printable, read_text
from runs.files.words import read_word
from runs.git.candidate import Candidate
from runs.git.command import Git
from runs.git.commits import make_commit
from runs.git.merge import between
from runs.git.private import private_git
from runs.git.real_merges import Footing, footing_of, merged_in, start_of
from runs.git.repository import Repository
from runs.git.slots import Pool, Role, Slot
from runs.outages import is_disk_full
from runs.process import sandbox
from runs.process.secrets import Secrets
from runs.process.shell import Shell

_CONFLICT_MARKER = re.compile(rb"\+<{7} [0-9a-f]{40}")


class AttemptSession:
    def __init__(
        self,
        folder: AttemptFolder,
        packet: Packet,
        is_signalled: Callable[[], bool],
        listener: Listener = lambda event: None,
    ) -> None:
        self.folder = folder
        self.packet = packet
        self.shared_folder = mission_folder(packet.mission)  # for what its attempts on this machine learn
        self.repository = Repository(Path(read_text(folder.moved_to)) if folder.moved_to.exists() else packet.root)
        self.shell = Shell(folder.tag, lambda: is_signalled() or self._is_asked_to_stop())
        self.pool = Pool(packet.root)  # where a runner before a move has left its checkout
        self.secrets = Secrets(packet.agent.environment() if packet.agent else {})
        self.context = documents.load(folder.context, Context) or Context.model_validate(packet.context)
        self.is_salvaging = folder.context.exists()  # what a runner that died has left
        self.agent_exit: int | None = None
        self.agent_seconds = 0.0
        self.imports = OwnImports()  # until the canary's are known
        self.events = EventLog(folder.events, listener)
        self._step = Step.IDLE
        self._footings: dict[str | None, Footing] = {}

    @cached_property
    def git(self) -> Git:
        """Git over the user's objects, without their merge drivers, diff settings or index."""
        return private_git(self.repository, self.folder.scratch / "git", self.folder.scratch)

    @cached_property
    def onto(self) -> str:
        """The tip, as a descendant of every tip before it, so that no merge brings back what a person has removed."""
        former = [commit for commit in self.packet.former_tips if self.repository.resolve(commit)]
        return self.commit(f"{self.packet.base}^{{tree}}", self.packet.base, *former) if former else self.packet.base

    def footing(self, work: str | None = None) -> Footing:
        """The tip with all that the card merges into it: by its packet, and in this work."""
        if work not in self._footings:
            others = [self.packet.merges] if self.packet.merges else []
            if work and work != self.packet.base:
                others += merged_in(self.git, self.packet.base, work)
            self._footings[work] = footing_of(self.git, self.packet.base, others)
        return self._footings[work]

    def note_footing(self, landing: str, footing: Footing) -> None:
        """Remember that of a commit that is to land, whose history no longer shows it."""
        self._footings[landing] = footing

    def onto_for(self, *works: str) -> str:
        """`onto`, unless a person has removed from the branch a merge that this work makes again."""
        if self.onto == self.packet.base:
            return self.onto
        merged = [commit for work in works for commit in self.footing(work).merged]
        shared = [{self.git("merge-base", tip, commit) for tip in (self.onto, self.packet.base)} for commit in merged]
        return self.packet.base if any(len(bases) > 1 for bases in shared) else self.onto

    def baseline_for(self, work: str) -> str:
        """What the guards hold the work against. The target's own changes are not the mission's, so it follows them."""
        packet = self.packet
        is_a_reviewers = packet.merges_from.endswith(f"/{packet.branch}")
        of_target = [each for each in self.footing(work).merged if not (is_a_reviewers and each == packet.merges)]
        return of_target[-1] if of_target else packet.baseline

    @cached_property
    def check_files(self) -> CheckFiles:
        return check_files_of(self.packet, self.git)

    @cached_property
    def protected(self) -> list[str]:
        """The files on the tip that this card may not change."""
        return self.check_files.files

    @property
    def has_run_agent(self) -> bool:
        return (self.folder.path / "agent.json").exists()

    def is_for_a_later_runner(self, error: BaseException) -> bool:
        """Whether all must be left as it is, until there is room on the disk, or the repository is found again."""
        has_gone = bool(self.packet.repository) and not (self.repository.root / ".git").exists()
        return is_disk_full(error) or has_gone

    def has_conflict_markers(self) -> bool:
        """Whether the saved diff adds any. Only those of Pawl's own merges count, which name a commit."""
        with self.folder.diff.open("rb") as diff:
            return any(map(_CONFLICT_MARKER.match, diff))

    def enter(self, state: ContextState, reason: str) -> None:
        self.context.enter(state, reason)
        documents.save(self.folder.context, self.context)

    def step(self, step: Step) -> None:
        self._step = step
        self.events.emit("step", step=step)

    def note(self, message: str) -> None:
        self.events.emit("note", message)

    def warn(self, message: str) -> None:
        self.events.warn(message)

    def fit_to_store(self, text: str) -> str:
        """A command's words, without secrets or control characters."""
        return self.secrets.redact(printable(text))

    def without_secrets(self, report: Report) -> Report:
        """The report as it may be written down, however briefly: a fleet's worker uploads what it finds."""
        texts = {"notes": self.fit_to_store(report.notes), "left_out": self.fit_to_store(report.left_out)}
        return report.model_copy(update=texts)

    def workspace_config(self, role: Role) -> WorkspaceConfig:
        """Setup and teardown run what other agents wrote, so they may be confined where this agent is not."""
        checks = self.packet.checks
        agent = self.packet.agent
        confines_agent = role == "agent" and agent is not None and agent.sandbox
        writable = agent.sandbox_paths if agent and confines_agent else checks.sandbox_paths
        if writable is not None and (why_not := sandbox.unavailable_reason()):
            raise PawlError(f"The mission asks for a sandbox, and {why_not}.")
        return WorkspaceConfig(
            self.packet.branch,
            (agent and agent.workdir_var) or "PAWL_WORKDIR",
            setup=Script.if_given(checks.setup, checks.setup_timeout),
            teardown=Script.if_given(checks.teardown, checks.teardown_timeout),
            keep_paths=checks.keep_paths,
            sandbox=None if writable is None else sandbox_for(self.repository.root, writable),
            agent_env=agent.environment() if agent else {},
            confines_agent=confines_agent,
            checkout=checks.checkout,
            imports=self.imports,
        )

    def workspace(self, slot: Slot, role: Role) -> Workspace:
        return Workspace(self.repository, slot, self.shell, self.workspace_config(role), self.warn)

    def producer(self, workspace: Workspace) -> Producer:
        return Producer(workspace, self.step, writes=self.packet.kind is Kind.WORK and self.packet.phase.writes)

    @contextmanager
    def take_workspace(self, role: Role) -> Iterator[Workspace]:
        """A checkout from the pool."""
        with self.pool.take(role, preferring=earlier_folder(self.packet)) as slot:
            workspace = self.workspace(slot, role)
            sweep(workspace.exchange, self.note, self.warn)
            with self.using(workspace):
                yield workspace

    @contextmanager
    def using(self, workspace: Workspace) -> Iterator[None]:
        """Put the workspace away after the block. It may stay claimed, for a later runner to salvage."""
        try:
            yield
        except BaseException as error:
            if not self.is_for_a_later_runner(error):
                self.put_away(workspace)
            raise
        self.put_away(workspace)

    def put_away(self, workspace: Workspace) -> None:
        workspace.close()
        sweep(workspace.exchange, lambda message: None, self.warn)

    @contextmanager
    def produce(self, start: str, work: Callable[[Workspace, list[str]], T]) -> Iterator[Product[T]]:
        """Run `work` in a checkout of `start`, with notes for its prompt.

        Only on untouched code is a failure of setup the machine's. On earlier work, the agent is told of it.
        """
        with self.take_workspace("agent") as workspace:

            def with_notes(setup_failure: str | None) -> T:
                return work(workspace, [f"In this checkout, {setup_failure}"] if setup_failure else [])

            producer = self.producer(workspace)
            with producer.produce(
                start, self.folder.path, with_notes, needs_setup=start == self.packet.base
            ) as product:
                if product.setup_failure:
                    raise PawlError(f"On untouched code, {product.setup_failure}")
                yield product

    def result_file(self, workspace: Workspace) -> Path:
        return workspace.exchange / f"phase_result_{self.packet.card}_{self.packet.phase_name}.json"

    def run_agent(
        self,
        workspace: Workspace,
        *,
        notes: Sequence[str],
        diffs: Mapping[str, str] = {},
        files: Mapping[str, str] = {},
    ) -> AgentRun:
        """Run the packet's agent on the prompt of its role. `files` go in the exchange folder."""
        packet = self.packet
        assert packet.agent
        result_file = self.result_file(workspace)
        producer = self.producer(workspace)
        house_rules = ""
        if not producer.writes:
            house_rules, more_notes = put_in_force(self.git, workspace, packet.base, packet.work.values())
            notes = [*notes, *more_notes]
        resume = resumption_of(packet, workspace, result_file, notes, self.note)
        notes = [*notes, *notes_for_a_fresh_start(packet)]
        prompt = build_prompt(packet, result_file, diffs=diffs, notes=notes, house_rules=house_rules)
        allowance = Allowance(
            packet.budgets.seconds, packet.budgets.caps, packet.budgets.stand_in, packet.budgets.pacing
        )
        variables = {
            "PAWL_CARD": packet.card,
            "PAWL_PHASE": packet.phase_name,
            "PAWL_LANE": packet.lane,
            "PAWL_STEP": packet.card_step,
            "PAWL_ATTEMPT": str(packet.attempt),
            "PAWL_RESULT_FILE": str(result_file),
        }
        started = time.monotonic()
        run = producer.run_agent(
            packet.agent, prompt, allowance, number=packet.attempt, variables=variables, files=files, resume=resume
        )
        self.agent_seconds = time.monotonic() - started
        self.agent_exit = run.result.code
        return run

    def finder(self, kind: type[A]) -> Finder[A]:
        return Finder(kind, self.folder.path, self.packet.card, self.packet.phase_name, self.secrets.redact)

    def commit(self, tree: str, *parents: str, message: str = "") -> str:
        words = message or f"Work on {self.packet.card}"
        links = (word for parent in dict.fromkeys(parents) for word in ("-p", parent))
        return self.git("commit-tree", "--no-gpg-sign", *links, tree, stdin=words + "\n")

    def commit_to_land(self, tree: str, parents: Sequence[str], message: str) -> str:
        """A commit for the mission's branch, with the project's author and signature."""
        return make_commit(self.repository, self.packet.checks.checkout.commits, tree, parents, message, self.warn)

    def save_change(self, commit: str, path: Path | None = None) -> Candidate:
        """Save the diff of all that `commit` adds to the mission's branch, and to what it merges."""
        change = between(self.git, start_of(self.git, self.onto_for(commit), commit), commit)
        return change.save_redacted_diff(self.git, path or self.folder.diff, self.secrets)

    def _is_asked_to_stop(self) -> bool:
        """A spent budget or the deadline ends an agent, but not the gate that checks what has been paid for."""
        if self._step is Step.INVOKE_AGENT and self.packet.budgets.is_past_deadline(documents.now()):
            return True
        reason = read_word(self.folder.stop)
        return bool(reason) and (reason != Halt.BUDGET or self._step is Step.INVOKE_AGENT)


def stopped() -> Report:
    """The report of an attempt that a signal or a request cut short."""
    return Report(end=End.STOPPED, notes="it was stopped")


def cut_off_by_the_disk() -> Report:
    """The report of an agent that had no room for its answer, and perhaps none for its files."""
    return Report(end=End.LOST, notes="the disk filled up before the agent could give its answer")


def providers_fault(run: AgentRun | None, *, has_answer: bool) -> Report | None:
    """The report of a provider's failure, unless the agent gave its answer before a failure that will pass."""
    fault = run and run.fault
    if not fault or (has_answer and fault.failure not in REMEDIES):
        return None
    return Report(end=End.PROVIDER, notes=str(fault), failure=fault.failure, resets_at=fault.reset(documents.now()))
