"""Commands that show the evidence for a gain."""

import sys
from typing import Annotated

import typer

from control.cli.arguments import Name, find, warn
from runs.durations import format_duration
from runs.errors import InterruptError, PawlError
from runs.experiment import exports, verification
from runs.experiment.folder import Folder
from runs.experiment.receipt import Receipt, make_receipt
from runs.experiment.requests import Inbox
from runs.experiment.verification import Measurement
from runs.files.text import printable
from runs.scoring.acceptance import format_score

app = typer.Typer()


@app.command()
def report(
    name: Name,
    as_json: Annotated[bool, typer.Option("--json", help="Print the receipt as JSON.")] = False,
    as_patch: Annotated[bool, typer.Option("--patch", help="Print all that was kept, as one diff.")] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print the attempts as CSV.")] = False,
) -> None:
    """Print the receipt: the gain with its interval, each kept commit, the cost, and how to check it."""
    if as_json + as_patch + as_csv > 1:
        raise typer.BadParameter("give at most one of --json, --patch and --csv")
    folder = find(name)
    if as_patch:
        exports.write_patch(folder, sys.stdout.buffer)
    elif as_csv:
        print(exports.attempts_csv(folder), end="")
    else:
        receipt = make_receipt(folder)
        if receipt.has_change and (receipt.measurement is None or receipt.measurement.problem):
            _measure(folder)
            receipt = make_receipt(folder)
        print(receipt.model_dump_json(indent=2) if as_json else printable(_as_text(receipt)))


@app.command()
def verify(name: Name) -> None:
    """Measure the baseline against the best again. Exits 1 if the gain is gone."""
    found = _measure(find(name))
    if found.problem:
        raise PawlError(f"{name} can't be verified: {found.problem}")
    print(_table(_measured(found)))
    raise typer.Exit(0 if found.holds else 1)


def _measure(folder: Folder) -> Measurement:
    inbox = Inbox(None)
    verification.require_change(folder)
    print("Measuring the baseline against the best...", file=sys.stderr, flush=True)
    try:
        with verification.take_lock(folder):
            return verification.measure(folder, inbox.is_urgent, warn)
    except InterruptError:
        raise typer.Exit(128 + (inbox.signal or 0)) from None


def _measured(found: Measurement) -> dict[str, str]:
    if found.problem:
        return {"result": found.verdict}
    return {
        "result": found.verdict,
        "baseline": f"{format_score(found.baseline_score)} at {found.base_commit[:10]}",
        "best": f"{format_score(found.best_score)} at {found.best_commit[:10]}",
        "gain": found.gain_words,
        "measured": f"{found.measured_at.astimezone():%Y-%m-%d %H:%M %Z}, in {len(found.best_samples)} pairs of runs",
    }


def _as_text(receipt: Receipt) -> str:
    better = "lower" if receipt.direction == "min" else "higher"
    rows = {"experiment": f"{receipt.experiment}, on {receipt.branch} ({better} is better)"}
    if receipt.measurement:
        rows |= _measured(receipt.measurement)
    elif not receipt.has_change:
        rows |= {"result": "No change was kept.", "baseline": format_score(receipt.baseline_score)}
    rows["kept"] = "\n".join(
        f"iteration {kept.iter}, {(kept.commit or 'commit unknown')[:14]}: score {format_score(kept.score)}"
        + (f", {kept.gain_words}" if kept.gain_words else "")
        for kept in receipt.kept
    )
    rows["scorer"] = receipt.scorer
    rows["hash"] = receipt.scorer_hash + " (changed since the run)" * receipt.scorer_changed
    rows["gate"] = receipt.gate
    rows["holdout"] = receipt.holdout_words
    rows["attempts"] = receipt.attempts_words
    rows["cost"] = receipt.spent.words
    rows["time"] = format_duration(receipt.seconds)
    rows["to check"] = "\n".join(receipt.how_to_check) if receipt.has_change else ""
    return _table(rows)


def _table(rows: dict[str, str]) -> str:
    return "\n".join(f"{label:<11} " + text.replace("\n", "\n" + " " * 12) for label, text in rows.items() if text)
