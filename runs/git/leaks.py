"""Looking for secrets in what a change holds. A diff won't do: attributes decide what it shows, and how."""

import mmap
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from runs.git.changes import ABSENT, SUBMODULE, changes_between
from runs.git.command import Git, GitError
from runs.process.secrets import MARK, Secrets

_WIDE_ENCODINGS = ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
_LFS_POINTER = b"\noid sha256:"
_OTHER_FILTER = re.compile(r"filter\.(?!lfs\.).*\.(smudge|process)=")
_SHORTEST_LINE = 4  # of a secret with several lines, that is worth blotting out


@dataclass(frozen=True)
class SecretScan:
    """The secrets on either side of a change."""

    found: set[bytes] = field(default_factory=set)  # in what a diff is made from
    blobs: set[str] = field(default_factory=set)  # that hold one
    leaks: bool = False  # one of them is new to the repository

    def redacted(self, diff: Iterable[bytes]) -> Iterator[bytes]:
        """The lines of a diff without the secrets. A binary patch is packed, so one that holds any is left out."""
        lines = {line for value in self.found for line in value.splitlines() if len(line) >= _SHORTEST_LINE}
        forms = sorted((form for line in lines for form in _forms(line)), key=len, reverse=True)
        holds_one = False
        is_left_out = False
        for line in diff:
            if line.startswith(b"diff --git "):
                is_left_out = False
            elif ids := re.match(rb"index (\w+)\.\.(\w+)", line):
                holds_one = bool(self.blobs & {each.decode() for each in ids.groups()})
            elif holds_one and line == b"GIT binary patch\n":
                is_left_out = True
                yield b"Binary files " + MARK + b" and " + MARK + b" differ\n"
            if not is_left_out:
                for form in forms:
                    line = line.replace(form, MARK)
                yield line


def scan_change(git: Git, parent: str, tree: str, paths: list[str], secrets: Secrets) -> SecretScan:
    """Search the paths' names, their objects (a link's is its target), and what a filter makes of those."""
    if not (paths and secrets.values):
        return SecretScan()
    names = (f"{side}:{path}" for path in paths for side in (parent, tree))
    has_filters = any(_OTHER_FILTER.match(option) for option in git.options)
    # One process settles the usual case. A name is echoed for the side that lacks it, and so is searched too.
    if not (has_filters or _in_objects(git, names, [*secrets.values, _LFS_POINTER])):
        return SecretScan()
    changes = changes_between(git, parent, tree)
    old = {change.path: change.old for change in changes if change.old_mode not in (ABSENT, SUBMODULE)}
    new = {change.path: change.new for change in changes if change.mode not in (ABSENT, SUBMODULE)}
    in_blobs = _in_each_blob(git, {*old.values(), *new.values()}, [*secrets.values, _LFS_POINTER])

    def held_by(side: str, blobs: dict[str, str]) -> set[bytes]:
        filtered = [path for path, blob in blobs.items() if has_filters or _LFS_POINTER in in_blobs[blob]]
        held = _in_bytes(os.fsencode("\0".join(blobs)), secrets.values)
        held |= _in_checkout(git, side, filtered, secrets.values)
        return held.union(*(in_blobs[blob] for blob in blobs.values())) - {_LFS_POINTER}

    after = held_by(tree, new)
    before = held_by(parent, old if after else {})
    in_names = _in_bytes(os.fsencode("\0".join(paths)), secrets.values)
    return SecretScan(
        found=in_names.union(*in_blobs.values()) - {_LFS_POINTER},
        blobs={blob for blob, values in in_blobs.items() if values - {_LFS_POINTER}},
        leaks=_is_any_new(git, parent, after - before),
    )


def history_leaks(git: Git, known: str, commit: str, secrets: Secrets) -> bool:
    """Whether the commits since `known` bring a new secret, if only in a message or in a file that is gone again."""
    objects = git("rev-list", "--objects", "--no-object-names", commit, f"^{known}").split()
    return _is_any_new(git, known, _in_objects(git, objects, secrets.values))


def _is_any_new(git: Git, parent: str, values: set[bytes]) -> bool:
    """Whether any of the values is in none of the parent's files."""
    search = ("grep", "--count", "--text", "--no-textconv", "--fixed-strings", "-f", "-", parent)
    for value in values:
        longest_line = max(value.splitlines(), key=len)
        if not git(*search, stdin=os.fsdecode(longest_line), may_be_absent=True):
            return True
    return False


def _in_objects(git: Git, names: Iterable[str], values: list[bytes]) -> set[bytes]:
    with TemporaryFile(dir=git.env["GIT_DIR"]) as file:
        git("cat-file", "-z", "--batch", stdin="".join(f"{name}\0" for name in names), into=file)
        return _in_file(file.fileno(), values)


def _in_each_blob(git: Git, blobs: set[str], values: list[bytes]) -> dict[str, set[bytes]]:
    found = {}
    with TemporaryFile(dir=git.env["GIT_DIR"]) as file:
        git("cat-file", "--batch", stdin="".join(f"{blob}\n" for blob in blobs), into=file)
        file.seek(0)
        while heading := file.readline():
            blob, _, size = heading.decode().split()
            found[blob] = _in_bytes(file.read(int(size) + 1), values)
    return found


def _in_checkout(git: Git, tree: str, paths: list[str], values: list[bytes]) -> set[bytes]:
    """What the files hold once the tree's own attributes and the user's filters have had their say."""
    found: set[bytes] = set()
    if not paths:
        return found
    with TemporaryDirectory(dir=git.env["GIT_DIR"]) as scratch:
        root = Path(scratch, "files")
        root.mkdir()
        git = Git(root, {**git.env, "GIT_WORK_TREE": str(root)}, git.options).using_index(Path(scratch, "index"))
        git("read-tree", tree)
        # An LFS object that can't be had stays a pointer here, and fails the gate's own checkout.
        git = git.with_settings({"lfs.skipdownloaderrors": "true"})
        with suppress(GitError):
            git("checkout-index", "--force", "-z", "--stdin", stdin="".join(f"{path}\0" for path in paths))
        for path in (root / path for path in paths):
            if path.is_file() and not path.is_symlink():
                with path.open("rb") as file:
                    found |= _in_file(file.fileno(), values)
    return found


def _in_file(descriptor: int, values: list[bytes]) -> set[bytes]:
    if not os.fstat(descriptor).st_size:
        return set()
    with mmap.mmap(descriptor, 0, access=mmap.ACCESS_READ) as view:
        return _in_bytes(view, values)


def _in_bytes(content: bytes | mmap.mmap, values: list[bytes]) -> set[bytes]:
    may_be_wide = content.find(b"\0", 0) >= 0
    return {
        value
        for value in values
        if any(content.find(form, 0) >= 0 for form in (_forms(value) if may_be_wide else [value]))
    }


def _forms(value: bytes) -> list[bytes]:
    """The value as it is, and as it stands in a file of wide characters."""
    text = os.fsdecode(value)
    return [value, *(text.encode(encoding, "surrogatepass") for encoding in _WIDE_ENCODINGS)]
