"""What an agent is told at the start of an iteration."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from runs.durations import format_duration
from runs.experiment.records.guidance import Guidance
from runs.experiment.records.state import Outcome, Record, State
from runs.experiment.settings.boundaries import Boundaries
from runs.experiment.settings.preflight import RunContext
from runs.files.text import excerpt, fenced, printable
from runs.scoring.scores import format_score, with_unit

_DIFFS_SHOWN = 3
_DIFF_BYTES = 2000


@dataclass(frozen=True)
class Assignment:
    context: RunContext
    number: int
    tip: str
    recent: list[Record]
    started_at: datetime
    round: int | None = None
    lane: int = 1
    lanes: int = 1

    @property
    def logs(self) -> Path:
        return self.context.folder.iteration(self.number)


def build_prompt(program: str, task: Assignment, guidance: Sequence[Guidance], budget: float) -> str:
    sections = {
        "This iteration": _task(task, budget),
        "Other agents": _others(task),
        "Boundaries": _boundaries(task.context.boundaries),
        "Guidance from the team": "\n".join(_bullet(entry.text) for entry in guidance),
        "Best so far": _best(task.context.state),
        "Recent attempts": _attempts(task),
    }
    parts = [program.rstrip(), *(printable(f"## {title}\n\n{body}") for title, body in sections.items() if body)]
    return "\n\n".join(parts) + "\n"


def _bullet(text: str) -> str:
    return "- " + text.replace("\n", "\n  ")


def _task(task: Assignment, budget: float) -> str:
    config = task.context.config
    state = task.context.state
    better = "lower" if config.objective.direction == "min" else "higher"
    parts = [
        f"This is iteration {task.number}, and you have {format_duration(budget)}. "
        "The current folder holds the best version so far. Make one focused change to its files; there is no need to "
        "commit. End with a sentence or two on what you tried.",
        "Your change is then scored in a clean checkout, without ignored files, and kept only if the score is "
        f"{better} than the best so far. The scorer:\n\n{fenced(config.objective.command, 'sh')}",
    ]
    if words := config.objective.parse.words:
        parts.append(f"The score is {words}.")
    if config.gate.command:
        parts.append(f"Before that, this must pass:\n\n{fenced(config.gate.command, 'sh')}")
    if state.noise:
        noise = with_unit(f"{state.noise:.2g}", state.unit)
        parts.append(
            f"The scorer is noisy: runs on the same code vary by about {noise}. Your change is measured "
            "several times beside the best, and a gain that could be noise is not kept."
        )
    if min_gain := config.objective.rules(state.best_score or 0).min_gain:
        parts.append(f"A gain of less than {with_unit(f'{min_gain:.6g}', state.unit)} is not kept.")
    if config.holdout.command:
        parts.append("It must also do no worse on held-out cases. You will be told only whether it passed.")
    return "\n\n".join(parts)


def _others(task: Assignment) -> str:
    if task.lanes == 1:
        return ""
    return (
        f"You are agent {task.lane} of {task.lanes} who work in parallel, from the same version. You can't see what "
        f"the others do. So that you don't all try the same thing, rank the {task.lanes} most promising ideas and take "
        f"number {task.lane}. The best change is kept first; another is kept only if it merges cleanly and still gains."
    )


def _boundaries(boundaries: Boundaries) -> str:
    lists = {
        "Change only these paths:": boundaries.allow_paths,
        "A change to any of these is thrown away unscored:": [*boundaries.deny_paths, *boundaries.check_files.names],
    }
    return "\n\n".join("\n".join([title, *map(_bullet, paths)]) for title, paths in lists.items() if paths)


def _best(state: State) -> str:
    if state.best_score is None:
        return "Nothing has been scored yet."
    if not state.best_iter:
        return f"{format_score(state.best_score, state.unit)}: the baseline, which no attempt has beaten."
    was = format_score(state.baseline_score, state.unit)
    baseline = "" if state.baseline_score is None else f" The baseline was {was}."
    return f"{format_score(state.best_score, state.unit)}, from iteration {state.best_iter}.{baseline}"


def _attempts(task: Assignment) -> str:
    tried = [record for record in task.recent if not record.failure]
    lost = [record.iter for record in tried if record.diff_lines and record.outcome is not Outcome.MERGED]
    diffs = {n: excerpt(task.context.folder.iteration(n) / "changes.diff", _DIFF_BYTES) for n in lost[-_DIFFS_SHOWN:]}
    return "\n\n".join(_attempt(record, diffs.get(record.iter, "")) for record in tried)


def _attempt(record: Record, diff: str) -> str:
    score = "" if record.score is None else f", score {format_score(record.score, record.unit)}"
    lines = [f"### Iteration {record.iter}: {record.outcome}{score}", ""]
    lines += [
        _bullet(f"{label}: {text}") for label, text in (("Tried", record.summary), ("Result", record.notes)) if text
    ]
    if diff:
        lines += ["", fenced(diff, "diff")]
    return "\n".join(lines)
