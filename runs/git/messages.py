"""Writing a commit message from what an agent said. Decisions only: no clock, file or process."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from functools import partial

from runs.files.text import join_truncated, printable

WIDTH = 72
_MOST_CHARS = 6000
_MOST_ITEMS = 100
_fill = partial(textwrap.fill, width=WIDTH, break_long_words=False, break_on_hyphens=False)
_FENCE = re.compile(r"^[ \t]*(?:```|~~~).*$", re.MULTILINE)
_HEADING = re.compile(r"^[ \t]*#{1,6}[ \t]+(.*?)[ \t#]*$", re.MULTILINE)
_RULE = re.compile(r"^[ \t]*([-=*_][ \t]*){3,}$", re.MULTILINE)
_ITEM = re.compile(r"^[ \t]*(?:[-*+•]|\d{1,3}[.)])[ \t]+", re.MULTILINE)
_MARKUP = (
    re.compile(r"!?\[([^\[\]\n]+)\]\((?:https?:|[./#])[^()\s]*\)"),
    re.compile(r"(?<![\w*])\*{1,3}(?=[^\s*])([^*\n]+?)(?<=\S)\*{1,3}(?![\w*])"),
    re.compile(r"`+([^`\n]*)`+"),
)
# Words that say nothing of a change, as a whole sentence or before a colon.
_FILLER = re.compile(
    r"(?:(?:all )?done|ok(?:ay)?|perfect|great|sure|summary(?: of (?:the )?changes?)?|changes?(?: made)?|results?"
    r"|(?:here(?:'s| is) )?what (?:I )?(?:changed|did|tried)"
    r"|(?:(?:all|the|\d+|existing|unit) )*(?:tests?|checks?|gate|test suite) (?:(?:still|now|all|are|is) )*"
    r"(?:pass(?:e[sd]|ing)?|green)(?: now)?|thanks|thank you|(?:I )?hope (?:this|that) helps"
    r"|(?:(?:now|first|next),? )?(?:let me|let's|I'll|I will) .*?)(?:[.!:]+\s+|[.!:]*\s*$)",
    re.IGNORECASE,
)
# A line that signs a message: a trailer, a tool's credit or a farewell.
SIGN_OFF = re.compile(
    r"[ \t]*(?:(?i:[a-z-]+-by|change-id|pawl-[a-z-]+): |\W*(?i:generated|written) (?:with|by) "
    r"|(?i:(?:best |kind )?regards|best|cheers|thanks|sincerely),(?:\s*$| [A-Z]\w*\.?$)"
    r"|(?:--|[–—]) ?[A-Z]\w*(?: \w+)?$)"  # noqa: RUF001
)
_SPEAKER = re.compile(r"^(?:I|We)(?:'ve| have)? (?=\w+ed\b|made\b|rewrote\b|took\b|put\b|split\b|built\b|cut\b)")
_END_OF_SENTENCE = re.compile(r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)[.!?](?=\s|$)")
_END_OF_CLAUSE = re.compile(r"[,;:] | [-–—] | \(| (?:because|since|so|which|instead|to avoid) ")  # noqa: RUF001
# What git, a forge or Pawl itself would act on, and what stands in its place.
_COMMANDS = (
    (r"\b(Pawl-[\w-]+|(?:co-authored|signed-off|reviewed|acked|tested)-by|skip-checks)\s*:", r"\1 -"),
    (
        r"\b((?:clos|resolv)(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|implement(?:s|ed|ing)?)\s*:?\s*(?:issues?\s+)?"
        r"((?:[\w.-]+/)*[\w.-]*#\d+|GH-\d+|https?://\S+/(?:issues|pull)/\d+)",
        r"\1 (see \2)",
    ),
    (r"\[((?:skip|no)[ -](?:ci|actions)|(?:ci|actions)[ -]skip)\]", r"(\1)"),
    (r"\b(This) reverts (commit)", r"\1 undoes \2"),
    (r"^(fixup|squash|amend)!", r"\1"),
)


def subject_and_body(summary: str, paths: Sequence[str]) -> tuple[str, str]:
    """The summary's first sentence as a subject, and what that leaves unsaid. With no summary, the files are named."""
    subject, body = split_summary(summary)
    return subject or _naming(paths), body


