"""guidance.jsonl: what people have told the agent. They edit it by hand, so a bad line costs only itself."""

import hashlib
from contextlib import suppress

from runs.errors import ConfigError, ConflictError
from runs.experiment.records.folder import Folder
from runs.experiment.records.state import State
from runs.files import documents, journal, lock
from runs.files.atomic import replacing
from runs.files.documents import Document, Moment
from runs.files.text import printable
from runs.process.secrets import Secrets


class Guidance(Document):
    ts: Moment | None = None
    added_at_iter: int | None = None
    text: str
    author: str | None = None

    @property
    def key(self) -> str:
        """Names the entry by what it says, since a line's number changes under an edit."""
        said = Guidance(ts=self.ts, text=printable(self.text), author=self.author)
        return hashlib.sha256(said.model_dump_json().encode()).hexdigest()[:12]


def read_guidance(folder: Folder) -> tuple[list[Guidance], list[str]]:
    """The entries, and a warning for each line that isn't one."""
    entries = []
    warnings = []
    lines = folder.guidance.read_bytes().splitlines() if folder.guidance.exists() else []
    for number, line in enumerate(lines, 1):
        try:
            if text := line.decode("utf-8-sig").strip():
                entries.append(Guidance.model_validate_json(text))
        except ValueError as error:
            cause = documents.first_problem(error).partition(" at line ")[0]
            warnings.append(f'{folder.guidance}: line {number} is skipped ({cause}). Write it as {{"text": "..."}}.')
    return entries, warnings


def add_guidance(folder: Folder, text: str, author: str) -> Guidance:
    if not text.strip():
        raise ConfigError("The guidance is empty. Say what the agent should do.", "text")
    state = documents.load(folder.state, State)
    number = state and (state.iter_in_progress or state.iterations_completed or None)
    entry = Guidance(
        ts=documents.now(), added_at_iter=number, text=Secrets().redact(printable(text.strip())), author=author
    )
    folder.hide_from_git()
    with lock.on_folder(folder.path):
        journal.append(folder.guidance, entry, cut_torn=False)
    return entry


def withdraw_guidance(folder: Folder, key: str) -> Guidance:
    """Every other line stays as it is, the bad ones too."""
    with lock.on_folder(folder.path):
        lines = folder.guidance.read_bytes().splitlines(keepends=True) if folder.guidance.exists() else []
        for number, line in enumerate(lines):
            with suppress(ValueError):
                if (entry := Guidance.model_validate_json(line.decode("utf-8-sig").strip())).key == key:
                    with replacing(folder.guidance) as file:
                        file.writelines(lines[:number] + lines[number + 1 :])
                    return entry
    raise ConflictError(f"{folder.guidance}: that guidance is no longer there.")
