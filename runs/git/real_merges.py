"""Work that merges commits of others, such as the target's. Its own change is what it adds to git's own merge."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from runs.git.command import Git
from runs.git.conflicts import MergeConflict, merge_and_explain

# The message by which git's own merge is found again in the history of some work. No such commit reaches a branch.
_MARK = "Pawl's merge, before any conflict is resolved"
_MARKER_LINE = "^(<{7}|>{7})( |\r?$)"


@dataclass(frozen=True)
class Footing:
    """What a change is measured against: a tip, with whatever the work merges into it."""

    tip: str
    commit: str  # the tip itself, if nothing is merged
    merged: list[str] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)  # the paths, which `commit` holds as git leaves them
    explained: list[MergeConflict] = field(default_factory=list)

    @property
    def sides(self) -> list[str]:
        """The parents of the commit that is to land."""
        return [self.tip, *self.merged]


def footing_of(git: Git, tip: str, others: Sequence[str]) -> Footing:
    """Merge the others into the tip. One that the tip or another of them holds is left out."""
    if not others:
        return Footing(tip, tip)
    heads = git("merge-base", "--independent", tip, *others).split()
    merged = [other for other in dict.fromkeys(others) if other in heads and other != tip]
    commit = tip
    conflicts: list[str] = []
    explained: list[MergeConflict] = []
    for other in merged:
        tree, clashes, more = merge_and_explain(git, other, commit)
        commit = git("commit-tree", "--no-gpg-sign", "-p", commit, "-p", other, "-m", _MARK, tree)
        conflicts += [path for path in clashes if path not in conflicts]
        explained += more
    return Footing(tip, commit, merged, conflicts, explained)


def merged_in(git: Git, tip: str, work: str) -> list[str]:
    """The commits that `footing_of` has merged in the history of the work since the tip, oldest first."""
    options = ("--merges", "--parents", "--reverse", "--fixed-strings", f"--grep={_MARK}")
    return [line.split()[2] for line in git("rev-list", *options, work, f"^{tip}").splitlines()]


def start_of(git: Git, tip: str, work: str) -> str:
    """The commit from which the work's own change is a diff, though the tip may have moved on since."""
    fork = git("merge-base", tip, work)
    return footing_of(git, fork, merged_in(git, tip, work)).commit


def newest_shared(git: Git, start: str, history: Collection[str], tips: Iterable[str]) -> list[str]:
    """For each of the tips, the newest of its commits that is in `history` and that `start` lacks."""
    known = set(history)
    found = []
    for tip in tips:
        commits = git("rev-list", "--topo-order", tip, f"^{start}").split()
        found += [commit for commit in commits if commit in known][:1]
    return found


def with_markers(git: Git, footing: Footing, commit: str) -> list[str]:
    """The paths of the commit that hold more conflict markers than they do on any side of the merge."""
    found = _count_markers(git, commit) if footing.merged else {}
    of_sides = [_count_markers(git, side) for side in footing.sides] if found else []
    return [path for path, count in found.items() if all(count > side.get(path, 0) for side in of_sides)]


def _count_markers(git: Git, commit: str) -> dict[str, int]:
    search = ("grep", "-z", "--count", "-I", "--no-textconv", "-E", _MARKER_LINE, commit)
    counts = {}
    for entry in f"\n{git(*search, may_be_absent=True)}".split(f"\n{commit}:")[1:]:
        path, _, count = entry.partition("\0")
        counts[path] = int(count)
    return counts