def split_summary(summary: str) -> tuple[str, str]:
    """As `subject_and_body`, but the subject is empty if the summary says nothing of a change."""
    blocks = [block for block in _blocks(summary) if not SIGN_OFF.match(block)]
    while blocks and not _without_filler(blocks[0]):
        del blocks[0]
    prose = next((block for block in blocks if _is_prose(block)), None)
    if prose is None or summary.startswith("…"):  # the end of a long text, which needn't say what changed
        return "", "\n\n".join(blocks)
    first = _without_filler(_ITEM.sub("", prose, count=1))
    sentence, *rest = _END_OF_SENTENCE.split(first, maxsplit=1)
    said = _SPEAKER.sub("", sentence).rstrip(" :")
    opening = said.partition(" ")[0]
    if opening.isalpha() and opening.islower():  # and so no name from the code
        said = said[0].upper() + said[1:]
    subject = as_subject(said)
    if subject == said and not _ITEM.match(prose):
        blocks[blocks.index(prose)] = "".join(rest).strip()
    return subject, "\n\n".join(filter(None, blocks))


def as_subject(text: str) -> str:
    """One line that fits, cut after a clause if possible, or else after a word."""
    line = inert(" ".join(_without_markup(printable(text)).split()))
    if len(line) <= WIDTH:
        return line
    ends = [found.start() for found in _END_OF_CLAUSE.finditer(line) if WIDTH // 3 <= found.start() <= WIDTH]
    if ends:
        return line[: ends[-1]].rstrip(",;:")
    start = line[: WIDTH - 2]
    return (start.rpartition(" ")[0] or start[:-1]) + "..."


def compose(subject: str, body: str, evidence: Mapping[str, str], trailers: Mapping[str, object]) -> str:
    """A whole message. Only `trailers` can make a trailer, and nothing in it closes an issue or skips a check."""
    facts = [f"- {label}: {' '.join(printable(text).split())}" for label, text in evidence.items() if text]
    paragraphs = [
        as_subject(subject),
        inert(_laid_out(_blocks(inert(body)))),
        inert("\n".join(["Evidence:", *facts])) if facts else "",
        "\n".join(f"{key}: {value}" for key, value in trailers.items()),
    ]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def with_list(message: str, heading: str, items: Sequence[str]) -> str:
    """A composed message with one more paragraph, above its trailers."""
    if not items:
        return message
    lines = [f"{heading}:", *(f"- {' '.join(printable(item).split())}" for item in items[:_MOST_ITEMS])]
    if len(items) > _MOST_ITEMS:
        lines.append(f"- and {len(items) - _MOST_ITEMS} more")
    above, _, trailers = message.rpartition("\n\n")
    return "\n\n".join(filter(None, (above, inert("\n".join(lines)), trailers)))


def _blocks(text: str) -> list[str]:
    """Paragraphs and list items, each as one plain line, and blocks of code, indented."""
    text = printable(text)
    if len(text) > _MOST_CHARS:
        text = text[:_MOST_CHARS].rpartition(" ")[0] + " ..."
    blocks = []
    for number, part in enumerate(_FENCE.split(text)):
        if number % 2:
            blocks.append(textwrap.indent(part.strip("\n"), "    "))
            continue
        part = _ITEM.sub("\n\n- ", _HEADING.sub(r"\n\1\n", _RULE.sub("", part)))
        for paragraph in re.split(r"\n\s*\n(?! {4})", part):
            is_code = all(line.startswith("    ") for line in paragraph.splitlines() if line)
            blocks.append(paragraph.strip("\n") if is_code else " ".join(_without_markup(paragraph).split()))
    return [block for block in blocks if block.strip()]


def _laid_out(blocks: list[str]) -> str:
    text = ""
    for before, block in zip(["", *blocks], blocks, strict=False):
        is_item = block.startswith("- ")
        text += "\n" if is_item and before.startswith("- ") else "\n\n"
        if block.startswith("    "):
            text += block
        else:
            indent = "  " if is_item else ""
            text += _fill(block, subsequent_indent=indent)
    return text.strip("\n")


def _is_prose(block: str) -> bool:
    """Whether it has words to make a subject of, unlike code, JSON or a bare figure."""
    return not block.startswith(("    ", "{", "|")) and bool(re.search(r"[^\W\d_]{2}", _without_filler(block)))


def _without_filler(text: str) -> str:
    while found := _FILLER.match(text):
        text = text[found.end() :]
    return text


def _without_markup(text: str) -> str:
    for markup in _MARKUP:
        text = markup.sub(r"\1", text)
    return text


def inert(text: str) -> str:
    """The text with nothing left in it that git, a forge or Pawl would act on."""
    for command, stand_in in _COMMANDS:
        text = re.sub(command, stand_in, text, flags=re.IGNORECASE)
    return text


def _naming(paths: Sequence[str]) -> str:
    names = [path.rpartition("/")[2] for path in paths]
    subjects = [f"Change {join_truncated(list(each), most)}" for each, most in ((paths, 3), (names, 3), (names, 1))]
    return next((subject for subject in subjects if len(subject) <= WIDTH), subjects[-1])
