"""Checking the machine."""

import typer

from control.cli.boot import load

app = typer.Typer()


@app.command()
def doctor() -> None:
    """Check this machine and this installation. Runs no agent. Exits with 1 if Pawl can't work here."""
    load()
    from control.services import health

    checks = health.everything()
    for check in checks:
        print(f"{check.level:<8} {check.name:<11} {check.words}")
    raise typer.Exit(int(any(check.level is health.Level.ERROR for check in checks)))
