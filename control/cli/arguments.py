"""What the commands on an experiment have in common."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from runs.experiment.records.folder import Folder
from runs.files.text import printable
from runs.git.repository import Repository

Name = Annotated[str, typer.Argument(metavar="NAME", help="The experiment: a folder in .pawl/ or .autorize/.")]


def repository_root() -> Path:
    return Repository.containing(Path.cwd()).root


def find(name: str) -> Folder:
    return Folder.find(repository_root(), name)


def warn(message: str) -> None:
    print(f"warning: {printable(message)}", file=sys.stderr)
