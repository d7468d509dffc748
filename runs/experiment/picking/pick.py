"""Replaying chosen changes on today's target. The branch moves only once they have passed their checks there."""

from collections.abc import Callable, Sequence

from runs.attempt.guards import broken_words
from runs.errors import ConfigError, ConflictError
from runs.experiment.judging.judge import checks_of
from runs.experiment.picking.branch import PickedBranch, commit_to_build_on
from runs.experiment.picking.checks import SetChecks, open_checks
from runs.experiment.picking.needs import conflict_error, failure_error
from runs.experiment.picking.picked_experiment import PickedSet, claim, require_replaceable, write_picked
from runs.experiment.picking.subsets import Subsets, commits_of, open_subsets
from runs.experiment.records.folder import Folder
from runs.experiment.records.picked import picked_folder
from runs.experiment.records.state import Evidence, State
from runs.experiment.results.credit import Credit, find_credit, kept_changes
from runs.experiment.results.credit_text import attempts_words
from runs.experiment.results.measurement import require_state
from runs.experiment.results.measurement_file import Measurement
from runs.experiment.results.recorded_gain import recorded_gain
from runs.experiment.settings.config import Config, load_config
from runs.experiment.settings.target import fetch_todays_target, target_of
from runs.files import documents, lock
from runs.files.atomic import make_folder, write_atomic
from runs.files.text import join_truncated
from runs.git.history import commits_between
from runs.git.merge import between
from runs.git.repository import Repository
from runs.process.secrets import Secrets


def require_pickable(folder: Folder, numbers: Sequence[int]) -> None:
    """Refuse what can be refused with no remote and no checkout."""
    load_config(folder)
    require_state(folder)
    kept = [change.iter for change in kept_changes(folder)]
    if not kept:
        raise ConflictError(f"{folder.name} has kept no change, so there is none to pick.")
    choices = f"Choose among {join_truncated(list(map(str, sorted(kept))), 50)}."
    if not numbers:
        raise ConfigError(f"No change is chosen. {choices}", "numbers")
    sets = {change.record.iter: change.record.includes for change in kept_changes(folder)}
    for number in sorted(set(numbers) - set(kept)):
        if members := sets.get(number):
            raise ConflictError(f"{number} is a combination, which holds {attempts_words(members)}. {choices}")
        raise ConflictError(f"Attempt {number} of {folder.name} was not kept. {choices}")
    require_replaceable(folder)


def pick(
    folder: Folder,
    numbers: Sequence[int],
    must_stop: Callable[[], bool],
    warn: Callable[[str], None],
    tell: Callable[[str], None],
    remote_name: str = "",
) -> Folder:
    """Make or replace the experiment NAME-picked, and return it. The caller holds the measurement's lock."""
    require_pickable(folder, numbers)
    picked = picked_folder(folder)
    config = load_config(folder, warn)
    state = require_state(folder)
    credit = find_credit(folder, state)
    target_name = target_of(folder)
    target = fetch_todays_target(folder, remote_name)
    former_tip = Repository(folder.root).tip(picked.branch)
    with (
        open_subsets(folder, credit) as recorded,
        open_checks(folder, config, state, credit, must_stop, warn) as checks,
    ):
        subsets = _as_rebased(folder, state, credit, recorded, target)
        numbers = _new_to(target, folder, subsets, numbers, warn)
        earlier = commit_to_build_on(picked, target, remote_name, warn)
        branch = PickedBranch(picked, subsets, config.commits, warn, earlier or target)
        if earlier:
            branch.revert_all_but(numbers, target)
            branch.merge(target, target_name)
        branch.add(numbers)
        if not branch.commits:
            raise ConflictError(f"Others have put these changes on {picked.branch} already, so nothing is picked.")
        tell(f"Gating and measuring {attempts_words(numbers)} on {target_name} ({target[:10]}).")
        if checks.fault(branch.tip):
            raise failure_error(folder, subsets, checks, target, numbers, branch.tip)
        without = subsets.to_check(branch.tree_without_changes(target), target)
        measurement, evidence = _measure(config, checks, branch.tip, without)
        evidence.implausible = bool(set(numbers) & set(recorded_gain(folder, state, credit).implausible))
        commits = {number: commit.id for number, commit in branch.commits.items()}
        diff = _redacted_diff(config, subsets, checks, measurement)
    found = PickedSet(commits, target_name, target, earlier is not None, measurement, evidence, diff)
    _land(folder, found, former_tip)
    return picked


