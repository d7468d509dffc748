"""Answering one question: check the change out, and let its agent read it."""

from collections.abc import Callable
from contextlib import closing, suppress

from runs.agents.budget import Caps
from runs.agents.usage import Charge
from runs.attempt.agent import AgentRun, Allowance
from runs.attempt.produce import Producer
from runs.attempt.resuming import Resumption
from runs.attempt.sandboxing import sandbox_for
from runs.attempt.scripts import WorkspaceConfig
from runs.attempt.waiting import waiting_in
from runs.attempt.workspace import Workspace
from runs.errors import InterruptError, PawlError, explain
from runs.files import documents
from runs.files.remove import remove
from runs.files.text import excerpt, printable
from runs.git import remote
from runs.git.candidate import Candidate
from runs.git.command import GitError
from runs.git.private import private_git
from runs.git.replay import has_tree, patched
from runs.git.repository import Repository
from runs.git.slots import Pool
from runs.inquiry.following import FollowedWorkspace
from runs.inquiry.prompt import build_prompt
from runs.inquiry.records import InquiryFolder, InquiryPacket, InquiryProgress, InquiryState
from runs.process.secrets import Secrets
from runs.process.shell import Shell
from runs.scoring import machine_lock

_DIFF_BYTES = 200_000
_CAUSE_BYTES = 800
_WITHOUT_THE_CHANGE = "This checkout is from before the change, which can't be made again. Go by the diff."


