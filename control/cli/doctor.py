"""Checking the machine."""

import typer

from runs.agents.programs import PROGRAMS
from runs.agents.settings import installed
from runs.process import sandbox

app = typer.Typer()


@app.command()
def doctor() -> None:
    """Check this machine. Runs no agent."""
    for preset, path in installed().items():
        print(f"{preset:<9} {PROGRAMS[preset].title}: {f'installed at {path}' if path else 'not installed'}")
    print(f"{'sandbox':<9} {sandbox.obstacle() or 'bubblewrap works'}")
