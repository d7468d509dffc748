"""What an agent is told at the start of an iteration."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from runs.attempt.guards import Guard
from runs.durations import format_duration
from runs.experiment.records.guidance import Guidance
from runs.experiment.records.routes import RouteTerms
from runs.experiment.records.state import Outcome, Record, State
from runs.experiment.settings.boundaries import Boundaries
from runs.experiment.settings.preflight import RunContext
from runs.files.text import excerpt, fenced, printable
from runs.scoring.scores import format_roughly, format_score, with_unit

_DIFFS_SHOWN = 3
_DIFF_BYTES = 2000
_NOTES_CHARS = 12_000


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
    parent: Record | None = None  # the attempt that it builds on
    start: str = ""  # the commit that the agent gets, where that is not the tip
    held: list[Record] = field(default_factory=list)
    digest: str = ""
    undone: list[int] = field(default_factory=list)  # the kept attempts that a person has taken off the branch
    terms: RouteTerms | None = None  # of the route that it has drawn, whose agent is then the config's

    @property
    def logs(self) -> Path:
        return self.context.folder.iteration(self.number)


def build_prompt(program: str, task: Assignment, guidance: Sequence[Guidance], budget: float, notes: str = "") -> str:
    sections = {
        "This iteration": _task(task, budget),
        "Building on an earlier attempt": _parent(task),
        "Other agents": _others(task),
        "Boundaries": _boundaries(task.context.boundaries),
        "Guidance from the team": "\n".join(_bullet(entry.text) for entry in guidance),
        "Best so far": "\n\n".join(filter(None, (_best(task.context.state, task.undone), _undone(task.undone)))),
        "Notes": _notes(notes),
        "Changes that wait for their proof": _held(task.held),
        "Earlier attempts": task.digest,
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
    holds = "an earlier attempt" if _is_off_the_best(task) else "the best version so far"
    parts = [
        f"This is iteration {task.number}, and you have {format_duration(budget)}. "
        f"The current folder holds {holds}. Make one focused change to its files; there is no need to "
        "commit. End with a few sentences for its commit message: first what you changed, briefly, and then why.",
        "Your change is then scored in a clean checkout, without ignored files, and kept only if the score is "
        f"{better} than the best so far. The scorer:\n\n{fenced(config.objective.command, 'sh')}",
    ]
    if words := config.objective.parse.words:
        parts.append(f"The score is {words}.")
    if config.gate.command:
        parts.append(f"Before that, this must pass:\n\n{fenced(config.gate.command, 'sh')}")
    if state.noise:
        noise = format_roughly(state.noise, state.unit, digits=2)
        parts.append(
            f"The scorer is noisy: runs on the same code vary by about {noise}. Your change is measured "
            "many times beside the best. A small gain is worth having: it is held, and proven together with others."
        )
    if min_gain := config.objective.rules(state.best_score or 0).min_gain:
        parts.append(f"A gain of less than {with_unit(f'{min_gain:.6g}', state.unit)} is not kept.")
    if config.guards:
        limits = (_bullet(_guard(guard)) for guard in config.guards)
        parts.append("\n".join(["These may not get worse than in the original code, beyond a tolerance:", *limits]))
    if config.holdout.command:
        parts.append("It must also do no worse on held-out cases. You will be told only whether it passed.")
    return "\n\n".join(parts)


def _guard(guard: Guard) -> str:
    better = "lower" if guard.direction == "min" else "higher"
    command = f", from:\n{fenced(guard.command, 'sh')}" if guard.command else ""
    return f"{guard.name} ({better} is better; tolerance {guard.tolerance}){command}"


def _is_off_the_best(task: Assignment) -> bool:
    return task.start not in ("", task.tip)


def _parent(task: Assignment) -> str:
    if not task.parent:
        return ""
    if not _is_off_the_best(task):
        return f"Take the idea of iteration {task.parent.iter} further. Its change is part of the best version."
    return (
        f"The folder has the change of iteration {task.parent.iter} on top of the best version: `git show` prints it. "
        "It was not kept, but it may be the first step to a gain. Take the next step. The two are judged together, "
        f"against the best.\n\n{_attempt(task.parent, task.parent.outcome, '')}"
    )


def _notes(notes: str) -> str:
    advice = (
        "The file that $PAWL_NOTES names is carried to every later attempt, whether your change is kept or not. "
        "Write down there, briefly, what you have learnt that they should know, and remove what has proved wrong."
    )
    if len(notes) > _NOTES_CHARS:
        half = _NOTES_CHARS // 2
        advice += " It is too long to show whole, so shorten it."
        notes = f"{notes[:half]}\n…\n{notes[-half:]}"
    return f"{advice}\n\n{fenced(notes, 'markdown')}" if notes.strip() else advice


def _held(records: Sequence[Record]) -> str:
    if not records:
        return ""
    lines = (_bullet(f"Iteration {record.iter}: {record.summary[:200]}".removesuffix(": ")) for record in records)
    advice = "These look like gains, and are not in the folder yet. Don't repeat them, and leave their lines alone."
    return "\n".join([advice, "", *lines])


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


def _undone(numbers: Sequence[int]) -> str:
    if not numbers:
        return ""
    listed = ", ".join(map(str, numbers))
    return f"A person has taken the changes of these iterations off the branch, so don't make them again: {listed}."


def _best(state: State, undone: Sequence[int]) -> str:
    if state.best_score is None:
        return "Nothing has been scored yet."
    if not state.best_iter:
        return f"{format_score(state.best_score, state.unit)}: the baseline, which no attempt has beaten."
    was = format_score(state.baseline_score, state.unit)
    baseline = "" if state.baseline_score is None else f" The baseline was {was}."
    source = "for the branch as it is now" if undone else f"from iteration {state.best_iter}"
    return f"{format_score(state.best_score, state.unit)}, {source}.{baseline}"


def _attempts(task: Assignment) -> str:
    tried = [record for record in task.recent if not record.failure]
    fates: dict[int, str] = {record.iter: record.outcome for record in tried}
    fates |= dict.fromkeys((record.iter for record in task.held), "held")
    for record in tried:
        if record.outcome is Outcome.MERGED:
            fates |= dict.fromkeys(record.includes, Outcome.MERGED)
    fates |= dict.fromkeys(task.undone, "kept, and then taken off the branch")
    lost = [
        record.iter
        for record in tried
        if record.diff_lines and not record.includes and fates[record.iter] != Outcome.MERGED
    ]
    diffs = {n: excerpt(task.context.folder.iteration(n) / "changes.diff", _DIFF_BYTES) for n in lost[-_DIFFS_SHOWN:]}
    return "\n\n".join(_attempt(record, fates[record.iter], diffs.get(record.iter, "")) for record in tried)


def _attempt(record: Record, fate: str, diff: str) -> str:
    score = "" if record.score is None else f", score {format_score(record.score, record.unit)}"
    lines = [f"### Iteration {record.iter}: {fate}{score}", ""]
    lines += [
        _bullet(f"{label}: {text}") for label, text in (("Tried", record.summary), ("Result", record.notes)) if text
    ]
    if diff:
        lines += ["", fenced(diff, "diff")]
    return "\n".join(lines)
