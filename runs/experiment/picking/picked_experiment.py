"""The folder of NAME-picked: an experiment like any other, whose one combination holds the picked changes."""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import tomli_w

from runs import toml_schema
from runs.agents.usage import Spend, Usage
from runs.attempt.events import Step
from runs.errors import ConflictError
from runs.experiment.judging.baseline import BaselineFile
from runs.experiment.records.folder import Folder
from runs.experiment.records.picked import PickedFile, picked_file, picked_folder, read_picked
from runs.experiment.records.state import Evidence, Outcome, Record, State
from runs.experiment.records.stops import Reason
from runs.experiment.results.credit_text import attempts_words
from runs.experiment.results.measurement import require_state
from runs.experiment.results.measurement_file import Measurement
from runs.experiment.settings.config import Config
from runs.files import documents, journal
from runs.files.atomic import make_folder, write_atomic
from runs.files.remove import remove
from runs.files.text import count_lines, read_text
from runs.git.repository import Repository
from runs.home import FLAVORS
from runs.scoring.noise import Noise

_COPIED = ("program.md", "inherited.toml", "canary.json", "unit.json")
_FREE = Spend(usage=Usage(usd=0), cost_basis="billed")
_HEADER = "# `pawl pick {name}` wrote this, and the next pick replaces it.\n\n"


@dataclass(frozen=True)
class PickedSet:
    """Changes that have been replayed on the target, gated and measured."""

    commits: dict[int, str]  # by their attempts' numbers, oldest first
    target: str
    target_commit: str
    is_built_on: bool  # the branch continues an earlier one
    measurement: Measurement
    evidence: Evidence
    diff: bytes


def require_replaceable(source: Folder) -> None:
    """Refuse to overwrite an experiment or a branch that no pick from `source` has made, or that has been run since."""
    picked = picked_folder(source)
    picked.require_own_branch()
    repository = Repository(source.root)
    earlier = read_picked(picked)
    if earlier is None:
        for flavor in FLAVORS:
            path = Folder(source.root, picked.name, flavor).path
            if (path / picked.config.name).exists() or (path / picked.journal.name).exists():
                raise ConflictError(f"{path}: this experiment is not a pick of {source.name}. Rename it first.")
        if repository.tip(picked.branch):
            raise ConflictError(
                f"The branch {picked.branch} exists already, and is not a pick of {source.name}. "
                f"Rename it first: `git branch -m {picked.branch} ANOTHER-NAME`."
            )
    elif earlier.source != source.name or not earlier.is_all_of(picked):
        raise ConflictError(
            f"{picked.path}: it has attempts that a new pick of {source.name} would replace. "
            "Move the folder and rename its branch first."
        )
    repository.require_not_checked_out(picked.branch)


def claim(source: Folder, found: PickedSet) -> None:
    """Mark the experiment as a pick before its branch is made, so that a pick which dies there can be made again."""
    picked = picked_folder(source)
    if not read_picked(picked):
        documents.save(picked_file(picked), _marker(source, found))


def _marker(source: Folder, found: PickedSet) -> PickedFile:
    last = max(source.highest_iteration(), require_state(source).iterations_completed, *found.commits)
    own_tip = "" if found.is_built_on else found.measurement.best_commit
    return PickedFile(source=source.name, numbers=sorted(found.commits), measured_in=last + 1, own_tip=own_tip)


def write_picked(source: Folder, found: PickedSet) -> None:
    """Write all the files anew. The caller holds the picked experiment's lock."""
    picked = picked_folder(source)
    about = f"{attempts_words(sorted(found.commits))} of {source.name}"
    records = _members(source, found)
    marker = _marker(source, found)
    combination = _combination(marker.measured_in, found, about)
    for old in picked.path.glob("iter-*"):
        remove(old)
    documents.save(picked_file(picked), marker)
    _copy_files(source, picked, found)
    make_folder(picked.iteration(combination.iter))
    diff = picked.iteration(combination.iter) / "changes.diff"
    write_atomic(diff, found.diff)
    combination.diff_lines = count_lines(diff)
    write_atomic(picked.journal, "".join(f"{each.model_dump_json()}\n" for each in (*records, combination)))
    state = _state(source, found, about)
    state.iterations_completed = len(records) + 1
    state.best_iter = combination.iter
    baseline = state.model_dump(include={"base_commit", "baseline_commit", "baseline_score"})
    documents.save(picked.baseline_file, BaselineFile(scorer=found.measurement.scorer, **baseline))
    documents.save(picked.state, state)
    write_atomic(picked.config, _config(source))  # last, since it is what makes the folder an experiment


