"""Picking up after a runner that died. The caller holds the run's lock."""

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import psutil

from runs.attempt.agent import spend_in
from runs.attempt.events import Step
from runs.attempt.scripts import WorkspaceConfig
from runs.attempt.workspace import Workspace
from runs.experiment.records import markers
from runs.experiment.records.commit_marks import mark_of
from runs.experiment.records.folder import Folder
from runs.experiment.records.rounds import Round
from runs.experiment.records.state import Outcome, Record, State
from runs.experiment.records.writer import RunWriter
from runs.files import documents, journal
from runs.files.atomic import make_folder
from runs.files.scratch import scratch_folder
from runs.files.text import count_lines
from runs.git.candidate import capture
from runs.git.checkout import Checkout
from runs.git.command import GitError
from runs.git.history import commits_named
from runs.git.repository import Repository
from runs.git.slots import Pool, claims_left_by_a_move
from runs.process import descendants
from runs.process.secrets import Secrets
from runs.process.shell import IdleShell, Shell


def leftovers(folder: Folder) -> list[psutil.Process]:
    """What the experiment's runners, or autorize, started and is still running."""
    found = descendants.tagged(folder.tag)
    state = None if folder.is_native else documents.load(folder.state, State)
    if state and state.iter_in_progress:
        found += descendants.tagged("AUTORIZE_WORKDIR", str(folder.iteration(state.iter_in_progress) / "wt"))
    return found


def salvage(folder: Folder, workspace_config: WorkspaceConfig, shell: Shell, warn: Callable[[str], None]) -> None:
    """Save the unsaved change in each checkout that the dead runner was using, and tear the checkout down."""
    repository = Repository(folder.root)
    for slot, claim in Pool(folder.root).claimed_by(folder.tag):
        Workspace(repository, slot, shell, workspace_config, warn).salvage(claim)
    for slot, claim in claims_left_by_a_move(folder.relative):
        logs = folder.path / claim.logs.name
        if logs.is_dir() and repository.resolve(claim.tip):  # so it is this repository that was moved
            descendants.end(partial(descendants.tagged, claim.tag))
            Workspace(repository, slot, shell, workspace_config, warn).salvage(claim.model_copy(update={"logs": logs}))
    state = None if folder.is_native else documents.load(folder.state, State)
    if state and state.iter_in_progress:
        secrets = Secrets(workspace_config.agent_env)
        _salvage_autorize_worktree(repository, folder, folder.iteration(state.iter_in_progress), secrets)


def save_unfinished(folder: Folder, workspace_config: WorkspaceConfig, warn: Callable[[str], None]) -> None:
    """Like `salvage`, for a process that is no runner. The teardown is left to the next run, or to `pawl clean`."""
    repository = Repository(folder.root)
    for slot, claim in Pool(folder.root).claimed_by(folder.tag):
        Workspace(repository, slot, IdleShell(folder.tag), workspace_config, warn).save_unfinished(claim)


def _salvage_autorize_worktree(repository: Repository, folder: Folder, logs: Path, secrets: Secrets) -> None:
    tip = repository.tip(folder.branch)
    if tip and (logs / "wt/.git").exists() and not (logs / "changes.diff").exists():
        with scratch_folder() as scratch, suppress(GitError):  # its files stay in wt/ in any case
            checkout = Checkout(repository, logs / "wt", scratch)
            checkout.git("read-tree", tip)
            capture(checkout, tip, tip).save_redacted_diff(checkout.git, logs / "changes.diff", secrets)


def settle(repository: Repository, writer: RunWriter, tip: str) -> None:
    """Give each iteration that was in progress its one record: the one in hand first, then a round's other lanes."""
    folder = writer.folder
    round_ = Round.latest(writer.folder)
    if round_ is None or round_.collapsed_at:
        _settle_one(repository, writer, tip, None)
        return
    _settle_one(repository, writer, tip, round_.round)
    written = {record.iter: record for record, _ in journal.read(folder.journal, Record)}
    for lane in round_.lanes:
        if lane.iter not in written:
            writer.take_up(lane.iter)
            writer.step(Step.RECORD)
            _settle_one(repository, writer, tip, round_.round)
        round_.take(written.get(lane.iter) or writer.recent[-1])
    round_.save(folder)
    writer.end_round(round_.summary)


def _settle_one(repository: Repository, writer: RunWriter, tip: str, round_number: int | None) -> None:
    state = writer.state
    folder = writer.folder
    number = state.iter_in_progress
    if number is None:
        return
    if written := next((record for record in writer.recent if record.iter == number), None):
        writer.replay(written)
        return
    logs = folder.iteration(number)
    make_folder(logs)
    times = [
        datetime.fromtimestamp(path.lstat().st_mtime, UTC) for path in logs.iterdir() if path.name != "changes.diff"
    ]
    record = Record(
        **dict(spend_in(logs, state.dearest)),
        iter=number,
        round=round_number,
        started_at=min(times, default=documents.now()),
        ended_at=max(times, default=documents.now()),
        outcome=Outcome.KILLED,
        best_so_far=state.best_score,
        diff_lines=count_lines(logs / "changes.diff"),
        notes="the runner died before this attempt was decided",
    )
    if combination := markers.find(logs, markers.CombinationFile):
        record.includes = combination.includes
        record.notes = "the runner died before this combination was decided"
    if parent := markers.find(logs, markers.ParentFile):
        record.parent_iter = parent.parent_iter
    if drawn := markers.find(logs, markers.RouteFile):
        record.route = drawn.route
        record.tier = drawn.tier
    landing = _landing(repository, folder, number, tip)
    if not landing and tip != state.base_commit:
        landing = _marked_landing(repository, folder, number, tip)
    if landing:
        record.outcome = Outcome.MERGED
        record.commit = landing.commits[-1]
        record.commits = landing.commits if record.includes else []
        record.samples = landing.samples
        record.evidence = landing.evidence
        record.score = record.best_so_far = landing.score
        record.notes = "landed just before the runner died; recovered from the branch"
    writer.record(record)


def _landing(repository: Repository, folder: Folder, number: int, tip: str) -> markers.LandingFile | None:
    """What the iteration landed, if it did. A winner that only waited for its summary lands now."""
    landing = markers.find(folder.iteration(number), markers.LandingFile)
    commit = landing and repository.resolve(landing.commits[-1])
    if landing and commit and landing.waits_on == repository.tip(folder.branch) == tip:
        repository.move(folder.branch, commit, expected=tip)
        return landing
    if commit and repository.git("merge-base", commit, tip, may_be_absent=True) == commit:
        return landing
    return None


def _marked_landing(repository: Repository, folder: Folder, number: int, tip: str) -> markers.LandingFile | None:
    """The tip, if it names the iteration. autorize and earlier releases left no more than that."""
    mark = mark_of(folder, commits_named(repository, [tip])[0])
    if mark is None or mark.iter != number or mark.score is None:
        return None
    return markers.LandingFile(commits=[tip], score=mark.score, samples=[mark.score], evidence=None)
