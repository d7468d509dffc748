"""The entry point. Django is imported only by the commands that need it."""

import gc
import sys
from typing import Annotated

import typer

from control.cli import accounts, doctor, experiments, fleet, missions, operations, reports, server
from runs.errors import PawlError, explain
from runs.files.text import printable

app = typer.Typer(
    help="Run coding agents against a score, and keep a change only with evidence.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for commands in (
    experiments.app,
    missions.app,
    fleet.app,
    reports.app,
    server.app,
    accounts.app,
    doctor.app,
    operations.app,
):
    app.add_typer(commands)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"pawl {version('pawl-control')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


def main() -> None:
    gc.freeze()  # what has been imported lives to the end, and needn't be walked at exit
    try:
        app(prog_name="pawl")
    except (PawlError, OSError) as error:
        sys.exit(f"error: {printable(explain(error))}")
