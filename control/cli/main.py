"""The entry point. Django is imported only by the commands that need it."""

import gc
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from runs.errors import PawlError, explain
from runs.files.text import printable

app = typer.Typer(
    help="Run coding agents against a score, and keep a change only with evidence.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_MODULES = (
    "experiments",
    "reports",
    "receipts",
    "picking",
    "updates",
    "watches",
    "missions",
    "mission_reports",
    "inbox",
    "checkout",
    "removal",
    "delivery",
    "projects",
    "server",
    "fleet",
    "accounts",
    "doctor",
    "operations",
    "mcp",
)
_POLLED = ("status", "list")  # by scripts and prompts, so they load nothing else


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


def add_commands(to: typer.Typer, modules: Sequence[str] = _MODULES) -> None:
    for name in modules:
        to.add_typer(import_module(f"control.cli.{name}").app)


def main() -> None:
    gc.disable()  # what is imported lives to the end, and needn't be walked meanwhile or at exit
    add_commands(app, ["reports"] if set(sys.argv[1:2]) & set(_POLLED) else _MODULES)
    gc.freeze()
    gc.enable()
    try:
        app(prog_name="pawl")
    except (PawlError, OSError) as error:
        sys.exit(f"error: {printable(explain(error))}")
