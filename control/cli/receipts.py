"""Commands that show the evidence for a gain."""

import sys
from typing import Annotated

import typer

from control import spool
from control.cli.arguments import Name, find, warn
from runs.errors import InterruptError, PawlError
from runs.experiment.records.folder import Folder
from runs.experiment.records.requests import StopListener
from runs.experiment.results import exports, measurement
from runs.experiment.results.measurement_file import Measurement
from runs.experiment.results.receipt import make_receipt
from runs.experiment.results.receipt_text import as_text, measured, result_rows
from runs.files.text import printable, table

app = typer.Typer()


@app.command()
def report(
    name: Name,
    as_json: Annotated[bool, typer.Option("--json", help="Print the receipt as JSON.")] = False,
    as_patch: Annotated[bool, typer.Option("--patch", help="Print Pawl's changes that stand, as one diff.")] = False,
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
        print(receipt.model_dump_json(indent=2) if as_json else printable(as_text(receipt)))


@app.command()
def verify(name: Name) -> None:
    """Measure the branch with Pawl's changes and without them again. Exits 1 if the gain is gone."""
    folder = find(name)
    try:
        found = _measure(folder)
    except measurement.NothingStandsError:
        print(printable(table(result_rows(make_receipt(folder)))))
        raise typer.Exit(1) from None
    spool.note(folder, "verified")
    if found.problem:
        raise PawlError(f"{name} can't be verified: {found.problem}")
    print(printable(table(measured(found) | result_rows(make_receipt(folder)))))
    raise typer.Exit(0 if found.holds else 1)


def _measure(folder: Folder) -> Measurement:
    stop_listener = StopListener(None)
    measurement.require_change(folder)
    print("Measuring the baseline against the best...", file=sys.stderr, flush=True)
    try:
        with measurement.take_lock(folder):
            return measurement.measure(folder, stop_listener.is_urgent, warn)
    except InterruptError:
        raise typer.Exit(128 + (stop_listener.signal or 0)) from None
