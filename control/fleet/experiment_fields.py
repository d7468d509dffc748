"""The columns of an experiment's row, as its files give them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from control.fleet.item_guard import values_from
from control.models import Experiment
from runs.agents.usage import Spend
from runs.errors import PawlError, explain
from runs.experiment.records import errands, updates
from runs.experiment.records.folder import Folder
from runs.experiment.records.guidance import read_guidance
from runs.experiment.results.status import Status, read_status
from runs.experiment.settings.config import Config, load_config
from runs.files.text import printable

_FROM_STATE = (
    "current_step",
    "iter_in_progress",
    "iterations_completed",
    "run_iterations_completed",
    "baseline_score",
    "best_score",
    "best_iter",
    "noise",
    "holdout_queries",
    "base_commit",
    "started_at",
    "deadline",
    "waiting_until",
    "held",
)


def read_fields(experiment: Experiment, folder: Folder, problems: list[str]) -> dict[str, Any]:
    """The columns that the config, the state, the guidance and the errands fill."""
    fields: dict[str, Any] = {}
    if folder.path.is_dir():
        readers = {folder.config: _config, folder.state: _status, folder.guidance: _guidance, folder.path: _errands}
        for path, read in readers.items():
            with noting(problems), values_from(path):
                fields |= read(folder, problems)
    else:
        problems.append(f"{folder.path}: the folder is gone. These are its last known results.")
    _fold_unit_into_settings(experiment, fields)
    _fold_target(fields)
    if "status" not in fields and experiment.is_running:
        fields["status"] = Status.FAILED
    if fields.get("status") != Status.RUNNING and experiment.commands.filter(action="start").exists():
        fields |= {"status": Status.QUEUED, "status_message": experiment.status_message}  # the scheduler's
    return fields


@contextmanager
def noting(problems: list[str]) -> Iterator[None]:
    """Add a file that can't be read to `problems`, and go on."""
    try:
        yield
    except (PawlError, OSError) as error:
        problems.append(explain(error))


def _fold_unit_into_settings(experiment: Experiment, fields: dict[str, Any]) -> None:
    """The state's unit has no column of its own."""
    settings = {**fields.get("settings", experiment.settings), "unit": fields.pop("unit", experiment.unit)}
    if not settings["unit"]:
        del settings["unit"]
    fields["settings"] = settings


def _fold_target(fields: dict[str, Any]) -> None:
    """The config's key, or else the branch that the run began on. With neither, the row keeps what it has."""
    targets = [fields.pop("named_target", ""), fields.pop("began_on", "")]
    if target := next(filter(None, targets), None):
        fields["target"] = printable(target)


def _config(folder: Folder, problems: list[str]) -> dict[str, Any]:
    config = load_config(folder, problems.append)
    settings = {
        "scorer": config.objective.command,
        "scored_by": printable(config.objective.parse.words),
        "gate": config.gate.command,
        "agent": config.agent.label,
        "sandbox": config.agent.sandbox,
        "budget": config.budget.words,
        "scorer_hash": config.objective.fingerprint,
        "accept": config.objective.accept,
        "target": config.objective.target,
        "max_queries": config.holdout.max_queries if config.holdout.command else None,
        "hidden_paths": len(config.holdout.hidden_paths),
        "labels": config.experiment.labels,
        "pull_request": config.experiment.pull_request,
        "max_iterations": config.iteration.max_iterations,
        **_search_settings(config),
    }
    return {
        "description": config.experiment.description,
        "direction": config.objective.direction,
        "wants_pull_request": config.experiment.pull_request,
        "settings": settings,
        "named_target": config.target,
    }


def _search_settings(config: Config) -> dict[str, Any]:
    """Only those that the config uses."""
    quick = config.objective.quick
    shown = {"name", "direction", "tolerance", "command"}
    settings = {
        "searches_tree": config.iteration.search == "tree",
        "measure_time": config.objective.measure_time,
        "quick": quick.command if quick else "",
        "guards": [guard.model_dump(mode="json", include=shown) for guard in config.guards],
    }
    return {key: value for key, value in settings.items() if value}


def _status(folder: Folder, problems: list[str]) -> dict[str, Any]:
    found = read_status(folder)
    state = found.state or Experiment()
    return {
        **{name: getattr(state, name) for name in _FROM_STATE},
        **Experiment.columns(found.state.spent if found.state else Spend()),
        "unit": printable(state.unit),
        "best_commit": state.best_commit or "",
        "began_on": found.state.target if found.state else "",
        "status": found.status,
        "stop_reason": printable(state.stop_reason or ""),
        "status_message": printable(found.message),
        "request": found.request or "",
    }


def _guidance(folder: Folder, problems: list[str]) -> dict[str, Any]:
    entries, warnings = read_guidance(folder)
    problems += warnings
    shown = {"ts", "added_at_iter", "author"}
    return {"guidance": [{**e.model_dump(mode="json", include=shown), "text": printable(e.text)} for e in entries]}


def _errands(folder: Folder, problems: list[str]) -> dict[str, Any]:
    asked = {kind.value: errands.asked(folder, kind) for kind in errands.ErrandKind}
    update = updates.latest(folder)
    return {
        "errands": {kind: numbers for kind, numbers in asked.items() if numbers},
        "latest_update": update.model_dump(mode="json") if update else None,
    }
