"""The keys that describe a repository to Pawl. A project file, a mission and an experiment all take them."""

import posixpath
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from runs.git.commits import CommitSettings
from runs.globs import from_root
from runs.toml_schema import Patterns, Table, Text

PROJECT_FILE = ".pawl/project.toml"


def _folder(path: str) -> str:
    folder = posixpath.normpath(path.strip())
    if folder.startswith("/") or ".." in folder.split("/") or "\\" in folder:
        raise ValueError(f'{path!r} is not a folder of the repository. Give one from its root, such as "packages/api"')
    return "" if folder == "." else folder


def _own_paths(patterns: list[str]) -> list[str]:
    for pattern in patterns:
        path = posixpath.normpath(from_root(pattern))
        if path in (".", "*", "**") or path.split("/")[0] in ("~", ".git"):
            raise ValueError(f'{pattern!r} is not a path in the repository. Give one from its root, such as "web/.env"')
    return patterns


# What Pawl deletes and writes in a checkout: never all of it, its .git or a place outside it.
_OwnPaths = Annotated[Patterns, AfterValidator(_own_paths)]


class SetupCache(Table):
    """The folders that setup makes, and the files whose contents decide what is in them."""

    key_paths: Annotated[Patterns, Field(min_length=1)]
    paths: Annotated[_OwnPaths, Field(min_length=1)]


class CheckoutSettings(Table):
    """Where work starts, what a checkout needs besides its commit, how its checks are watched, and who commits."""

    target: Text = ""
    workdir: Annotated[Text, AfterValidator(_folder)] = ""
    protect: Patterns = []
    copy_paths: _OwnPaths = []
    setup_cache: SetupCache | None = None
    test_paths: Patterns = []
    canary: bool = True
    commits: CommitSettings = Field(default_factory=CommitSettings)

    @property
    def checkout(self) -> "CheckoutSettings":
        """These keys alone, without those that a subclass adds."""
        values: dict[str, Any] = {name: getattr(self, name) for name in CheckoutSettings.model_fields}
        return CheckoutSettings.model_construct(**values)
