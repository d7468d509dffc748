"""Joining a fleet."""

import signal
from typing import Annotated

import typer

from control.cli import leaving
from control.cli.boot import boot
from runs.errors import ConflictError, PawlError
from runs.files import lock
from runs.home import pawl_home

app = typer.Typer()


@app.command()
def worker(
    name: Annotated[str | None, typer.Option(help="By default, this machine's.")] = None,
    width: Annotated[int | None, typer.Option(min=0, max=1000, help="Runners at once; 4 at first.")] = None,
    labels: Annotated[list[str] | None, typer.Option("--label", help="One that work may require.")] = None,
) -> None:
    """Run a fleet's experiments and cards on this machine. Needs PAWL_DATABASE_URL."""
    from control import database

    if not database.is_postgresql():
        raise PawlError(
            "PAWL_DATABASE_URL: a fleet shares one PostgreSQL. Set this to it, as it is set for `pawl serve`."
        )
    boot()
    from control.daemon import periodic
    from control.daemon.worker_process import WorkerProcess
    from control.fleet import heartbeat

    held = lock.acquire(pawl_home() / "worker.lock", patience=2)
    if not held:
        raise ConflictError(
            f"{pawl_home()}: it has a worker already. Set another PAWL_HOME, or serve with --no-worker."
        )
    with held:
        row = heartbeat.join(name, is_built_in=False, width=width, labels=labels)
        process = WorkerProcess(row.name)
        signals = []

        def leave(number: int, frame: object) -> None:
            signals.append(number)
            process.stopped.set()

        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, leave)
        leaving.take_hangup_for_sigterm()
        print(f"The worker {row.name} has joined, with a width of {row.width}.", flush=True)
        periodic.start_on_worker(row.name, process.stopped)
        try:
            process.run()
        finally:
            leaving.tell_what_goes_on()
    print("Stopped." if signals else "Drained.")
    raise typer.Exit(128 + signals[0] if signals else 0)
