"""Adding repositories."""

import os
from pathlib import Path

from control.fleet import projector
from control.models import Project, User
from control.services import audit, permissions
from runs.errors import ConfigError, PawlError, explain
from runs.files.text import printable
from runs.git.remote import url_of
from runs.git.repository import Repository


def register(path: str, *, by: User, remote: str | None = None) -> Project:
    """Add a repository and its experiments. Any folder of a repository gives the same project."""
    permissions.require_operator(by)
    folder = Path(os.path.expanduser(path))  # noqa: PTH111 - Path.expanduser raises for an unknown user
    if printable(path) != path or not folder.is_absolute():
        raise ConfigError(f"{path!r} is not a full path. Give one such as /home/you/project.", "path")
    try:
        root = Repository.containing(folder).root
    except (PawlError, OSError) as error:
        raise ConfigError(explain(error), "path") from None
    project, created = Project.objects.get_or_create(path=str(root))
    if created:
        audit.record(by, "project.added", project.path)
    if remote and remote != project.remote:
        if printable(remote) != remote or not url_of(Repository(root), remote):
            raise ConfigError(f"{root} has no remote {remote!r}. Give a remote's name, or a URL.", "remote")
        project.remote = remote
        project.save()
        audit.record(by, "project.remote_set", project.path)
    projector.discover(project)
    return project
