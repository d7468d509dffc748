"""Doing an update: merging a commit into the branch, which moves only if the checks pass on the result."""

from runs.attempt.evaluator import CommitToCheck, RejectedError
from runs.attempt.events import Step
from runs.errors import ConflictError, InterruptError, PawlError
from runs.experiment.judging.samplers import Samplers
from runs.experiment.records import updates
from runs.experiment.records.folder import Folder
from runs.experiment.records.updates import BranchUpdate
from runs.experiment.records.writer import RunWriter
from runs.experiment.settings.preflight import RunContext
from runs.files.documents import now
from runs.files.scratch import scratch_folder
from runs.files.text import join_truncated, printable
from runs.git.commits import make_commit
from runs.git.divergence import holds
from runs.git.merge import carry
from runs.git.messages import compose
from runs.git.private import private_git
from runs.git.repository import Repository
from runs.git.rewrites import Rewrite, replay_new_work
from runs.process.secrets import Secrets


def require_tip(folder: Folder, repository: Repository) -> str:
    if tip := repository.tip(folder.branch):
        return tip
    raise ConflictError(f"There is no branch {folder.branch} to update. `pawl run {folder.name}` makes it.")


def merged_tree(folder: Folder, repository: Repository, tip: str, commit: str, name: str) -> str:
    """What merging the commit into the tip gives. Raises ConflictError, with the paths, if the two conflict."""
    with scratch_folder() as scratch:
        merged, conflicts = carry(private_git(repository, scratch / "git", scratch), commit, tip)
    if conflicts:
        raise ConflictError(
            f"{name} conflicts with {folder.branch} in {join_truncated(conflicts, 20)}, so the branch stays as it is. "
            f"{_by_hand(folder, commit, 'resolve the conflicts')}"
        )
    return merged.tree


def is_done(repository: Repository, tip: str, commit: str, since: str = "") -> bool:
    """Whether the branch holds the commit or, for a replay, has lost the one that it was to begin after."""
    return not holds(repository, tip, since) if since else holds(repository, tip, commit)


def do_updates(context: RunContext, writer: RunWriter, samplers: Samplers) -> str:
    """Do those that people have asked for. Returns the last commit that passed the gate, if one did."""
    passed = ""
    while waiting := updates.asked(context.folder):
        update = waiting[0]
        try:
            passed = _merge(context, writer, samplers, update) or passed
        except InterruptError:
            _end(context, writer, update, f"The update from {update.name} was stopped. Ask for it again.")
            raise
        except PawlError as error:
            _end(context, writer, update, str(error))
        else:
            _end(context, writer, update)
    return passed


def _merge(context: RunContext, writer: RunWriter, samplers: Samplers, update: BranchUpdate) -> str | None:
    """Move the branch to a commit that holds the update's, and return that. None if the branch has it already."""
    repository = context.repository
    folder = context.folder
    if not repository.resolve(update.commit):
        raise PawlError(f"{folder.root}: {update.name} ({update.commit[:10]}) couldn't be fetched. Ask for it again.")
    while not is_done(repository, tip := require_tip(folder, repository), update.commit, update.since):
        merged = _commit(context, writer, update, tip)
        writer.step(Step.SCORE)
        _check(context, samplers, update, merged)
        if repository.tip(folder.branch) == tip:  # else someone has committed meanwhile, and it is merged again
            repository.move(folder.branch, merged, expected=tip)
            return merged
    return None


def _commit(context: RunContext, writer: RunWriter, update: BranchUpdate, tip: str) -> str:
    if update.since:
        rewrite = Rewrite(update.commit, update.since, tip)
        return replay_new_work(context.repository, rewrite, context.config.commits, writer.warn)
    if holds(context.repository, update.commit, tip):
        return update.commit
    folder = context.folder
    gate = context.config.gate.command
    tree = merged_tree(folder, context.repository, tip, update.commit, update.name)
    evidence = {"Gate": f"{gate} (passed)" if gate else "none"}
    message = compose(f"Merge {update.name} into {folder.branch}", "", evidence, {"Pawl-Experiment": folder.name})
    message = Secrets(context.config.agent.environment()).redact(message)
    return make_commit(context.repository, context.config.commits, tree, [tip, update.commit], message, writer.warn)


def _check(context: RunContext, samplers: Samplers, update: BranchUpdate, merged: str) -> None:
    """The gate must pass. So must the scorer, if it did before, or no later attempt could be judged."""
    entry = CommitToCheck(merged, context.folder.update_logs)
    try:
        with samplers.batch():
            samplers.gate(entry)
            if context.state.best_score is not None:
                samplers.sampler(entry)()
    except RejectedError as error:
        if update.since:
            raise ConflictError(f"with the new work on top of {update.name}, {error.reason.rstrip()}") from None
        remedy = _by_hand(context.folder, update.commit, f"mend what the {error.by} finds")
        raise ConflictError(
            f"With {update.name} merged in, {error.reason.rstrip()}\n"
            f"So {context.folder.branch} stays as it is. If {update.name} fails by itself, try again once that is "
            f"mended. {remedy}"
        ) from None


def _end(context: RunContext, writer: RunWriter, update: BranchUpdate, refusal: str = "") -> None:
    branch = context.folder.branch
    message = printable(refusal or f"{branch} now holds {update.name} ({update.commit[:10]}).")
    outcome = "refused" if refusal else "merged"
    tip = context.repository.tip(branch) or ""
    ended = update.model_copy(update={"outcome": outcome, "message": message, "tip": tip, "at": now()})
    updates.end(context.folder, ended)
    if refusal:
        writer.warn(message)
    else:
        writer.note(message)


def _by_hand(folder: Folder, commit: str, task: str) -> str:
    return (
        f"To merge it by hand, run `git switch {folder.branch} && git merge {commit[:12]}`, {task}, commit, "
        "and switch back."
    )