def _as_rebased(folder: Folder, state: State, credit: Credit, recorded: Subsets, target: str) -> Subsets:
    """The changes as a person has rebased or reworded them, unless some were squashed into another's commit."""
    history = {commit.id for commit in commits_between(recorded.repository, state.base_commit, credit.tip)}
    with_no_commit = [each.iter for each in credit.changes if not each.fate.is_gone and each.commit not in history]
    if recorded.put_on(target, with_no_commit).present != with_no_commit:  # a rebase drops what the target has
        return recorded
    return Subsets(recorded.repository, recorded.git, commits_of(folder, credit, prefers_branch=True))


def _new_to(
    target: str, folder: Folder, subsets: Subsets, numbers: Sequence[int], warn: Callable[[str], None]
) -> list[int]:
    """Those of the changes that the target lacks, in order. It raises unless they can all be made there."""
    if lost := sorted(set(numbers) - subsets.commits.keys()):
        raise ConflictError(
            f"{folder.root}: git no longer has the commit of {attempts_words(lost)}. "
            f"Fetch it, or apply {folder.iteration(lost[0]) / 'changes.diff'} by hand."
        )
    made = subsets.put_on(target, numbers)
    if made.conflicts:
        raise conflict_error(folder, subsets, target, subsets.in_order(numbers))
    has_already = f"The target has {attempts_words(made.present)} already"
    if not made.trees:
        raise ConflictError(f"{has_already}, so there is nothing to pick.")
    if made.present:
        warn(f"{has_already}, so only the rest is picked.")
    return list(made.trees)


def _measure(config: Config, checks: SetChecks, tip: str, without: str) -> tuple[Measurement, Evidence]:
    guards = checks.guards(tip, without) if config.guards else []
    if broken := broken_words(guards):
        raise ConflictError(f"With only these changes, {broken}. Nothing is picked: choose another set.")
    measurement = checks.as_measurement(tip, without, checks.compare(tip, without))
    evidence = Evidence(
        gain=measurement.gain,
        incumbent_samples=measurement.baseline_samples,
        incumbent_score=measurement.baseline_score,
        checks=checks_of(config),
        guards=guards,
        flaky=checks.samplers.was_flaky(tip),
    )
    return measurement, evidence


def _redacted_diff(config: Config, subsets: Subsets, checks: SetChecks, measurement: Measurement) -> bytes:
    path = checks.logs / "changes.diff"
    change = between(subsets.git, measurement.base_commit, subsets.tree_of(measurement.best_commit))
    change.save_redacted_diff(subsets.git, path, Secrets(config.agent.environment()))
    return path.read_bytes()


def _land(folder: Folder, found: PickedSet, former_tip: str | None) -> None:
    """Move the picked branch, and write its experiment."""
    picked = picked_folder(folder)
    repository = Repository(folder.root)
    require_replaceable(folder)
    make_folder(picked.path)
    write_atomic(picked.path / ".gitignore", "*\n")  # its config is made, not written, so it isn't for committing
    held = lock.acquire(picked.lock, patience=1)
    if not held:
        raise ConflictError(f"{picked.lock}: {picked.name} is in use. Wait for that to end, then pick again.")
    with held:
        measurement = found.measurement
        claim(folder, found)
        repository.move(picked.branch, measurement.best_commit, expected=former_tip)
        write_picked(folder, found)
        # The receipt has a name of its own for the commit without the changes, where that is on no branch.
        measurement.base_commit = find_credit(picked, require_state(picked)).without
        documents.save(picked.measurement, measurement)
