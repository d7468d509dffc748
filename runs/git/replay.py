"""Making an earlier change again, on a later commit, with no checkout."""

from pathlib import Path
from tempfile import TemporaryDirectory

from runs.git.candidate import Candidate
from runs.git.changes import changes_between, tree_with
from runs.git.command import Git
from runs.git.merge import between, carry
from runs.outages import waits_for_room


def has_tree(git: Git, tree: str) -> bool:
    """False once `git gc` has pruned it."""
    return bool(git("rev-parse", "--quiet", "--verify", "--end-of-options", f"{tree}^{{tree}}", may_be_absent=True))


@waits_for_room
def patched(git: Git, commit: str, diff: Path) -> str:
    """The tree that a saved diff makes of the commit. Raises GitError if it doesn't apply."""
    with TemporaryDirectory(dir=git.env["GIT_DIR"]) as scratch:
        git = git.using_index(Path(scratch, "index"))
        git("read-tree", commit)
        git("apply", "--cached", "--whitespace=nowarn", str(diff))
        return git("write-tree")


def replay(git: Git, change: Candidate, onto: str) -> tuple[Candidate, list[str]]:
    """The change alone on top of `onto`, and the paths that conflict. Those are as the change had them.

    Its parent needn't be in the history of `onto`: what a person has dropped from there doesn't come back with it.
    """
    beside = Candidate(change.parent, f"{onto}^{{tree}}", []).commit(git, "The new parent's files")
    merged, conflicts = carry(git, change.commit(git, "The change"), beside)
    tree = merged.tree
    if conflicts:
        own = (each for each in changes_between(git, tree, change.tree) if each.path in conflicts)
        tree = tree_with(git, tree, own)
    return between(git, onto, tree), conflicts
