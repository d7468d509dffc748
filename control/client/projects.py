"""Finding the project that a person means: the one that they name, or that of the clone that they are in."""

from pathlib import Path
from typing import Any

from control.client.api import ApiClient
from runs.errors import PawlError
from runs.git.repository import Repository


def project_here(client: ApiClient, named: str | None = None) -> dict[str, Any]:
    """Like `known_project`, but this machine's own installation adds a repository that it doesn't know yet."""
    if named is None and not client.is_remote:
        return dict(client.post("projects", {"path": str(Repository.containing(Path.cwd()).root)}))
    return known_project(client, named)


def known_project(client: ApiClient, named: str | None = None) -> dict[str, Any]:
    """The project as the API gives it. `named` is its id, its name or its path on the server.

    Without a name, it is the one that has this clone's first commit.
    """
    if named is not None:
        known = client.all("projects")
        found = [each for each in known if named == str(each["id"])]
        found = found or [each for each in known if named in (each["name"], each["path"], Path(each["path"]).name)]
        if not (found or client.is_remote):
            found = [each for each in known if each["path"] == str(Path(named).resolve())]
        return _only(found, f"{client.url or 'Pawl'} has no repository {named!r}.", known)
    repository = Repository.containing(Path.cwd())
    first = repository.git("rev-list", "--max-parents=0", "--first-parent", "HEAD")
    clones = client.get(f"projects/holding/{first}")
    found = [each for each in clones if each["path"] == str(repository.root)] or clones
    return _only(found, f"{client.url or 'Pawl'} has no clone of {repository.root}. Add one on its overview.", [])


def _only(found: list[dict[str, Any]], if_none: str, others: list[dict[str, Any]]) -> dict[str, Any]:
    if not found:
        raise PawlError(f"{if_none} It has: {_listed(others)}." if others else if_none)
    if len(found) > 1:
        raise PawlError(f"Several repositories fit: {_listed(found)}. Name one by its id (--project ID).")
    return found[0]


def _listed(projects: list[dict[str, Any]]) -> str:
    return ", ".join(f"{each['id']} ({each['path']})" for each in projects)
