"""Telling what an agent says from what it only quotes, shows or supposes."""

import re

from runs.agents.loose_json import spans_in

_FENCE = re.compile(r"(`{3,}+|~{3,}+)\s*+([\w+#-]*+)")
_LANGUAGES_OF_ANSWERS = ("", "json", "jsonc", "json5", "text", "txt", "plaintext", "markdown", "md", "yaml", "yml")
_DIFF_HEADER = re.compile(r"diff --git |@@ -\d")
_QUOTED_LINE = re.compile(r"\s*>|\+|-(?! \S)")

_SAY = r"(?:say|said|answer|give|write|report|return|mark|reply|respond|output|emit|claim|be)\w*"
_SHOWS_SOMETHING = re.compile(
    rf"""(?:
        \b(?:for\ example|for\ instance|an\ example|example\ (?:of|answer|reply|output))(?:\W+\w+){{0,8}}
      | \b(?:e\.g\.|such\ as|example|sample|looks?\ like|quote|quoting)(?:\W+\w+){{0,2}}
      | \b(?:template|fixture|format|schema)\ (?:is|was)
      | (?<!\bI\ )\b(?:returns?|returned|prints|printed|contains|holds|expects|emits|logs|responds\ with|says|reads
          |gives|answers|yields)
        (?:\W+(?:now|only|just|this|one\ of|the\ following))?
      | \b(?:body|payload)(?:\ is)?
      | (?<!\bas\ the\ )(?<!\bwhat\ the\ )\b(?:worker|prompt|brief|instructions?|earlier\ \w+|previous\ \w+)
        (?:\W+\w+){{0,2}}\W+(?:said|says|wrote|gave|was|report\w*|claim\w*|ask\w*|told)(?:\W+\w+){{0,4}}
      | (?:\bwould|'d)\ (?:\w+\ ){{0,2}}{_SAY}(?:\W+\w+){{0,2}}
      | (?:=|\w\()
    )\W*$""",
    re.IGNORECASE | re.VERBOSE,
)
_SUPPOSES = re.compile(
    rf"^\W*(?:if|once|unless|until|had)\b|(?:\bnot|n't|\bcannot|\bnever) (?:\w+ ){{0,2}}{_SAY}(?:\W+\w+){{0,2}}\W*$",
    re.IGNORECASE,
)
_HEDGES = re.compile(
    r"[\s`*_\"',;:(\u2014\u2013-]*(?:[|/?]|(?:if|once|unless|but|except|would|pending|provided|assuming|when|only|or|not|"
    r"is (?:what|not|wrong))\b)",
    re.IGNORECASE,
)
_RETRACTS = re.compile(
    r"(?:^[^\w\n]{0,12}|(?<=[.!] ))(?:(?:but |oh,? |no,? )?wait[,:.!\u2014]|hold on|actually,? no\b|on second thought|"
    r"correction:|scratch that|I take (?:that|it) back)",
    re.IGNORECASE | re.MULTILINE,
)


def without_quotations(text: str) -> str:
    """The text with its block quotes, diffs and source code turned to spaces, so that positions stay the same."""
    lines = text.split("\n")
    for first, last, language in _fenced_blocks(lines):
        body = "\n".join(lines[first:last]).strip()
        if language not in _LANGUAGES_OF_ANSWERS and (language in ("diff", "patch") or not _is_one_object(body)):
            lines[first:last] = [" " * len(line) for line in lines[first:last]]
    in_a_diff = False
    for number, line in enumerate(lines):
        in_a_diff = bool(_DIFF_HEADER.match(line)) or (in_a_diff and line.startswith((" ", "+", "-", "\\")))
        if in_a_diff or _QUOTED_LINE.match(line):
            lines[number] = " " * len(line)
    blanked = "\n".join(lines)
    return text if blanked == text else _with_objects_whole(blanked, text)


def lead_in(before: str) -> str:
    """The unfinished sentence that `before` ends with, which introduces whatever comes next."""
    before = re.sub(r"(?:`{3,}|~{3,})\w*\s*$", "", straight_quotes(before[-400:])).rstrip(" \t`*")
    without_asides = re.sub(r" \([^()\n]*\)", "", before.rstrip(" \t\n`*"))
    words: str = re.split(r"(?<!e\.g)[.!?](?:\s+|$)|\n", without_asides)[-1]
    stands_apart = before.endswith("\n") and not words.endswith((":", ","))
    return "" if stands_apart and not re.match(r"(?i)\W*(for )?example", words) else words


def introduces_an_example(words: str) -> bool:
    """Whether a lead-in says that what follows is an example, or is another's."""
    return bool(_SHOWS_SOMETHING.search(words))


def supposes(words: str) -> bool:
    """Whether a lead-in makes what follows a condition, or denies it."""
    return bool(_SUPPOSES.search(words))


def hedges(rest_of_line: str) -> bool:
    """Whether the words after an answer take it back, as in "DONE, if the tests pass"."""
    return bool(_HEDGES.match(rest_of_line))


def retracts(after: str) -> bool:
    """Whether the words after an answer open a sentence by withdrawing it."""
    return bool(_RETRACTS.search(after))


def _fenced_blocks(lines: list[str]) -> list[tuple[int, int, str]]:
    """Of each block that is closed: its first line, the line of its closing fence, and its language."""
    blocks = []
    opening = None
    first = 0
    for number, line in enumerate(lines):
        fence = _FENCE.fullmatch(line.strip())
        if fence and not opening:
            opening = fence
            first = number + 1
        elif fence and opening and not fence[2] and fence[1].startswith(opening[1]):
            blocks.append((first, number, opening[2].lower()))
            opening = None
    return blocks


def _with_objects_whole(blanked: str, text: str) -> str:
    """Put back what was only a part of a string in an object, such as a diff in an auditor's feedback."""
    pieces = []
    position = 0
    for span in spans_in(text):
        if not span.problem and blanked[span.start] == text[span.start]:
            pieces += [blanked[position : span.start], text[span.start : span.end]]
            position = span.end
    return "".join([*pieces, blanked[position:]])


def straight_quotes(text: str) -> str:
    return text.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")


def _is_one_object(text: str) -> bool:
    span = next(spans_in(text), None)
    return span is not None and not span.problem and (span.start, span.end) == (0, len(text))