def _copy_files(source: Folder, picked: Folder, found: PickedSet) -> None:
    diffs = [f"{source.iteration(number).name}/changes.diff" for number in found.commits]
    for name in (*_COPIED, *diffs):
        copy = picked.path / name
        make_folder(copy.parent)
        copy.unlink(missing_ok=True)
        with suppress(FileNotFoundError):
            shutil.copyfile(source.path / name, copy)


def _members(source: Folder, found: PickedSet) -> list[Record]:
    """The attempts as a combination's members are recorded. Their cost, time and scores stay with the source."""
    at = found.measurement.measured_at
    originals = {record.iter: record for record, _ in journal.read(source.journal, Record)}
    return [
        Record(
            iter=number,
            started_at=at,
            ended_at=at,
            outcome=Outcome.DISCARDED,
            usage=_FREE.usage,
            cost_basis=_FREE.cost_basis,
            notes=f"picked from {source.name}, and measured only in the set",
            **originals[number].model_dump(include={"summary", "diff_lines"}) if number in originals else {},
        )
        for number in sorted(found.commits)
    ]


def _combination(number: int, found: PickedSet, about: str) -> Record:
    measurement = found.measurement
    commits = list(found.commits.values())
    return Record(
        iter=number,
        includes=list(found.commits),
        started_at=measurement.measured_at,
        ended_at=measurement.measured_at,
        outcome=Outcome.MERGED,
        score=measurement.best_score,
        best_so_far=measurement.best_score,
        unit=measurement.unit,
        notes=f"{about}, on {found.target}: a gain of {measurement.gain_words}",
        base=measurement.base_commit,
        commit=commits[-1],
        commits=commits,
        samples=measurement.best_samples,
        evidence=found.evidence,
    )


def _state(source: Folder, found: PickedSet, about: str) -> State:
    measurement = found.measurement
    picked = picked_folder(source)
    noise = Noise().with_gaps(measurement.baseline_samples).with_gaps(measurement.best_samples)
    return State(
        experiment=picked.name,
        branch=picked.branch,
        target=found.target,
        base_commit=found.target_commit,
        current_step=Step.DONE,
        started_at=measurement.measured_at,
        deadline=measurement.measured_at,
        baseline_commit="" if measurement.base_commit == found.target_commit else measurement.base_commit,
        baseline_score=measurement.baseline_score,
        best_score=measurement.best_score,
        best_commit=measurement.best_commit,
        direction=measurement.direction,
        unit=measurement.unit,
        noise=require_state(source).noise or noise.deviation,
        spent=_FREE,
        stop_reason=Reason.PICKED,
        stop_message=f"picked: {about}",
    )


def _config(source: Folder) -> str:
    """The source's, so that the same checks judge it; but it is delivered only when a person asks."""
    data = toml_schema.parse_toml(read_text(source.config), source.config)
    if not source.is_native:
        _spell_out_autorize(data)
    labels = data.get("experiment", {}).get("labels")
    data["experiment"] = {"labels": labels} if labels else {}
    return _HEADER.format(name=source.name) + tomli_w.dumps(data)


def _spell_out_autorize(data: dict[str, Any]) -> None:
    """Make a config of autorize's mean the same in a folder of Pawl's."""
    for dotted, _ in list(toml_schema.unknown_keys(Config, data)):
        *tables, key = dotted.split(".")
        table = data
        for name in tables:
            table = table[name]
        del table[key]
    data.setdefault("canary", False)
    data["objective"].setdefault("accept", "better")
    data.setdefault("agent", {}).setdefault("workdir_var", "AUTORIZE_WORKDIR")
