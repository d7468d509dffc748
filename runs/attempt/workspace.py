"""One use of a checkout: reset, setup, commands, snapshot, teardown. Agents and judges both work in one."""

import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from runs.attempt.copied_files import CopiedFiles
from runs.attempt.held_ports import PortWatch
from runs.attempt.own_code import aimed_at
from runs.attempt.sandboxing import Confinement
from runs.attempt.scripts import PromptedCommand, Script, WorkspaceConfig
from runs.attempt.setup_cache.cache import CachedSetup, SetupJob
from runs.files.atomic import naming, write_atomic
from runs.files.remove import remove, remove_or_set_aside, restore_rights
from runs.files.stamps import is_untouched_since
from runs.files.store import FolderStore
from runs.git.candidate import Candidate, capture
from runs.git.checkout import Checkout
from runs.git.command import GitError
from runs.git.repository import Repository
from runs.git.slots import SETUP_CACHE, Claim, Slot
from runs.git.snapshot import snapshot
from runs.outages import full_disk, is_disk_full, require_room, waits_for_room
from runs.process import environment, ports
from runs.process.placeholders import fill, plain_path
from runs.process.secrets import Secrets
from runs.process.shell import CommandResult, Shell, ShellCommand


class Workspace:
    """A slot's checkout, and the commands that run in it."""

    def __init__(
        self, repository: Repository, slot: Slot, shell: Shell, config: WorkspaceConfig, warn: Callable[[str], None]
    ) -> None:
        cache = config.checkout.setup_cache if config.setup else None
        self._copied = CopiedFiles(repository, config.checkout.copy_paths, config.held_out, warn)
        kept = [*config.keep_paths, *self._copied.patterns, *(cache.paths if cache else ())]
        self.checkout = Checkout(repository, slot.path / "tree", slot.path / "git", kept)
        self.exchange = slot.path / "exchange"
        self.secrets = Secrets(config.agent_env, *self._copied.variables())
        self.is_sandboxed = config.sandbox is not None and config.confines_agent  # its agent
        self._repository = repository
        self._slot = slot
        self._shell = shell
        self._config = config
        self._warn = warn
        self._prefix = "judge-" if slot.is_judges else ""
        self._claim: Claim
        self._owes_teardown = False
        self._has_run_setup = False
        self._closed_at = 0
        self._ports: ports.PortBlock | None = None
        self._port_watch = PortWatch(shell.tag, warn)
        self._confinement = (
            Confinement(config.sandbox, self.checkout, slot.path, config.held_out) if config.sandbox else None
        )
        store = FolderStore(slot.path.parent / SETUP_CACHE, shell.must_stop)
        self._cache = CachedSetup(cache, store, self.checkout, warn) if cache else None

    @property
    def logs(self) -> Path:
        return self._claim.logs

    @property
    def commit(self) -> str:
        """The commit that the checkout was reset to."""
        return self._claim.tip

    @property
    def cwd(self) -> Path:
        """Where commands run."""
        return self.checkout.path / self._config.checkout.workdir

    @property
    def has_services(self) -> bool:
        """Whether setup may have started something that runs until `close`."""
        return bool(self._config.teardown) or self._shell.has_lingering

    @property
    def has_setup(self) -> bool:
        return self._config.setup is not None

    def open(self, commit: str, logs: Path) -> None:
        """Claim the slot, and make its files those of `commit`. Output goes to the folder `logs`."""
        self._release_ports()
        self._ports = ports.reserve(os.fsencode(self._slot.path))
        self._has_run_setup = False
        self._set_claim(Claim(tag=self._shell.tag, logs=logs, tip=commit, pid=os.getpid(), port=self._ports.first))
        remove_or_set_aside(self._slot.path / "tmp")
        self.checkout.reset(commit, self._config.branch)
        self._config.imports.install(self.checkout.path)

    def reopen(self, claim: Claim) -> None:
        """Take up the use that a crash cut short, with the files as it left them."""
        self._claim = claim
        self._release_ports()
        self._ports = ports.reserve_again(claim.port) if claim.port else None
        self._owes_teardown = self.checkout.path.is_dir() and claim.logs.is_dir()

    def resume(self, logs: Path) -> bool:
        """Take up the last use again after `close`. False if its files are no longer right, or its ports are taken."""
        assert self._claim.port
        if not (is_untouched_since(self.checkout.path, self._closed_at) and self._copied.are_current()):
            return False
        self._ports = ports.reserve_again(self._claim.port)
        if self._ports:
            self._set_claim(self._claim.model_copy(update={"logs": logs}))
        return self._ports is not None

    def salvage(self, claim: Claim) -> None:
        """Save the change that a crash left unsaved, and tear the checkout down."""
        self.reopen(claim)
        self.save_unfinished(claim)
        self.close()

    def save_unfinished(self, claim: Claim) -> None:
        """Save the change that a crash left unsaved. It runs no command, and the claim stays."""
        self._claim = claim
        if claim.logs.is_dir() and not (claim.logs / "changes.diff").exists():
            try:
                self.capture()
            except (GitError, PermissionError) as error:
                self._warn(f"The unfinished change can't be saved: {error}")

    def set_up(self) -> str | None:
        """Copy in `copy_paths`, then run setup or restore what it made. Returns what went wrong, if anything did."""
        if not self._has_workdir():
            return (
                f'workdir is "{self._config.checkout.workdir}", but this commit has no such folder. '
                "Give a committed folder, from the root of the repository."
            )
        if failure := self._copied.copy_into(self.checkout):
            if full := full_disk(self._slot.path):
                raise full
            return failure
        if self._cache and self._config.setup:
            return self._set_up_from(self._cache, self._config.setup)
        self._renew_package_caches()
        return self._run_setup()

    def require_room(self) -> None:
        """Wait until there is room for an agent's files, its output and its change."""
        require_room(self._slot.path, self.logs, self._repository.git_dir / "objects")

    @waits_for_room
    def mark_start(self) -> None:
        """Note the files as they are. Whatever changes from here on is the agent's doing."""
        before = snapshot(self.checkout) if self._has_run_setup else self._claim.tip
        self._set_claim(self._claim.model_copy(update={"before": before}))

    @waits_for_room
    def capture(self) -> Candidate | None:
        """The agent's change, saved as `changes.diff`. None if no agent was started."""
        if self._claim.before is None:
            return None
        try:
            candidate = capture(self.checkout, self._claim.tip, self._claim.before)
        except (GitError, PermissionError):
            restore_rights(self.checkout.path, below=True, writable=True)  # the agent may have made some unreadable
            candidate = capture(self.checkout, self._claim.tip, self._claim.before)
        return candidate.save_redacted_diff(self.checkout.git, self.logs / "changes.diff", self.secrets)

    def run(self, name: str, script: Script, *, linger: bool = False, stoppable: bool = True) -> CommandResult:
        """Run a script in the checkout, with its output in NAME.stdout and NAME.stderr.

        If the disk is full as it ends, what it has built is deleted, and that error is raised.
        """
        with self._watching_ports(), self._cleaned_if_full():
            return self._run(name, script, linger=linger, stoppable=stoppable, needs_room=True)

    def run_held_out(self, script: Script, log: Path) -> CommandResult:
        """The one command that sees the held-out paths. Its output stays out of the attempt's folder."""
        env = {**environment.inherited(), "PAWL_REPOSITORY": str(self._repository.root)}
        with self._watching_ports(), self._cleaned_if_full(), self._lent() as slot:
            command = self._confined(self._command("holdout", script, slot, env), sees_held_out=True)
            return self._shell.run(replace(command, log=log, needs_room=True))

    def run_prompted(self, name: str, prompted: PromptedCommand) -> CommandResult:
        """Run a command that takes a prompt, with its placeholders filled in."""
        with self._lent() as slot:
            self._fill_exchange({"prompt.md": prompted.prompt, **prompted.files})
            prompt_file = slot / "exchange/prompt.md"
            places = {"prompt_file": prompt_file, "workdir": slot / "tree", "exchange": slot / "exchange"}
            script = replace(
                prompted.script, command=fill(prompted.script.command, {**places, "iter": prompted.number})
            )
            command = self._command(name, script, slot, prompted.env)
            if self._config.confines_agent:
                command = self._confined(command, homes=prompted.homes)
            return self._shell.run(
                replace(command, stdin=prompt_file if prompted.on_stdin else None, stop_policy=prompted.stop_policy)
            )

    def close(self) -> None:
        """Tear down, and give up the claim. Also after an interruption: setup may have started more than processes."""
        if self._owes_teardown and self._config.teardown:
            result = self._run(f"{self._prefix}teardown", self._config.teardown, stoppable=False)
            if not result.ok:
                self._warn(result.failure_message("teardown"))
        self._owes_teardown = False
        self._shell.end_lingering()
        self._slot.release()
        self._release_ports()
        self._closed_at = time.time_ns()

    @waits_for_room
    def _fill_exchange(self, files: Mapping[str, str]) -> None:
        if self.exchange.is_symlink() or not self.exchange.is_dir():
            remove(self.exchange)
            self.exchange.mkdir()
        for file, content in files.items():
            remove(self.exchange / file)
            with naming(self.exchange):
                (self.exchange / file).write_text(content, encoding="utf-8")

    def _set_up_from(self, cache: CachedSetup, setup: Script) -> str | None:
        def prepare() -> str | None:
            self._renew_package_caches()
            return self._copied.copy_into(self.checkout)

        job = SetupJob(
            setup.command,
            self._config.checkout.workdir,
            self._claim.tip,
            is_sandboxed=self._config.sandbox is not None,
            copied=self._copied.paths,
            prepare=prepare,
            run=self._run_setup,
            has_services=lambda: self.has_services,
        )
        failure = cache.set_up(job)
        if not (failure or self._has_run_setup):
            skipped = "Setup was skipped: setup_cache had its result.\n"
            write_atomic(self.logs / f"{self._prefix}setup.stdout", skipped, durable=False)
        return failure

    def _run_setup(self) -> str | None:
        self._owes_teardown = True
        if not self._config.setup:
            return None
        self._has_run_setup = True
        result = self.run(f"{self._prefix}setup", self._config.setup, linger=True)
        return None if result.ok else result.failure_message("setup")

    def _run(
        self, name: str, script: Script, *, linger: bool = False, stoppable: bool = True, needs_room: bool = False
    ) -> CommandResult:
        with self._lent() as slot:
            command = self._confined(self._command(name, script, slot, environment.inherited()), linger=linger)
            return self._shell.run(replace(command, needs_room=needs_room), linger=linger, stoppable=stoppable)

    def _has_workdir(self) -> bool:
        if not self._config.checkout.workdir:
            return True
        return self.cwd.is_dir() and self.cwd.resolve().is_relative_to(self.checkout.path)

    def _renew_package_caches(self) -> None:
        if self._confinement:
            self._confinement.packages.renew(environment.inherited(), self.cwd)

    @contextmanager
    def _watching_ports(self) -> Iterator[None]:
        self._port_watch.look()
        yield
        self._port_watch.look()

    @contextmanager
    def _cleaned_if_full(self) -> Iterator[None]:
        """What has filled the disk may be in the checkout, where no wait would free it."""
        try:
            yield
        except OSError as error:
            if is_disk_full(error):
                self.checkout.git("clean", "-qffdx")
                remove_or_set_aside(self._slot.path / "tmp")
            raise

    @contextmanager
    def _lent(self) -> Iterator[Path]:
        """A plain path to the slot. A command that runs after `close`, as a summarizer does, borrows ports too."""
        borrows_ports = self._ports is None
        self._ports = self._ports or ports.reserve(os.fsencode(self._slot.path))
        try:
            with plain_path(self._slot.path) as slot:
                yield slot
        finally:
            self._slot.mend()
            if borrows_ports:
                self._release_ports()

    def _release_ports(self) -> None:
        if self._ports:
            self._ports.release()
        self._ports = None

    def _set_claim(self, claim: Claim) -> None:
        self._claim = claim
        self._slot.stake(claim)

    @waits_for_room
    def _command(self, name: str, script: Script, slot: Path, env: Mapping[str, str]) -> ShellCommand:
        """The one place where a command gets its folder and its environment."""
        assert self._ports
        self.checkout.be_a_folder()
        # An agent may have deleted the workdir, or be the one to bring it back.
        cwd = slot / "tree" / (self._config.checkout.workdir if self._has_workdir() else "")
        env = {
            **aimed_at(self.checkout.path, env, self._repository.root, self._config.imports),
            self._config.workdir_var: str(slot / "tree"),
            **script.variables,
            "PWD": str(cwd),
            "PAWL_PORT": str(self._ports.first),
            # With the throw-away .git deleted, git must not find a repository further up.
            "GIT_CEILING_DIRECTORIES": str(self._slot.path),
        }
        return ShellCommand(
            script.command, cwd, env, script.timeout, self.logs / name, self.secrets, disk=self._slot.path
        )

    @waits_for_room
    def _confined(
        self, command: ShellCommand, *, homes: Sequence[Path] = (), linger: bool = False, sees_held_out: bool = False
    ) -> ShellCommand:
        """The command inside the sandbox, if there is one. `homes` is what an agent's program must write."""
        if self._confinement is None:
            return command
        return self._confinement.apply(command, homes=homes, linger=linger, sees_held_out=sees_held_out)
