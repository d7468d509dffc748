"""Telling whether two failures are alike. Decisions only: no clock, database or process."""

import hashlib
import re

_MOST_CHARS = 10_000  # of a finding, since the mission is locked while it is read
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_CUT_LINE = re.compile(r"^….*\n", re.MULTILINE)  # where a log's tail begins, which depends on all that follows
_FAILING_TESTS = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        r"^(?:FAILED|ERROR) (\S+::.+?)(?: - .*)?$",  # pytest
        r"^(?:FAIL|ERROR): (\w+ \(\w+\.[\w.]+\))",  # unittest
        r"^[ \t]*--- FAIL: (\S+)",  # go
        r"^test (\S+) \.\.\. FAILED",  # cargo
        r"^[ \t]*not ok \d+ (?:- )?([^#\n]+)",  # TAP
        r"^[ \t]*(?:✕|✖|FAIL +(?=\S+ > ))(.+)",  # jest, node and vitest
    )
]
_TEMPORARY = r"(?<![\w./])(?:/private)?(?:/tmp|/var/tmp|/var/folders|/dev/shm)/"
_FILE_NAME = r"(?!tmp)[\w-]+\.[a-z]{1,4}\b"
_SEGMENT = r"[^\s/'\":,()]+"

# What differs between two runs of the same failure, and what is put in its place. The order matters.
_ACCIDENTS = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in (
        (rf"(?<![\w./])/(?:{_SEGMENT}/){{2,}}({_FILE_NAME})", r"\1"),  # each checkout has its own folder
        (rf"{_TEMPORARY}[^\s'\":,()]*", "<temporary>"),
        (r"\btmp[\w.]{6,}", "<temporary>"),
        (r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b", "<hash>"),
        (r"\b0x[0-9a-f]{5,}\b", "<address>"),
        (r"\b(?:\d{1,3}(?:\.\d{1,3}){3}|localhost)(?::\d+|', \d+)?|\[::1?\]:\d+", "<address>"),
        (r"\b(?:(?=\d*[a-f])[0-9a-f]{7,}|\d{32,})\b|(?<=commit )\d{7,}\b", "<hash>"),
        (r"\b\d{4}[-/]\d\d[-/]\d\d[T ](?=\d\d:)", ""),
        (r"(?<![\w:])\d{1,2}:\d\d(?::\d\d)?(?:[.,]\d+)?Z?\b", "<time>"),
        (r"\b(?:\d+(?:[.,]\d+)? ?(?:[nuµm]?s|(?:milli)?sec(?:ond)?s?|min(?:ute)?s?|[mh])(?![a-z]) ?)+", "<time>"),
        (r"\b(pid|port|seed|duration_ms)\b[ :=]+[\d.]+", r"\1"),
        (r"(\.[a-z]{1,4})(?::\d+){1,2}\b|(\"), line \d+", r"\1\2"),  # lines move as the file is edited
        (r"([=_-])\1{2,}", r"\1"),  # rulers, which are padded to the terminal's width
    )
]


def fingerprint(kind: str, finding: str) -> str:
    """A short text that like failures share: those of one kind, with the same failing tests or else the same words."""
    finding = _CUT_LINE.sub("", _COLOUR.sub("", finding[:_MOST_CHARS]).replace("\r\n", "\n"))
    tests = {_without_accidents(name) for pattern in _FAILING_TESTS for name in pattern.findall(finding)}
    essence = sorted(tests) or [_without_accidents(finding)]
    return hashlib.sha256(repr([kind, *essence]).encode()).hexdigest()[:16]


def _without_accidents(text: str) -> str:
    for pattern, replacement in _ACCIDENTS:
        text = pattern.sub(replacement, text)
    return " ".join(text.casefold().split())
