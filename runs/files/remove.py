"""Deleting, or opening up again, what an agent may have made hard to delete: read-only, unreadable or very deep."""

import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_AS_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


def remove(path: Path) -> None:
    """A file, a link (never what it points to) or a folder, whatever its rights and depth. A missing path is fine."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except (OSError, RecursionError):
        try:
            for parent, name, is_folder in _opened_up(path):
                (os.rmdir if is_folder else os.unlink)(name, dir_fd=parent)
            path.rmdir()
        except OSError as error:
            error.filename = str(path)  # in place of a name that is relative to a descriptor
            raise


def remove_or_set_aside(path: Path) -> None:
    """Free the name, even of a folder that holds another user's files, as a container leaves them."""
    try:
        remove(path)
    except PermissionError:
        path.rename(path.with_name(f"{path.name}.aside.{secrets.token_hex(4)}"))


def restore_rights(path: Path, *, below: bool = False, writable: bool = False) -> None:
    """Let the owner use a folder or read a file again, as far as that can be done. `writable` is for the files."""
    of_files = stat.S_IRUSR | (stat.S_IWUSR if writable else 0)
    with suppress(OSError):
        _grant(os.fspath(path), None, of_files)
        if below and path.is_dir() and not path.is_symlink():
            for parent, name, is_folder in _opened_up(path):
                if not is_folder:
                    _grant(name, parent, of_files)


def _grant(name: str, parent: int | None, of_files: int = 0) -> None:
    mode = os.lstat(name, dir_fd=parent).st_mode
    needed = stat.S_IRWXU if stat.S_ISDIR(mode) else of_files
    if mode & needed != needed:  # never a link, which has all rights
        with suppress(PermissionError):  # another user's
            os.chmod(name, stat.S_IMODE(mode) | needed, dir_fd=parent)


def _opened_up(top: Path) -> Iterator[tuple[int, str, bool]]:
    """All below a folder, inmost first: a descriptor of its parent, its name, and whether it is a folder.

    Each folder gets its owner's rights back. With one descriptor and no recursion, neither the depth nor the length
    of a path is a limit.
    """
    _grant(os.fspath(top), None)
    here = os.open(top, _AS_FOLDER)
    try:
        left = os.listdir(here)  # noqa: PTH208 - it is a descriptor
        above: list[tuple[os.stat_result, str, list[str]]] = []
        while left or above:
            if not left:
                expected, name, left = above.pop()
                here = _move(here, "..")
                if not os.path.samestat(os.fstat(here), expected):
                    raise OSError(f"{top}: a folder in it was moved meanwhile")
                yield here, name, True
                continue
            name = left.pop()
            with suppress(FileNotFoundError):
                if stat.S_ISDIR(os.lstat(name, dir_fd=here).st_mode):
                    _grant(name, here)
                    parent = os.fstat(here)
                    here = _move(here, name)
                    above.append((parent, name, left))
                    left = os.listdir(here)  # noqa: PTH208 - it is a descriptor
                else:
                    yield here, name, False
    finally:
        os.close(here)


def _move(here: int, name: str) -> int:
    there = os.open(name, _AS_FOLDER, dir_fd=here)
    os.close(here)
    return there
