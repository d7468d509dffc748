"""Commands about the repositories that Pawl knows."""

from pathlib import Path
from typing import Annotated

import typer

from control.cli.boot import boot
from control.cli.terminal import require_own_installation
from runs.errors import PawlError
from runs.files.text import printable
from runs.home import pawl_home

app = typer.Typer()
projects = typer.Typer(help="The repositories that Pawl knows.", no_args_is_help=True)
app.add_typer(projects, name="project")


@projects.command()
def move(
    number: Annotated[int, typer.Argument(metavar="ID")], path: Annotated[Path, typer.Argument(metavar="PATH")]
) -> None:
    """Tell Pawl where a repository has been moved to. Its missions go on there."""
    require_own_installation("`pawl project move`")
    boot()
    from control.models import Project
    from control.services import accounts, projects

    project = Project.objects.filter(pk=number).first()
    if project is None:
        raise PawlError(f"{pawl_home()}: there is no project {number}. A mission that waits for one gives its id.")
    moved = projects.relocate(project, str(path.absolute()), by=accounts.owner())
    print(printable(f"Project {number} is now at {moved.path}."))
