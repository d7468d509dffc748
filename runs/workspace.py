"""One use of a checkout: reset, setup, commands, snapshot, teardown. Agents and judges both work in one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from runs.files.remove import remove
from runs.git.candidate import Candidate, capture
from runs.git.checkout import Checkout
from runs.git.repository import Repository
from runs.git.slots import Claim, Slot
from runs.process import environment
from runs.process.placeholders import fill, plain_path
from runs.process.shell import Command, Result, Shell


@dataclass(frozen=True)
class Script:
    command: str
    timeout: float


@dataclass(frozen=True)
class Recipe:
    """How to get a checkout ready, and how to put it away."""

    branch: str
    workdir_var: str
    setup: Script | None = None
    teardown: Script | None = None
    keep_paths: Sequence[str] = ()


class Workspace:
    def __init__(
        self, repository: Repository, slot: Slot, shell: Shell, recipe: Recipe, warn: Callable[[str], None]
    ) -> None:
        self.checkout = Checkout(repository, slot.path / "tree", slot.path / "git", recipe.keep_paths)
        self._slot, self._shell, self._recipe, self._warn = slot, shell, recipe, warn
        self._prefix = "judge-" if slot.path.name.startswith("judge") else ""
        self._claim: Claim
        self._owes_teardown = False

    def open(self, commit: str, logs: Path) -> None:
        self._stake(Claim(tag=self._shell.tag, logs=logs, tip=commit))
        self.checkout.reset(commit, self._recipe.branch)

    def reopen(self, claim: Claim) -> None:
        """Take up the use that a crash cut short, with the files as it left them."""
        self._claim = claim
        self._owes_teardown = self.checkout.path.is_dir() and claim.logs.is_dir()

    def set_up(self) -> str | None:
        """What went wrong, if anything did."""
        self._owes_teardown = True
        if not self._recipe.setup:
            return None
        result = self.run(f"{self._prefix}setup", self._recipe.setup, linger=True)
        return None if result.ok else result.complaint("setup")

    def mark_start(self) -> None:
        """Whatever changes from here on is the agent's doing."""
        before = self.checkout.snapshot() if self._recipe.setup else self._claim.tip
        self._stake(self._claim.model_copy(update={"before": before}))

    def capture(self) -> Candidate | None:
        """The agent's change, saved as `changes.diff`. None if no agent was started."""
        if self._claim.before is None:
            return None
        candidate = capture(self.checkout, self._claim.tip, self._claim.before)
        candidate.save_diff(self.checkout.git, self._claim.logs / "changes.diff")
        return candidate

    def run(self, name: str, script: Script, *, linger: bool = False, stoppable: bool = True) -> Result:
        with plain_path(self._slot.path) as slot:
            return self._shell.run(self._command(name, script, slot), linger=linger, stoppable=stoppable)

    def ask(
        self, name: str, script: Script, prompt: str, *, on_stdin: bool, number: int, env: Mapping[str, str]
    ) -> Result:
        """Run a command that takes a prompt, with its placeholders filled in."""
        with plain_path(self._slot.path) as slot:
            prompt_file = slot / "exchange/prompt.md"
            remove(prompt_file.parent)
            prompt_file.parent.mkdir()
            prompt_file.write_text(prompt, encoding="utf-8")
            text = fill(script.command, {"prompt_file": prompt_file, "workdir": slot / "tree", "iter": number})
            stdin = prompt_file if on_stdin else None
            return self._shell.run(self._command(name, Script(text, script.timeout), slot, env, stdin))

    def close(self) -> None:
        """Teardown runs after an interruption too: what setup started may not be a process of ours."""
        if self._owes_teardown and self._recipe.teardown:
            result = self.run(f"{self._prefix}teardown", self._recipe.teardown, stoppable=False)
            if not result.ok:
                self._warn(result.complaint("teardown"))
        self._owes_teardown = False
        self._shell.end_lingering()
        self._slot.release()

    def _stake(self, claim: Claim) -> None:
        self._claim = claim
        self._slot.stake(claim)

    def _command(
        self, name: str, script: Script, slot: Path, extra: Mapping[str, str] = {}, stdin: Path | None = None
    ) -> Command:
        self.checkout.be_a_folder()
        env = environment.inherited()
        env |= environment.expand(extra, env)
        env |= {
            self._recipe.workdir_var: str(slot / "tree"),
            "PWD": str(slot / "tree"),
            # With the throw-away .git deleted, git must not find a repository further up.
            "GIT_CEILING_DIRECTORIES": str(self._slot.path),
        }
        return Command(script.command, slot / "tree", env, script.timeout, self._claim.logs / name, stdin)
