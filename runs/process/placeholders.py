"""Putting paths into a shell command that a person wrote."""

import re
import shlex
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def plain_path(folder: Path) -> Iterator[Path]:
    """A name for `folder` that no shell needs quoted.

    No quoting is right bare, in quotes, in a here-document and in a nested `sh -c` alike; a plain link is.
    """
    if shlex.quote(str(folder)) == str(folder):
        yield folder
        return
    with tempfile.TemporaryDirectory(prefix="pawl-", dir="/tmp") as scratch:
        link = Path(scratch, "slot")
        link.symlink_to(folder)
        yield link


def fill(command: str, values: Mapping[str, object]) -> str:
    """Replace each `{name}` in `values`. `${name}` and all other braces are the shell's."""
    return re.sub(r"(?<!\$)\{(\w+)\}", lambda found: str(values.get(found[1], found[0])), command)
