"""One use of a checkout: reset, setup, commands, snapshot, teardown. Agents and judges both work in one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from runs.files.remove import remove
from runs.git.candidate import Candidate, capture
from runs.git.checkout import Checkout
from runs.git.command import GitError
from runs.git.repository import Repository
from runs.git.slots import Claim, Slot
from runs.process import environment
from runs.process.placeholders import fill, plain_path
from runs.process.sandbox import Sandbox
from runs.process.secrets import Secrets
from runs.process.shell import CommandResult, Shell, ShellCommand, StopPolicy


@dataclass(frozen=True)
class Script:
    command: str
    timeout: float


@dataclass(frozen=True)
class WorkspaceConfig:
    """How to get a checkout ready, and how to put it away."""

    branch: str
    workdir_var: str
    setup: Script | None = None
    teardown: Script | None = None
    keep_paths: Sequence[str] = ()
    sandbox: Sandbox | None = None
    agent_env: Mapping[str, str] = field(default_factory=dict)  # its secrets are redacted from every command's output
    held_out: Sequence[Path] = ()  # the sandbox hides these from all but a held-out scorer


@dataclass(frozen=True)
class PromptedCommand:
    """A command that is given a prompt."""

    script: Script
    prompt: str
    on_stdin: bool
    number: int
    env: Mapping[str, str]
    files: Mapping[str, str] = field(default_factory=dict)  # for the exchange folder
    homes: Sequence[Path] = ()
    stop_policy: StopPolicy = field(default_factory=StopPolicy)


class Workspace:
    def __init__(
        self, repository: Repository, slot: Slot, shell: Shell, recipe: WorkspaceConfig, warn: Callable[[str], None]
    ) -> None:
        self.checkout = Checkout(repository, slot.path / "tree", slot.path / "git", recipe.keep_paths)
        self.exchange = slot.path / "exchange"
        self.secrets = Secrets(recipe.agent_env)
        self.is_sandboxed = recipe.sandbox is not None
        self._repository = repository
        self._slot, self._shell, self._recipe, self._warn = slot, shell, recipe, warn
        self._prefix = "judge-" if slot.path.name.startswith("judge") else ""
        self._claim: Claim
        self._owes_teardown = False

    @property
    def logs(self) -> Path:
        return self._claim.logs

    @property
    def has_services(self) -> bool:
        """Whether setup may have started something that runs until `close`."""
        return bool(self._recipe.teardown) or self._shell.has_lingering

    def open(self, commit: str, logs: Path) -> None:
        self._stake(Claim(tag=self._shell.tag, logs=logs, tip=commit))
        remove(self._slot.path / "tmp")
        self.checkout.reset(commit, self._recipe.branch)

    def reopen(self, claim: Claim) -> None:
        """Take up the use that a crash cut short, with the files as it left them."""
        self._claim = claim
        self._owes_teardown = self.checkout.path.is_dir() and claim.logs.is_dir()

    def salvage(self, claim: Claim) -> None:
        """Save the change that a crash left unsaved, and tear the checkout down."""
        self.reopen(claim)
        if claim.logs.is_dir() and not (claim.logs / "changes.diff").exists():
            try:
                self.capture()
            except (GitError, PermissionError) as error:
                self._warn(f"The unfinished change can't be saved: {error}")
        self.close()

    def set_up(self) -> str | None:
        """What went wrong, if anything did."""
        self._owes_teardown = True
        if not self._recipe.setup:
            return None
        result = self.run(f"{self._prefix}setup", self._recipe.setup, linger=True)
        return None if result.ok else result.failure_message("setup")

    def mark_start(self) -> None:
        """Whatever changes from here on is the agent's doing."""
        before = self.checkout.snapshot() if self._recipe.setup else self._claim.tip
        self._stake(self._claim.model_copy(update={"before": before}))

    def capture(self) -> Candidate | None:
        """The agent's change, saved as `changes.diff`. None if no agent was started."""
        if self._claim.before is None:
            return None
        candidate = capture(self.checkout, self._claim.tip, self._claim.before)
        candidate.save_diff(self.checkout.git, self.logs / "changes.diff")
        return candidate.redact_diff(self.checkout.git, self.logs / "changes.diff", self.secrets)

    def run(self, name: str, script: Script, *, linger: bool = False, stoppable: bool = True) -> CommandResult:
        with plain_path(self._slot.path) as slot:
            command = self._command(name, script, slot, environment.inherited(), linger=linger)
            return self._shell.run(command, linger=linger, stoppable=stoppable)

    def run_held_out(self, script: Script, log: Path) -> CommandResult:
        """The one command that sees the held-out paths. Its output stays out of the attempt's folder."""
        env = {**environment.inherited(), "PAWL_REPOSITORY": str(self._repository.root)}
        with plain_path(self._slot.path) as slot:
            return self._shell.run(replace(self._command("holdout", script, slot, env, sees_held_out=True), log=log))

    def ask(self, name: str, errand: PromptedCommand) -> CommandResult:
        """Run a command that takes a prompt, with its placeholders filled in."""
        with plain_path(self._slot.path) as slot:
            if self.exchange.is_symlink() or not self.exchange.is_dir():
                remove(self.exchange)
                self.exchange.mkdir()
            for file, content in {"prompt.md": errand.prompt, **errand.files}.items():
                remove(self.exchange / file)
                (self.exchange / file).write_text(content, encoding="utf-8")
            prompt_file = slot / "exchange/prompt.md"
            places = {"prompt_file": prompt_file, "workdir": slot / "tree", "exchange": slot / "exchange"}
            script = replace(errand.script, command=fill(errand.script.command, {**places, "iter": errand.number}))
            command = self._command(name, script, slot, errand.env, homes=errand.homes)
            return self._shell.run(
                replace(command, stdin=prompt_file if errand.on_stdin else None, stop_policy=errand.stop_policy)
            )

    def close(self) -> None:
        """Teardown runs after an interruption too: what setup started may not be a process of ours."""
        if self._owes_teardown and self._recipe.teardown:
            result = self.run(f"{self._prefix}teardown", self._recipe.teardown, stoppable=False)
            if not result.ok:
                self._warn(result.failure_message("teardown"))
        self._owes_teardown = False
        self._shell.end_lingering()
        self._slot.release()

    def _stake(self, claim: Claim) -> None:
        self._claim = claim
        self._slot.stake(claim)

    def _command(
        self,
        name: str,
        script: Script,
        slot: Path,
        env: Mapping[str, str],
        *,
        homes: Sequence[Path] = (),
        linger: bool = False,
        sees_held_out: bool = False,
    ) -> ShellCommand:
        self.checkout.be_a_folder()
        env = {
            **env,
            self._recipe.workdir_var: str(slot / "tree"),
            "PWD": str(slot / "tree"),
            # With the throw-away .git deleted, git must not find a repository further up.
            "GIT_CEILING_DIRECTORIES": str(self._slot.path),
        }
        command = ShellCommand(script.command, slot / "tree", env, script.timeout, self.logs / name, self.secrets)
        if not (sandbox := self._recipe.sandbox):
            return command
        for folder in (self.exchange, self._slot.path / "tmp", *(home for home in homes if home.suffix != ".json")):
            folder.mkdir(parents=True, exist_ok=True)
        shown, hidden = (self._recipe.held_out, ()) if sees_held_out else ((), self._recipe.held_out)
        wrapper = replace(sandbox, hidden=[*sandbox.hidden, *hidden], writable=[*sandbox.writable, *homes]).wrapper(
            own=[self.checkout.path, self.exchange],
            tmp=self._slot.path / "tmp",
            shown=[self._repository.git_dir / "objects", *shown],
            near=[slot, self._repository.root, *map(Path, [env.get("HOME", "/"), *env.get("PATH", "").split(":")])],
            linger=linger,
        )
        return replace(command, wrapper=wrapper, env={**env, "TMPDIR": "/tmp"})
