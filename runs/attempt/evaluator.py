"""The second half of an attempt: gate and score commits, in checkouts that no agent has touched."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Literal, TypeVar

from runs.attempt.scripts import Script, WorkspaceConfig
from runs.attempt.workspace import Workspace
from runs.files import stamps
from runs.files.text import printable
from runs.git.repository import TOOL_CACHES, Repository
from runs.git.slots import Pool
from runs.outages import FillsTheDiskError, again_if_the_disk_fills
from runs.process.shell import Shell
from runs.scoring.parse import NoScoreError, Parser
from runs.scoring.scale import Scale
from runs.scoring.score_file import ScoreFile
from runs.scoring.seeds import PairedSeeds, any_seed

T = TypeVar("T")
_FILES_OF_A_BUILD = 10
_FILES_ALWAYS_WATCHED = 2000


class RejectedError(Exception):
    """A commit has failed its setup, its gate or its scorer."""

    def __init__(self, commit: str, by: Literal["setup", "gate", "scorer"], reason: str) -> None:
        super().__init__(reason)
        self.commit = commit
        self.by = by
        self.reason = reason


@dataclass(frozen=True)
class Scorer:
    """A command that prints a score, and the way to read it."""

    script: Script
    parser: Parser
    private_log: Path | None = None  # for a held-out scorer, which alone sees the hidden paths
    scale: Scale = field(default_factory=Scale, compare=False)  # scorers whose scores are compared must share one
    log: str = "score"

    def run(self, workspace: Workspace, seed: int | None = None) -> float:
        """The score of the workspace's files. Raises NoScoreError, with the scorer's last words."""
        variables = {"PAWL_SEED": str(any_seed() if seed is None else seed)}
        script = replace(self.script, command=self.parser.command_for(self.script.command), variables=variables)
        if not self.parser.file:
            return self._run(workspace, script, None)
        file = ScoreFile(workspace.checkout.path, workspace.cwd / self.parser.file)
        with file.cleared():
            return self._run(workspace, script, file)

    def _run(self, workspace: Workspace, script: Script, file: ScoreFile | None) -> float:
        if self.private_log:
            result = workspace.run_held_out(script, self.private_log)
        else:
            result = workspace.run(self.log, script)
        if not result.ok:
            raise NoScoreError(result.failure_message("the scorer"))
        try:
            text = file.read() if file else result.stdout.read_text(encoding="utf-8-sig", errors="replace")
            if file:
                text = workspace.secrets.redact(text)  # as stdout is, since an error may quote it
            return self.scale.score(self.parser.read(text))
        except NoScoreError as error:
            raise NoScoreError(result.failure_message(f"no score: {error}. The scorer")) from None


@dataclass(frozen=True)
class CommitToCheck:
    """A commit, and where the output of its checks goes."""

    commit: str
    logs: Path
    has_passed: bool = False  # its gate then runs only for what it may build
    gate_log: str = "gate"


@dataclass
class _Gated:
    """A checkout of a commit that has been set up and has passed the gate."""

    workspace: Workspace
    files: stamps.Stamps | None = None  # as the scorer first found them, if they are watched
    has_run_scorer: bool = False
    score: float | None = None  # the latest
    has_seen_held_out: bool = False


class Evaluator:
    """A commit is set up and gated once a batch, and each run of a scorer finds its files as the first did.

    A commit that has passed is spared even that, while its checkout from an earlier batch is untouched.
    """

    def __init__(
        self,
        another_workspace: Callable[[], Workspace],
        gate: Script | None,
        warn: Callable[[str], None] = lambda message: None,
        seeds: PairedSeeds | None = None,
    ) -> None:
        self.flaky: set[str] = set()  # the commits whose gate failed, and then passed
        self._another_workspace = another_workspace
        self._gate = gate
        self._warn = warn
        self._seeds = seeds or PairedSeeds()
        self._idle: list[Workspace] = []
        self._gated: dict[str, _Gated] = {}
        self._resting: dict[str, _Gated] = {}  # from earlier batches
        self._best = ""
        self._clean_repeats = 0
        self._file_count = 0
        self._has_warned_of_a_build = False

    @contextmanager
    def batch(self, best: str = "") -> Iterator[None]:
        """Hold each commit's checkout for the length of the block. That of `best` is not given to another commit."""
        self._best = best
        self._seeds.end_pair()
        try:
            yield
        except BaseException:
            self._close_all()
            raise
        for commit in reversed(list(self._gated)):
            self._put_to_rest(commit)

    def gate(self, entry: CommitToCheck) -> None:
        """Set the commit up and run the gate, within a batch. Raises RejectedError.

        A red gate gets one more run in a clean checkout, which tells a flaky gate from a broken change.
        """
        try:
            self._with_room(entry, "gate", partial(self._set_up_and_gate, entry, entry.gate_log))
        except RejectedError:
            if self._gate is None or entry.has_passed:
                raise
            self._with_room(entry, "gate", partial(self._set_up_and_gate, entry, f"{entry.gate_log}-rerun"))
            self.flaky.add(entry.commit)
            self._warn("The gate failed, and then passed on the same files: it is flaky.")

    def score(self, entry: CommitToCheck, scorer: Scorer) -> float:
        """One run of the scorer, within a batch, after the gate. Raises RejectedError.

        Two runs in a row on different commits are a pair, and share a seed.
        """
        return self._with_room(entry, "scorer", partial(self._score, entry, scorer))

    def landed(self, judged: str, commit: str) -> None:
        """Let the checkout of the commit that was judged stand for `commit`, which has the same files."""
        if judged in self._resting:
            self._resting[commit] = self._resting.pop(judged)

    def _with_room(self, entry: CommitToCheck, by: Literal["gate", "scorer"], check: Callable[[], T]) -> T:
        """Run a check. One that a full disk has spoilt is run again in a clean checkout, once there is room."""

        def closed_if_spoilt() -> T:
            try:
                return check()
            except OSError:
                if entry.commit in self._gated:
                    self._close(entry.commit)
                raise

        try:
            return again_if_the_disk_fills(closed_if_spoilt)
        except FillsTheDiskError as error:
            raise RejectedError(entry.commit, by, f"the {by} can't finish: {error}") from None

    def _score(self, entry: CommitToCheck, scorer: Scorer) -> float:
        gated = self._ready_to_score(entry)
        gated.has_seen_held_out |= scorer.private_log is not None
        try:
            score = scorer.run(gated.workspace, self._seeds.for_run_on(entry.commit))
        except NoScoreError as error:
            raise RejectedError(entry.commit, "scorer", str(error)) from None
        self._seeds.ran_on(entry.commit)
        if gated.score is not None:
            self._clean_repeats = self._clean_repeats + 1 if score == gated.score else 0
        gated.score = score
        return score

    def _set_up_and_gate(self, entry: CommitToCheck, log: str) -> None:
        # Two copies of what setup starts could share a port, and the wrong one would be measured.
        if any(gated.workspace.has_services for gated in self._gated.values()):
            self._close_all()
        workspace = self._free_workspace()
        self._gated[entry.commit] = _Gated(workspace)
        entry.logs.mkdir(parents=True, exist_ok=True)
        workspace.open(entry.commit, entry.logs)
        if failure := workspace.set_up():
            self._close(entry.commit)
            raise RejectedError(entry.commit, "setup", failure)
        result = workspace.run(log, self._gate) if self._gate else None
        if result and not result.ok and not entry.has_passed:
            self._close(entry.commit)
            raise RejectedError(entry.commit, "gate", result.failure_message("the gate"))

    def _ready_to_score(self, entry: CommitToCheck) -> _Gated:
        """The commit's checkout, with its files as the gate left them."""
        if entry.has_passed and entry.commit in self._resting:
            self._wake(entry)
        gated = self._gated.get(entry.commit)
        if gated and gated.has_run_scorer and not self._restore(gated):
            self._close(entry.commit)
        if entry.commit not in self._gated:
            self.gate(entry)
        gated = self._gated[entry.commit]
        if not gated.has_run_scorer and not self._trusts_scorer():
            gated.files = _stamp(gated.workspace)
            self._file_count = len(gated.files or ())
        gated.has_run_scorer = True
        return gated

    def _trusts_scorer(self) -> bool:
        """Watching walks every file. A large tree is spared that while the scorer repeats itself and leaves nothing."""
        return self._file_count > _FILES_ALWAYS_WATCHED and self._clean_repeats > 0

    def _restore(self, gated: _Gated) -> bool:
        """Undo what the last run left, such as a cache of its results. False if that takes a new checkout."""
        if gated.files is None:
            return self._trusts_scorer()
        found = _stamp(gated.workspace)
        if found == gated.files:
            return True
        self._clean_repeats = -1
        self._warn_of_a_build(sorted(set(found or ()) - gated.files.keys()))
        return found is not None and stamps.undo(gated.workspace.checkout.path, gated.files, found)

    def _warn_of_a_build(self, made: list[str]) -> None:
        if len(made) >= _FILES_OF_A_BUILD and not self._has_warned_of_a_build:
            self._has_warned_of_a_build = True
            self._warn(
                f"The scorer makes {len(made)} files, such as {printable(made[0])}, which are deleted after each run. "
                "If they are a build, it is made again every time: make it in the gate too, as with `--no-run`."
            )

    def _free_workspace(self) -> Workspace:
        if self._idle:
            return self._idle.pop()
        unwanted = next((commit for commit in self._resting if commit != self._best), None)
        return self._resting.pop(unwanted).workspace if unwanted else self._another_workspace()

    def _put_to_rest(self, commit: str) -> None:
        """Close the commit's checkout, and remember it if its files are all that setup and the gate have left."""
        gated = self._gated[commit]
        workspace = gated.workspace
        saves_work = self._gate is not None or workspace.has_setup
        if workspace.has_services or gated.has_seen_held_out or not saves_work:
            self._close(commit)
            return
        if former := self._resting.get(commit):
            self._idle.append(former.workspace)
        self._resting[commit] = self._gated.pop(commit)
        workspace.close()

    def _wake(self, entry: CommitToCheck) -> None:
        gated = self._resting.pop(entry.commit)
        entry.logs.mkdir(parents=True, exist_ok=True)
        if entry.commit not in self._gated and gated.workspace.resume(entry.logs):
            self._gated[entry.commit] = gated
        else:
            self._idle.append(gated.workspace)

    def _close(self, commit: str) -> None:
        workspace = self._gated.pop(commit).workspace
        self._idle.append(workspace)
        workspace.close()

    def _close_all(self) -> None:
        for commit in reversed(list(self._gated)):
            self._close(commit)


@contextmanager
def open_evaluator(
    repository: Repository,
    shell: Shell,
    config: WorkspaceConfig,
    gate: Script | None,
    warn: Callable[[str], None],
    seeds: PairedSeeds | None = None,
) -> Iterator[Evaluator]:
    """An evaluator that takes checkouts from the repository's pool as it needs them, and holds them to the end."""
    pool = Pool(repository.root)
    with ExitStack() as slots:

        def another_workspace() -> Workspace:
            return Workspace(repository, slots.enter_context(pool.take("judge")), shell, config, warn)

        yield Evaluator(another_workspace, gate, warn, seeds)


def _stamp(workspace: Workspace) -> stamps.Stamps | None:
    def skip(folder: str) -> bool:
        return folder.rpartition("/")[2] in (".git", *TOOL_CACHES) or workspace.checkout.kept.match(folder)

    try:
        return stamps.stamp(workspace.checkout.path, skip)
    except OSError:  # an unreadable or endless folder, or a service at work
        return None
