"""Getting hold of the commits that a card's earlier attempts made. Git may have dropped them since."""

from runs.card.records.packet import Packet
from runs.git import remote
from runs.git.command import GitError
from runs.git.repository import Repository


def find_missing(repository: Repository, packet: Packet) -> list[str]:
    """Fetch the packet's earlier work, and return the commits of it that are nowhere to be had."""
    commits = dict.fromkeys(commit for commit in (packet.origin, *packet.work.values()) if commit)
    return [commit for commit in commits if not _get(repository, packet.remote, commit)]


def _get(repository: Repository, url: str, commit: str) -> bool:
    """Whether the commit is here now. A remote that fails raises, and is not taken for one that has lost it."""
    if not url:
        return bool(repository.resolve(commit))
    try:
        remote.fetch(repository, url, [commit])
    except GitError:
        if commit in remote.refs_under(repository, url, "refs/pawl").values():  # all kept work has a ref there
            raise
        return False
    return True
