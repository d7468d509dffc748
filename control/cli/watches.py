"""The command that looks at a gain after its merge."""

import sys
from typing import Annotated

import typer

from control import spool
from control.cli.arguments import Name, find, warn
from runs.errors import InterruptError, PawlError
from runs.experiment.records.requests import StopListener
from runs.experiment.watching import watcher
from runs.experiment.watching.watch_file import WatchVerdict
from runs.experiment.watching.watch_text import as_text
from runs.files.text import printable

app = typer.Typer()


@app.command()
def watch(
    name: Name, as_json: Annotated[bool, typer.Option("--json", help="Print the watch as JSON.")] = False
) -> None:
    """Measure the target once. If the gain is gone, name the commit that lost it and exit 1."""
    folder = find(name)
    watcher.require_watchable(folder)
    stop_listener = StopListener(None)
    try:
        with watcher.take_lock(folder):
            print("Measuring the target...", file=sys.stderr, flush=True)
            found = watcher.watch(folder, stop_listener.is_urgent, warn)
    except InterruptError:
        raise typer.Exit(128 + (stop_listener.signal or 0)) from None
    spool.note(folder, "watched", found.verdict)
    if as_json:
        print(found.model_dump_json(indent=2))
    if found.verdict is WatchVerdict.UNKNOWN:
        raise PawlError(f"the gain of {name} can't be checked: {found.problem}")
    if not as_json:
        print(printable(as_text(found)))
    if found.culprit and not as_json:
        print("\nThe work to win it back is proposed in the Inbox of `pawl serve`.")
    raise typer.Exit(0 if found.holds else 1)
