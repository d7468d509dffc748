"""$PAWL_NOTES: an agent's own copy of the notes, and taking its edits back."""

from collections.abc import Callable
from pathlib import Path

from runs.attempt.workspace import Workspace
from runs.errors import ConfigError
from runs.experiment.records.folder import Folder
from runs.experiment.records.notes import MAX_NOTES_BYTES, save_notes


def copy_in(workspace: Workspace) -> Path:
    """It is in the exchange folder, which a sandbox leaves writable."""
    return workspace.exchange / "notes.md"


def take_back(folder: Folder, workspace: Workspace, given: str, warn: Callable[[str], None]) -> None:
    """Merge what the agent has made of the text that it was `given`. A link is not followed: it may lead anywhere."""
    copy = copy_in(workspace)
    try:
        if workspace.exchange.is_symlink() or copy.is_symlink() or not copy.is_file():
            return
        with copy.open("rb") as file:
            text = file.read(MAX_NOTES_BYTES + 4).decode("utf-8-sig", errors="replace")
        if text != given:
            save_notes(folder, workspace.secrets.redact(text), edited_from=given)
    except PermissionError:
        warn("The agent's notes are not kept, since it made their file unreadable.")
    except ConfigError:
        warn(f"The agent's notes are not kept, since they have over {MAX_NOTES_BYTES:,} bytes. Shorten {folder.notes}.")
