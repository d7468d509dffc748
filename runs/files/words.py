"""Files of one word, by which a runner is asked to stop. They can be left on a full disk."""

import secrets
from contextlib import suppress
from pathlib import Path

from runs.files.text import excerpt
from runs.outages import is_disk_full


def leave_word(path: Path, word: str) -> None:
    """Replace the file. Where there is no room, the word is the target of a link, which takes none."""
    temporary = path.with_name(f"{path.name}.{secrets.token_hex(4)}.tmp")
    try:
        temporary.write_text(word)
    except OSError as error:
        temporary.unlink(missing_ok=True)
        if not is_disk_full(error):
            raise
        temporary.symlink_to(word)
    temporary.replace(path)


def read_word(path: Path) -> str:
    """Empty if there is no file."""
    with suppress(OSError):
        return str(path.readlink())
    return excerpt(path, 100).strip()
