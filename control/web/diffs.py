"""changes.diff as highlighted files, within limits that keep the page quick."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_for_filename
from pygments.util import ClassNotFound
from unidiff.errors import UnidiffParseError
from unidiff.patch import Hunk, PatchSet

from runs.files.text import printable

_READ_BYTES = 20_000_000
_FILES = 200
_FILE_BYTES = 100_000
_LINES = 4000
_LINE_CHARS = 1000


@dataclass(frozen=True)
class Row:
    kind: str  # add, del, same or hunk
    old: int | None
    new: int | None
    html: SafeString


@dataclass
class File:
    name: str
    note: str = ""
    added: int = 0
    removed: int = 0
    rows: list[Row] = field(default_factory=list)


@dataclass
class Diff:
    files: list[File]
    is_cut: bool


def read_diff(path: Path) -> Diff:
    with path.open("rb") as source:
        chunks = re.split(rb"(?m)^(?=diff --git )", source.read(_READ_BYTES), maxsplit=_FILES + 1)[1:]
        is_cut = bool(source.read(1)) or len(chunks) > _FILES
    files = []
    room = _LINES
    for chunk in chunks[:_FILES]:
        files.append(_file(chunk, room))
        room -= len(files[-1].rows)
    return Diff(files, is_cut)


def _file(chunk: bytes, room: int) -> File:
    file = File(_name(chunk.partition(b"\n")[0]))
    head = chunk[:10_000].partition(b"\n@@")[0]
    marks = {b"\nnew file": "new", b"\ndeleted file": "deleted", b"\nold mode": "mode changed"}
    file.note = next((note for mark, note in marks.items() if mark in head), "")
    if re.search(rb"(?m)^(GIT binary patch|Binary files )", head):
        file.note = f"{file.note} binary file".strip()
    elif len(chunk) > _FILE_BYTES or chunk.count(b"\n") > room:
        file.note = "too large to show here"
    else:
        try:
            hunks = [hunk for patch in PatchSet(io.StringIO(chunk.decode(errors="replace"))) for hunk in patch]
        except UnidiffParseError:
            file.note = "can't be shown here"
            return file
        file.added, file.removed = sum(hunk.added for hunk in hunks), sum(hunk.removed for hunk in hunks)
        file.rows = [row for hunk in hunks for row in _rows(file.name, hunk)]
    return file


def _name(header: bytes) -> str:
    """From `diff --git a/NAME b/NAME`, where both names are the same and may be quoted as in C."""
    both = header.removeprefix(b"diff --git ")
    name = both[len(both) // 2 + 1 :]
    if name.startswith(b'"'):
        name = name[1:-1].decode("unicode_escape", "replace").encode("latin-1", "replace")
    return printable(name.removeprefix(b"b/").decode(errors="replace"))


def _rows(name: str, hunk: Hunk) -> Iterator[Row]:
    yield Row("hunk", None, None, escape(printable(f"@@ line {hunk.target_start} {hunk.section_header}")))
    lines = [line for line in hunk if line.line_type in "+- " and line.line_type]
    texts = [printable(line.value.rstrip("\r\n")).replace("\n", " ") for line in lines]
    texts = [text[:_LINE_CHARS] + "…" * (len(text) > _LINE_CHARS) for text in texts]
    for line, html in zip(lines, _highlight(name, texts), strict=True):
        yield Row({"+": "add", "-": "del"}.get(line.line_type, "same"), line.source_line_no, line.target_line_no, html)


def _highlight(name: str, lines: list[str]) -> list[SafeString]:
    try:
        lexer = get_lexer_for_filename(name, stripnl=False)
    except ClassNotFound:
        return [escape(line) for line in lines]
    marked = highlight("\n".join(lines) + "\n", lexer, HtmlFormatter(nowrap=True)).split("\n")[:-1]
    return [mark_safe(line) for line in marked] if len(marked) == len(lines) else [escape(line) for line in lines]
