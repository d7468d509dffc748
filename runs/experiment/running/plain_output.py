"""Finding what a plain command says of its change, among all that it prints. Decisions only."""

import re
from collections.abc import Sequence
from itertools import groupby

from runs.git.messages import SIGN_OFF, split_summary

_LOG_LINE = re.compile(
    r"""
      [\[$>{…] | [=+]{2,}\ ?\w | ---\ \S | @@ | diff\ --git | \S+\ [.sFEx]+(?:\s+\[\ *\d+%\])?$  # a tool's
    | \d+[-:]\d\d | \d+\ (?:passed|failed|files?\ changed) | [\d\s.]+$                         # times and figures
    | (?:DEBUG|INFO|WARN|WARNING|ERROR|TRACE|PASSED|FAILED)\b | (?:debug|info|warning|error|log):
    | (?i:think|read|look|work|runn|check|search|start|load|analy[sz]|inspect|explor|edit|test)ing(?:\ \S+){0,3}\.?$
    | .*(?:\.\.\.|…)$
    """,
    re.VERBOSE,
)
_ITEM_OR_CODE = re.compile(r"\s|[-*+•#|`]|\d+[.)] ")
_NO_WORDS = re.compile(r"[-=*_─━\s]*")
_LOG_RUN = 3  # so many lines in a row that begin alike, or that end no sentence
_WRAPPED = 60  # a line as long as this may be prose that goes on below


def account_in(output: str) -> str:
    """The last stretch of prose that says something, without its sign-off. Empty if there is none."""
    lines = [line.rstrip() for line in output.splitlines()]
    logged = _logged(lines)
    account = ""
    for is_log, group in groupby(range(len(lines)), key=logged.__contains__):
        numbers = list(group)
        stretch = [lines[number] for number in numbers]
        runs_into_a_log = numbers[-1] + 1 in logged and all(line and not line.endswith(".") for line in stretch)
        if not (is_log or runs_into_a_log) and split_summary(text := _unsigned(stretch))[0]:
            account = text
    return account


def summary_of(output: str, last_paragraph: str) -> str:
    """The account, or else the last paragraph, unless that is a sign-off or a log that would pass for an account."""
    misleads = split_summary(last_paragraph)[0] or any(map(SIGN_OFF.match, last_paragraph.splitlines()))
    return account_in(output) or ("" if misleads else last_paragraph)


def _logged(lines: list[str]) -> set[int]:
    """The numbers of the lines that are a log's. A list, or a block of code, is a part of the prose around it."""
    plain = []
    is_code = False
    for line in lines:
        is_code ^= line.startswith("```")
        plain.append("" if is_code or _ITEM_OR_CODE.match(line) else line)
    logged = {number for number, line in enumerate(plain) if _LOG_LINE.match(line)}
    logged |= _in_runs(["" if SIGN_OFF.match(line) else _first_word(line) for line in plain])
    return logged | _in_runs([number not in logged and _is_fragment(line) for number, line in enumerate(plain)])


def _in_runs(marks: Sequence[object]) -> set[int]:
    """The numbers of the marks that are true, and one of several equal ones in a row."""
    runs = (list(numbers) for mark, numbers in groupby(range(len(marks)), key=marks.__getitem__) if mark)
    return {number for run in runs if len(run) >= _LOG_RUN for number in run}


def _first_word(line: str) -> str:
    return re.sub(r"\d+", "0", line.partition(" ")[0])


def _is_fragment(line: str) -> bool:
    return 0 < len(line) < _WRAPPED and not line.endswith((".", "!", "?", ":")) and not SIGN_OFF.match(line)


def _unsigned(lines: list[str]) -> str:
    while lines and (_NO_WORDS.fullmatch(lines[-1]) or SIGN_OFF.match(lines[-1])):
        lines = lines[:-1]
    return "\n".join(lines).strip()