class InquiryRunner:
    """Carries out a folder's packet. Its user holds the folder's lock."""

    def __init__(self, folder: InquiryFolder, must_stop: Callable[[], bool]) -> None:
        packet = documents.load(folder.packet, InquiryPacket)
        assert packet
        self._folder = folder
        self._packet = packet
        self._caps = Caps(packet.usd, packet.tokens)
        self._shell = Shell(folder.tag, must_stop)
        self._workspace: FollowedWorkspace | None = None

    def run(self) -> None:
        """Write the last progress, with whatever the agent has said, however it ends."""
        try:
            run = self._ask()
            state, note = outcome_of(run, self._answer(), self._caps)
        except InterruptError:
            state, note = InquiryState.STOPPED, "It was stopped."
        except (PawlError, OSError) as error:
            state, note = InquiryState.FAILED, explain(error)
        workspace = self._workspace
        secrets = workspace.secrets if workspace else Secrets(self._packet.agent.settings.environment())
        note = secrets.redact(printable(note))
        documents.save(self._folder.progress, InquiryProgress(state=state, answer=self._answer(), note=note))

    def _answer(self) -> str:
        workspace = self._workspace
        return workspace.answer.whole() if workspace and workspace.answer else ""

    def _ask(self) -> AgentRun:
        packet = self._packet
        with machine_lock.between_measurements(self._shell.must_stop, self._tell):
            self._tell("Checking the change out.")
            repository = self._repository()
            packet.agent.settings.require_runnable(repository.root, "The attempt", "agent")
            commit = self._commit_of_the_change(repository)
            with Pool(repository.root).take("inquiry") as slot:
                config = self._workspace_config()
                self._workspace = FollowedWorkspace(repository, slot, self._shell, config, lambda warning: None)
                with closing(self._workspace) as workspace:
                    remove(workspace.exchange)  # with the last question that was asked here
                    workspace.open(commit or packet.change.base, self._folder.path)
                    if failure := workspace.set_up():
                        raise PawlError(failure)
                    with waiting_in(self._folder.path, self._shell.must_stop, lambda note: None):
                        return self._run_agent(workspace, [] if commit else [_WITHOUT_THE_CHANGE])

    def _tell(self, note: str) -> None:
        documents.save(self._folder.progress, InquiryProgress(note=note), durable=False)

    def _repository(self) -> Repository:
        packet = self._packet
        if not packet.remote:
            return Repository(packet.root)
        repository = Repository(packet.root) if packet.root.exists() else remote.clone_into(packet.root, packet.remote)
        remote.fetch(repository, packet.remote, [packet.change.base])
        if packet.change.commit:
            with suppress(GitError):  # retention may have let it go, and the diff then stands in
                remote.fetch(repository, packet.remote, [packet.change.commit])
        return repository

    def _commit_of_the_change(self, repository: Repository) -> str | None:
        """A commit with the files as the attempt left them. One that has to be made again gets no ref."""
        change = self._packet.change
        if change.commit and repository.resolve(change.commit):
            return change.commit
        if not repository.resolve(change.base):
            raise PawlError(f"Git no longer has the change, nor the commit that it began on ({change.base[:10]}).")
        if not self._folder.diff.stat().st_size:
            return change.base
        git = private_git(repository, self._folder.path / "git", self._folder.path)
        try:
            is_kept = change.tree and has_tree(git, change.tree)
            tree = change.tree if is_kept else patched(git, change.base, self._folder.diff)
        except GitError:
            return None
        return Candidate(change.base, tree, []).commit(git, "The change in question")

    def _workspace_config(self) -> WorkspaceConfig:
        """With no setup, which would keep a person waiting, and with no path kept for the checkout's next use."""
        packet = self._packet
        agent = packet.agent.settings
        return WorkspaceConfig(
            packet.agent.branch,
            packet.agent.workdir_var,
            sandbox=sandbox_for(packet.root, agent.sandbox_paths) if agent.sandbox else None,
            agent_env=agent.environment(),
            held_out=packet.agent.held_out,
            checkout=packet.agent.checkout,
        )

    def _run_agent(self, workspace: Workspace, notes: list[str]) -> AgentRun:
        packet = self._packet
        diff = self._folder.diff
        notes = [f"The checkout is now {workspace.cwd}. Read nothing in any that you had before.", *notes]
        files = {}
        if diff.stat().st_size > _DIFF_BYTES:
            files[diff.name] = diff.read_bytes().decode(errors="replace")
            notes.append(f"The change is cut short above. All of it is in {workspace.exchange / diff.name}")
        shown = excerpt(diff, _DIFF_BYTES)
        resume = None
        if packet.conversation:
            resume = Resumption(packet.conversation, build_prompt(packet, {}, shown, notes))
        variables = {
            **packet.agent.variables,
            "PAWL_PHASE": "ask",
            # A command that writes to these whatever it is asked must not fail for that. Nobody reads them.
            "PAWL_RESULT_FILE": str(workspace.exchange / "result.json"),
            "PAWL_NOTES": str(workspace.exchange / "notes.md"),
        }
        return Producer(workspace, lambda step: None, writes=False).run_agent(
            packet.agent.settings,
            build_prompt(packet, packet.background, shown, notes),
            Allowance(packet.seconds, self._caps, packet.stand_in, packet.pacing),
            number=packet.agent.number,
            variables=variables,
            files=files,
            resume=resume,
        )


def outcome_of(run: AgentRun, answer: str, caps: Caps) -> tuple[InquiryState, str]:
    """The state in which the agent's run leaves the inquiry, and its note, which never repeats the answer."""
    # An agent's last event may take it past a cap, and Pawl may then end it before it has exited.
    has_ended_well = run.result.ok or (run.result.code is None and run.has_finished)
    is_plain = run.problem is None  # so a fault was only guessed from its words, which may well be about limits
    if run.fault and not (has_ended_well and (is_plain or run.last_message)):
        return InquiryState.FAILED, f"The provider failed: {run.fault}"
    if not has_ended_well:
        cause = run.problem or excerpt(run.result.stderr, _CAUSE_BYTES, from_end=True).strip()
        return InquiryState.FAILED, f"The agent {run.result.ending}" + ("." if cause in answer else f":\n{cause}")
    if not answer:
        return InquiryState.FAILED, "The agent ended without a word."
    usage = run.spend.usage
    if reached := caps.reached(Charge(usd=usage.usd or 0, tokens=usage.tokens or 0)):
        return InquiryState.ANSWERED, f"The answer is whole, but it reached its cap ({reached})."
    return InquiryState.ANSWERED, ""
