"""How large a change may be. Only sizes are asked for, so one of any size is refused at once."""

import re

from runs.files.text import printable
from runs.git.command import Git, GitError

MAX_BYTES = 100_000_000


class TooLargeError(GitError):
    pass


def require_bounded(git: Git, parent: str, tree: str, paths: list[str]) -> None:
    """A file counts as it was or as it is, whichever is larger: its diff can hold either."""
    names = "".join(f"{side}:{path}\0" for path in paths for side in (parent, tree))
    answers = git("cat-file", "-z", "--batch-check=%(objectsize)", stdin=names) + "\n"
    found = [int(size or 0) for size in re.findall(r"(?ms)^(?:([0-9]+)|.*? missing|\w+ submodule)\n", answers)]
    sizes = list(map(max, found[::2], found[1::2]))
    if sum(sizes) > MAX_BYTES:
        size, path = max(zip(sizes, paths, strict=False))
        raise TooLargeError(
            f"the changed files hold {sum(sizes):,} bytes, and the limit is {MAX_BYTES:,}. The largest is "
            f"{printable(path)} ({size:,}). Keep such files out of the change: delete them, or list them in .gitignore"
        )
