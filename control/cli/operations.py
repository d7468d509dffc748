"""Commands that look after an installation."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from control.cli.arguments import repository_root, warn
from control.cli.boot import boot
from runs.errors import PawlError
from runs.experiment.records.folder import Folder
from runs.home import pawl_home

app = typer.Typer()
File = Annotated[Path, typer.Argument(metavar="FILE", help="A .tar.gz archive.")]


@app.command()
def backup(file: File) -> None:
    """Save PAWL_HOME and the database, without the checkouts. A server can be running."""
    from control.backups import saving

    saving.require_something_to_save()
    boot()
    from control.services import audit

    count = saving.save(file.absolute(), warn)
    audit.record(audit.COMMAND_LINE, "backup.saved", file.absolute())
    print(f"Saved {count} files to {file}. It holds secrets, so keep it private.")
    print("Experiments' files and branches are in their repositories: back those up as well.")


@app.command()
def restore(
    file: File,
    replace: Annotated[bool, typer.Option("--replace", help="Move what PAWL_HOME holds aside first.")] = False,
) -> None:
    """Load a backup into PAWL_HOME. Nothing may be running there."""
    from control.backups import loading

    aside = loading.load(file.absolute(), replace=replace)
    boot()
    from control.services import audit

    audit.record(audit.COMMAND_LINE, "backup.restored", file.absolute())
    print(f"Restored {file} into {pawl_home()}." + (f" What was there is now in {aside}." if aside else ""))


@app.command()
def rebuild(repositories: Annotated[list[Path] | None, typer.Argument(metavar="[REPO...]")] = None) -> None:
    """Read every run's files into the database again. Adds these repositories first, or the one that you are in."""
    boot()
    from control.models import Experiment, ItemFailure
    from control.services import accounts, projects
    from control.services.rebuild import rebuild

    for path in repositories or _here():
        projects.register(str(path.absolute()), by=accounts.owner())
    runs, attempts = rebuild()
    for problems in Experiment.objects.values_list("problems", flat=True):
        for problem in problems:
            warn(problem)
    for failure in ItemFailure.objects.all():
        warn(str(failure))
    print(f"Runs read: {runs}. Attempts: {attempts}.")


def _here() -> list[Path]:
    with suppress(PawlError):
        if Folder.all_in(root := repository_root()):
            return [root]
    return []
