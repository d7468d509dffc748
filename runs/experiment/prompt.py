"""What an agent is told at the start of an iteration."""

import re
from collections.abc import Sequence

from runs.durations import format_duration
from runs.experiment.boundaries import Boundaries
from runs.experiment.config import Config
from runs.experiment.guidance import Guidance
from runs.experiment.ledger import Ledger
from runs.experiment.state import Outcome, Record, State
from runs.files.text import excerpt, printable
from runs.scoring.acceptance import format_score

_DIFFS_SHOWN = 3
_DIFF_BYTES = 2000


def build_prompt(
    program: str, config: Config, boundaries: Boundaries, guidance: Sequence[Guidance], ledger: Ledger, budget: float
) -> str:
    sections = {
        "This iteration": _task(config, ledger.state, budget),
        "Boundaries": _boundaries(boundaries),
        "Guidance from the team": "\n".join(_bullet(entry.text) for entry in guidance),
        "Best so far": _best(ledger.state),
        "Recent attempts": _attempts(ledger),
    }
    parts = [program.rstrip(), *(printable(f"## {title}\n\n{body}") for title, body in sections.items() if body)]
    return "\n\n".join(parts) + "\n"


def fenced(text: str, language: str = "") -> str:
    """A code block that nothing in `text` can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def _bullet(text: str) -> str:
    return "- " + text.replace("\n", "\n  ")


def _task(config: Config, state: State, budget: float) -> str:
    better = "lower" if config.objective.direction == "min" else "higher"
    parts = [
        f"This is iteration {state.iter_in_progress}, and you have {format_duration(budget)}. "
        "The current folder holds the best version so far. Make one focused change to its files; there is no need to "
        "commit. End with a sentence or two on what you tried.",
        "Your change is then scored in a clean checkout, without ignored files, and kept only if the score is "
        f"{better} than the best so far. The scorer:\n\n{fenced(config.objective.command, 'sh')}",
    ]
    if config.gate.command:
        parts.append(f"Before that, this must pass:\n\n{fenced(config.gate.command, 'sh')}")
    return "\n\n".join(parts)


def _boundaries(boundaries: Boundaries) -> str:
    lists = {
        "Change only these paths:": boundaries.allow_paths,
        "A change to any of these is thrown away unscored:": [*boundaries.deny_paths, *boundaries.protected],
    }
    return "\n\n".join("\n".join([title, *map(_bullet, paths)]) for title, paths in lists.items() if paths)


def _best(state: State) -> str:
    if state.best_score is None:
        return "Nothing has been scored yet."
    if not state.best_iter:
        return f"{format_score(state.best_score)}: the baseline, which no attempt has beaten."
    baseline = "" if state.baseline_score is None else f" The baseline was {format_score(state.baseline_score)}."
    return f"{format_score(state.best_score)}, from iteration {state.best_iter}.{baseline}"


def _attempts(ledger: Ledger) -> str:
    tried = [record for record in ledger.recent if not record.failure]
    lost = [record.iter for record in tried if record.diff_lines and record.outcome is not Outcome.MERGED]
    diffs = {n: excerpt(ledger.folder.iteration(n) / "changes.diff", _DIFF_BYTES) for n in lost[-_DIFFS_SHOWN:]}
    return "\n\n".join(_attempt(record, diffs.get(record.iter, "")) for record in tried)


def _attempt(record: Record, diff: str) -> str:
    score = "" if record.score is None else f", score {format_score(record.score)}"
    lines = [f"### Iteration {record.iter}: {record.outcome}{score}", ""]
    lines += [
        _bullet(f"{label}: {text}") for label, text in (("Tried", record.summary), ("Result", record.notes)) if text
    ]
    if diff:
        lines += ["", fenced(diff, "diff")]
    return "\n".join(lines)
