"""A diff as highlighted files. What would make the page slow is folded, and read when it is unfolded."""

import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import PurePath
from typing import BinaryIO

from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_for_filename
from pygments.util import ClassNotFound
from unidiff.errors import UnidiffParseError
from unidiff.patch import Hunk, PatchSet

from control.models import Review
from runs.files.text import printable

_READ_BYTES = 20_000_000
_FILES = 300
_UNFOLDED_LINES = 500  # in all the files together
_UNFOLDED_FILE_BYTES = 30_000
_FILE_LINES = 10_000
_FILE_BYTES = 1_000_000
_HIGHLIGHTED_BYTES = 100_000
_LINE_CHARS = 1000
_MARKS = {b"\nnew file": "new", b"\ndeleted file": "deleted", b"\nold mode": "mode changed"}
_FORMATTER = HtmlFormatter(nowrap=True)


@dataclass
class Row:
    kind: str  # add, del, same or hunk
    old: int | None
    new: int | None
    html: SafeString
    comments: list[tuple[Review, str]] = field(default_factory=list)

    @property
    def cells(self) -> SafeString:
        """Made here, since a template is slow over thousands of rows."""
        cells = f"<td>{self.old or ''}</td><td>{self.new or ''}</td><td>{self.html}</td>"
        return mark_safe(f'<tr class="{self.kind}">{cells}</tr>')


@dataclass
class File:
    number: int
    name: str
    note: str
    added: int = 0
    removed: int = 0
    is_folded: bool = False
    rows: list[Row] = field(default_factory=list)


@dataclass
class Diff:
    files: list[File]
    is_cut: bool

    @property
    def added(self) -> int:
        return sum(file.added for file in self.files)

    @property
    def removed(self) -> int:
        return sum(file.removed for file in self.files)

    def annotate(self, reviews: Iterable[Review]) -> "Diff":
        rows = {
            (file.name, "new" if row.new else "old", row.new or row.old): row
            for file in self.files
            for row in file.rows
        }
        for review in reviews:
            for comment in review.comments:
                if row := rows.get((comment["path"], comment["side"], comment["line"])):
                    row.comments.append((review, comment["text"]))
        return self


def read_diff(source: BinaryIO, *, only: int | None = None, room: int = _UNFOLDED_LINES) -> Diff:
    """With `only`, the one file of that number, unfolded. Closes `source`."""
    with source:
        chunks = (b"\n" + source.read(_READ_BYTES)).split(b"\ndiff --git ", _FILES + 1)[1:]
        is_cut = bool(source.read(1)) or len(chunks) > _FILES
    files = []
    for number, chunk in enumerate(chunks[:_FILES]):
        if only in (None, number):
            files.append(_file(number, chunk, room if only is None else None))
            room -= len(files[-1].rows)
    return Diff(files, is_cut)


def _file(number: int, chunk: bytes, room: int | None) -> File:
    head, _, body = chunk.partition(b"\n@@")
    note = next((note for mark, note in _MARKS.items() if mark in head), "")
    file = File(number, _name(head.partition(b"\n")[0]), note, body.count(b"\n+"), body.count(b"\n-"))
    lines = body.count(b"\n")
    if re.search(rb"\n(GIT binary patch|Binary files )", head):
        file.note = f"{note} binary file".strip()
    elif len(body) > _FILE_BYTES or lines > _FILE_LINES:
        file.note = "too large to show here"
    elif room is not None and body and (lines > room or len(body) > _UNFOLDED_FILE_BYTES):
        file.is_folded = True
    elif body:
        lexer = _lexer(PurePath(file.name).suffix or PurePath(file.name).name)
        try:
            patches = PatchSet(io.StringIO(f"diff --git {chunk.decode(errors='replace')}\n"))
        except UnidiffParseError:
            file.note = "can't be shown here"
            return file
        hunks = [hunk for patch in patches for hunk in patch]
        file.rows = [row for hunk in hunks for row in _rows(hunk, lexer if len(body) <= _HIGHLIGHTED_BYTES else None)]
    return file


def _name(both: bytes) -> str:
    """From `a/NAME b/NAME`, where both names are the same and may be quoted as in C."""
    name = both[len(both) // 2 + 1 :]
    if name.startswith(b'"'):
        name = name[1:-1].decode("unicode_escape", "replace").encode("latin-1", "replace")
    return printable(name.removeprefix(b"b/").decode(errors="replace"))


def _rows(hunk: Hunk, lexer: Lexer | None) -> Iterator[Row]:
    yield Row("hunk", None, None, escape(printable(f"@@ line {hunk.target_start} {hunk.section_header}")))
    lines = [line for line in hunk if line.line_type in "+- " and line.line_type]
    texts = [printable(line.value.rstrip("\r\n")).replace("\n", " ") for line in lines]
    texts = [text[:_LINE_CHARS] + "…" * (len(text) > _LINE_CHARS) for text in texts]
    for line, html in zip(lines, _highlight(texts, lexer), strict=True):
        yield Row({"+": "add", "-": "del"}.get(line.line_type, "same"), line.source_line_no, line.target_line_no, html)


@lru_cache(maxsize=256)
def _lexer(ending: str) -> Lexer | None:
    """Pygments goes through every installed package's plugins each time that it is asked."""
    try:
        return get_lexer_for_filename(ending, stripnl=False)
    except ClassNotFound:
        return None


def _highlight(lines: list[str], lexer: Lexer | None) -> list[SafeString]:
    marked = highlight("\n".join(lines) + "\n", lexer, _FORMATTER).split("\n")[:-1] if lexer else []
    return [mark_safe(line) for line in marked] if len(marked) == len(lines) else [escape(line) for line in lines]
