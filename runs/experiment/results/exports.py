"""An experiment's results, as files to take away."""

import csv
import io
import re
from typing import BinaryIO

from runs.experiment.records.folder import Folder
from runs.experiment.records.state import Evidence, Record
from runs.experiment.results.credit import find_credit
from runs.experiment.results.measurement import require_base, require_state
from runs.files import journal
from runs.files.scratch import scratch_folder
from runs.files.text import printable
from runs.git.private import private_git
from runs.git.repository import Repository

_OF_RECORD = ("iter", "round", "started_at", "ended_at", "outcome", "score", "best_so_far", "diff_lines", "commit")
_OF_USAGE = ("input_tokens", "output_tokens", "usd")
_COLUMNS = (*_OF_RECORD, "samples", "gain", "gain_low", "gain_high", "holdout", *_OF_USAGE, "notes", "summary", "unit")
_OF_LINEAGE = ("parent_iter", "includes")
_FORMULA = re.compile(r"(^|[;\t\n])([ \"]*[-=+@])")


def write_patch(folder: Folder, file: BinaryIO, repository: Repository | None = None) -> None:
    """Pawl's changes that are on the branch, as one diff against the branch without them. `file` is a real one."""
    repository = repository or Repository(folder.root)
    state = require_state(folder)
    require_base(folder, state, repository)
    credit = find_credit(folder, state, repository)
    with scratch_folder() as scratch:
        git = private_git(repository, scratch / "git", scratch)
        git("diff-tree", "-p", "--binary", "--no-renames", "--end-of-options", credit.without, credit.tip, into=file)


def attempts_csv(folder: Folder) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow((*_COLUMNS, *_OF_LINEAGE))
    for record in sorted((record for record, _ in journal.read(folder.journal, Record)), key=lambda each: each.iter):
        plain = record.model_dump(mode="json")
        evidence = record.evidence or Evidence()
        gain = evidence.gain
        cells = [
            *(plain.get(name) for name in _OF_RECORD),
            len(record.samples),
            *((gain.value, gain.low, gain.high) if gain else (None, None, None)),
            evidence.holdout,
            *(getattr(record.usage, name) for name in _OF_USAGE),
            record.notes,
            record.summary,
            record.unit,
            record.parent_iter,
            " ".join(map(str, record.includes)),
        ]
        writer.writerow(_inert(cell) if isinstance(cell, str) else cell for cell in cells)
    return text.getvalue()


def _inert(text: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, and some start a new cell at any `;` or tab."""
    return _FORMULA.sub("\\1'\\2", printable(text))
