"""Commands that only read."""

import json
from enum import StrEnum
from typing import Annotated, Any

import typer

from control.assets import assets
from control.cli.arguments import Name, find, repository_root
from runs.durations import format_duration
from runs.experiment.records.folder import Folder
from runs.experiment.records.state import Outcome, Record, State
from runs.experiment.results.credit_text import attempts_words
from runs.experiment.results.headline import Headline, read_headline
from runs.experiment.results.status import RunStatus, Status, read_status
from runs.files import documents, journal
from runs.files.text import printable, table
from runs.scoring.scores import format_roughly, format_score

app = typer.Typer()
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, with the files' own keys.")]
OUTCOME_STYLES = {
    Outcome.MERGED: "green",
    Outcome.DISCARDED: "blue",
    Outcome.DENIED: "magenta",
    Outcome.NOOP: "white",
    Outcome.INVALID: "red",
    Outcome.KILLED: "yellow",
}


class When(StrEnum):
    AUTO = "auto"
    ALWAYS = "always"
    NEVER = "never"


@app.command()
def status(name: Annotated[str | None, typer.Argument(metavar="[NAME]")] = None, as_json: AsJson = False) -> None:
    """Say whether an experiment is running, how far it has come, and why it stopped. With no NAME, all of them."""
    folders = [find(name)] if name else Folder.all_in(repository_root())
    found = [(folder, read_status(folder)) for folder in folders]
    if as_json:
        summaries = [_as_json(*pair) for pair in found]
        print(json.dumps(summaries[0] if name else summaries, indent=2))
    else:
        print(
            printable("\n\n".join(_as_text(*pair) for pair in found)) or "No experiments. `pawl init NAME` makes one."
        )


def _as_json(folder: Folder, found: RunStatus) -> dict[str, Any]:
    counters = dict.fromkeys(("iterations_completed", "run_iterations_completed", "consecutive_noops"), 0)
    never_run = {**dict.fromkeys(State.model_fields), **counters, "experiment": folder.name, "branch": folder.branch}
    state = found.state.model_dump(mode="json") if found.state else never_run
    summary = {**state, "status": found.status, "status_message": found.message, "headline": None}
    if found.state:
        headline = read_headline(folder, found.state)
        summary |= headline.model_dump(include={"baseline_score", "best_score", "best_iter", "unit"})
        summary["best_commit"] = headline.best_commit if headline.best_iter is not None else None
        summary["headline"] = headline.model_dump(mode="json")
    return summary


def _as_text(folder: Folder, found: RunStatus) -> str:
    state = found.state
    detail = f"{found.request.replace('_', ' ')} requested" if found.request else found.message
    rows = {"experiment": folder.name, "status": f"{found.status}: {detail}" if detail else str(found.status)}
    if state:
        rows["branch"] = f"{folder.branch}, from {state.base_commit[:10]}"
        rows["iterations"] = f"{state.iterations_completed} in all, {state.run_iterations_completed} this run"
        if found.status is Status.RUNNING:
            rows["step"] = state.current_step + (
                f" of iteration {state.iter_in_progress}" if state.iter_in_progress else ""
            )
        headline = read_headline(folder, state)
        rows["baseline"] = format_score(headline.baseline_score, headline.unit)
        if headline.baseline_score is None and headline.has_others_work:
            rows["baseline"] = "not scored as it is now"
        rows["best"] = best_line(state, headline)
        rows["warning"] = headline.warning
        rows["note"] = "\n".join(headline.notes)
        rows["held"] = held_words(state)
        rows["spent"] = state.spent.words
        if state.noise:
            rows["noise"] = format_roughly(state.noise, state.unit) + " (the standard deviation of one run)"
        if last := journal.last(folder.journal):
            rows["last"] = f"iteration {last.get('iter')}, {last.get('outcome')}: {last.get('notes', '')}"
        left = (state.deadline - documents.now()).total_seconds()
        when = f"in {format_duration(left)}" if left > 0 else "passed"
        rows["deadline"] = f"{state.deadline.astimezone():%Y-%m-%d %H:%M %Z} ({when})"
    if found.status in (Status.NEW, Status.PAUSED, Status.CRASHED):
        rows["next"] = f"pawl {'resume' if state else 'run'} {folder.name}"
    return table(rows)


def held_words(state: State) -> str:
    return f"{attempts_words(state.held)}: likely gains, to be proven as the run goes on" if state.held else ""


def best_line(state: State, headline: Headline | None = None) -> str:
    """The branch's score, and Pawl's gain on it. With no headline it gives the recorded best, and claims no gain."""
    about = headline or state
    if not about.best_iter:
        if about.best_score is None:
            return "none yet" if state.best_score is None else "the branch as it is now has not been scored"
        is_moved = headline.has_others_work if headline else state.best_commit not in (None, state.base_commit)
        what = "the branch as it was found" if is_moved else "the baseline"
        return f"{format_score(about.best_score, about.unit)} ({what})"
    score = "not scored as it is now" if about.best_score is None else format_score(about.best_score, about.unit)
    line = f"{score} (iteration {about.best_iter})"
    if headline and headline.words:
        line += f", {headline.comparison_words}"
    return line


@app.command("list")
def list_iterations(
    name: Name,
    as_json: AsJson = False,
    color: Annotated[When, typer.Option(case_sensitive=False, help="When to use colour.")] = When.AUTO,
) -> None:
    """Print every iteration: its outcome, score, reason and summary."""
    records = [record for record, _ in journal.read(find(name).journal, Record)]
    if as_json:
        print(json.dumps([record.model_dump(mode="json") for record in records], indent=2))
        return
    state = read_status(find(name)).state
    # A record never changes, so one that says `discarded` may be of an attempt that is held, or was kept later.
    since = dict.fromkeys(state.held if state else [], ("held", "cyan"))
    for record in records:
        if record.outcome is Outcome.MERGED:
            since |= dict.fromkeys(record.includes, (f"kept in {record.iter}", OUTCOME_STYLES[Outcome.MERGED]))
    if state:
        since |= {number: (fate, "white") for number, fate in read_headline(find(name), state).gone.items()}
    lines = []
    for record in records:
        word, colour = since.get(record.iter, (record.outcome, OUTCOME_STYLES[record.outcome]))
        outcome = typer.style(f"{word:<9}", fg=colour, bold=True)
        score = "-" if record.score is None else format_score(record.score, record.unit)
        cost = "" if record.usage.tokens is None else record.words
        words = "\n".join(filter(None, (record.notes, record.summary and f"tried: {record.summary}", cost)))
        lines.append(f"{record.iter:>4}  {outcome}  {score:>12}  " + printable(words).replace("\n", "\n" + " " * 31))
    typer.echo("\n".join(lines) or "No iterations yet.", color={When.ALWAYS: True, When.NEVER: False}.get(color))


@app.command()
def llms() -> None:
    """Print the reference, for an agent to read."""
    settings = ("commands", "project", "config", "setup", "scores", "changes", "canary")
    experiments = ("experiments", "acceptance", "search", "receipt", "picking")
    for page in (*settings, *experiments, "agents", "files", "missions", "cards", "terminal"):
        print((assets("docs") / f"{page}.md").read_text(encoding="utf-8"))
