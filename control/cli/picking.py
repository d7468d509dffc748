"""Commands that take some of an experiment's kept changes."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from control import spool
from control.cli.arguments import Name, find, warn
from runs.errors import InterruptError
from runs.experiment.picking import pick as picking
from runs.experiment.picking.ablation import run_ablation
from runs.experiment.picking.jobs import forget_job
from runs.experiment.records.folder import Folder
from runs.experiment.records.requests import StopListener
from runs.experiment.results import measurement
from runs.experiment.results.receipt import make_receipt
from runs.experiment.results.receipt_text import result_rows
from runs.files.text import printable, table

app = typer.Typer()


@app.command()
def pick(
    name: Name, numbers: Annotated[list[int], typer.Argument(metavar="N...", help="The kept attempts to take.")]
) -> None:
    """Replay kept changes on today's target as the branch pawl/NAME-picked, then gate and measure them."""
    folder = find(name)
    picking.require_pickable(folder, numbers)
    with _measuring(folder) as must_stop:
        picked = picking.pick(folder, numbers, must_stop, warn, _tell)
    receipt = make_receipt(picked)
    taken = ", ".join(str(change.iter) for change in receipt.kept)
    spool.note(folder, "picked", taken)
    rows = {"branch": picked.branch, "attempts": taken, **result_rows(receipt)}
    print(printable(table(rows | {"next": f"pawl report {picked.name}\npawl deliver {picked.name}"})))


@app.command()
def ablate(name: Name, as_json: Annotated[bool, typer.Option("--json", help="Print it as JSON.")] = False) -> None:
    """Leave each kept change out in turn, give its own share, and propose the smallest set that keeps the gain."""
    folder = find(name)
    measurement.require_change(folder)
    with _measuring(folder) as must_stop:
        found = run_ablation(folder, must_stop, warn, _tell)
    spool.note(folder, "ablated")
    print(found.model_dump_json(indent=2) if as_json else printable(found.as_text()))


@contextmanager
def _measuring(folder: Folder) -> Iterator[Callable[[], bool]]:
    """Hold the measurement's lock. Yields what says that a signal has come."""
    stop_listener = StopListener(None)
    try:
        with measurement.take_lock(folder):
            forget_job(folder)
            yield stop_listener.is_urgent
    except InterruptError:
        raise typer.Exit(128 + (stop_listener.signal or 0)) from None


def _tell(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)
