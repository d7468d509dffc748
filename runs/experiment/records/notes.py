"""notes.md: what agents and people want later attempts to know. Each edits a copy, and the edits are merged."""

from runs.errors import ConfigError
from runs.experiment.records.folder import Folder
from runs.files import lock
from runs.files.atomic import write_atomic
from runs.files.scratch import scratch_folder
from runs.files.text import printable
from runs.git.command import Git
from runs.outages import waited_out, waits_for_room

MAX_NOTES_BYTES = 200_000


def read_notes(folder: Folder) -> str:
    """Empty if there are none. A byte that isn't UTF-8 costs only itself, since agents write here too."""
    if not folder.notes.exists():
        return ""
    return printable(folder.notes.read_text(encoding="utf-8-sig", errors="replace"))


@waits_for_room
def save_notes(folder: Folder, text: str, *, edited_from: str | None = None) -> None:
    """Replace the notes. Given the text that was `edited_from`, what others have changed since then is kept too."""
    require_short_enough(text)
    text = _as_lines(text)
    folder.hide_from_git()
    with waited_out(None), lock.on_folder(folder.path):  # a person's edit must not wait behind a full disk
        current = _as_lines(read_notes(folder))
        if edited_from is not None and current != (original := _as_lines(edited_from)):
            text = _merged(current, original, text)
        if text != current:
            write_atomic(folder.notes, text)


def require_short_enough(text: str) -> None:
    if len(text.encode(errors="replace")) > MAX_NOTES_BYTES:
        raise ConfigError(f"The notes have over {MAX_NOTES_BYTES:,} bytes. Shorten them.", "notes")


def _as_lines(text: str) -> str:
    text = printable(text).rstrip()
    return f"{text}\n" if text else ""


def _merged(current: str, original: str, edited: str) -> str:
    """Both sides' edits. Where they clash, both versions of the lines stay."""
    with scratch_folder() as scratch:
        texts = {"current": current, "original": original, "edited": edited}
        for name, text in texts.items():
            write_atomic(scratch / name, text, durable=False)
        return _as_lines(Git.at(scratch)("merge-file", "--union", "--stdout", *texts))
