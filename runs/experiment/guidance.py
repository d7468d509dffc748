"""guidance.jsonl: what people have told the agent. They edit it by hand, so a bad line costs only itself."""

from runs.errors import ConfigError
from runs.experiment.folder import Folder
from runs.experiment.state import State
from runs.files import documents, journal
from runs.files.documents import Document, Moment
from runs.files.text import printable
from runs.process.secrets import Secrets


class Guidance(Document):
    ts: Moment | None = None
    added_at_iter: int | None = None
    text: str
    author: str | None = None


def read_guidance(folder: Folder) -> tuple[list[Guidance], list[str]]:
    """The entries, and a warning for each line that isn't one."""
    entries, warnings = [], []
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
    journal.append(folder.guidance, entry, cut_torn=False)
    return entry
