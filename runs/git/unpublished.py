"""The commits that a push would publish, and that Pawl didn't make."""

from collections.abc import Iterable

from runs.files.text import printable
from runs.git.repository import Repository

_FORMAT = "--format=%H%x00%ce%x00%(trailers:only,keyonly,separator=%x20)%x00%s"
_PAWLS_ADDRESS = "pawl@localhost"


def others_unpublished(repository: Repository, tip: str, published: Iterable[str]) -> dict[str, str]:
    """The subject of each commit in the tip's history, newest first, that none of `published` holds.

    Pawl's are told by their committer or, where the project has set another, by a trailer.
    """
    revisions = "".join([f"{tip}\n", *(f"^{commit}\n" for commit in published if commit)])
    listed = repository.git("rev-list", "--ignore-missing", "--no-commit-header", _FORMAT, "--stdin", stdin=revisions)
    found = {}
    for line in filter(None, listed.split("\n")):
        commit, committer, trailers, subject = line.split("\0", 3)
        if committer != _PAWLS_ADDRESS and not any(key.startswith("Pawl-") for key in trailers.split()):
            found[commit] = printable(subject)
    return found
