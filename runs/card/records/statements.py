"""The places in a reply that look like an answer: an object, a line such as "Verdict: RETRY", or a bare word."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from runs.agents.loose_json import JsonSpan, spans_in
from runs.card.records.vocabulary import Vocabulary, plain

_LABEL = r"(?:(?:my|final|overall|audit|review|task|phase)[ _]){0,2}"
_MARKS = r"[^\w\n]{0,12}"
_FENCED_WORD = re.compile(r"(?m)^ {0,8}```(?:\w*\n| )? {0,8}([A-Za-z_ ]{2,30})\.?(?:\n|```)")
_BARE_WORD = re.compile(r"(?m)^[ #*`]{0,8}([A-Z_]{4,20})[*`]{0,3}(?=[.:]| [-\u2014\u2013] | {0,8}$)")
_OPENING_WORD = re.compile(r"\A[ #*`]{0,8}([A-Z][a-z]{3,20})[*`]{0,3}(?=[.:\n]|\Z)")
_TROUBLE = re.compile(
    r"(?i)(\w+ ){0,2}(\w+n't|not|cannot|unable|waiting|pending|needs?|partial\w*|partly|half\w*|failing|stuck)\b"
)
_WORD = re.compile(r"[^\W_]+")
_MOST_NESTING = 3
_FLAGS_OF_SUCCESS = ("success", "done", "ok", "complete", "completed", "finished")


@dataclass(frozen=True)
class Statement:
    """One thing that looks like an answer. It has a `meaning`, or else a `problem`."""

    start: int
    end: int
    meaning: str | None = None
    problem: str = ""
    fields: dict[str, Any] = field(default_factory=dict)
    is_an_object: bool = False
    is_firm: bool = False  # no program's output would look like it


def statements_in(text: str, vocabulary: Vocabulary) -> list[Statement]:
    """All of them, in order."""
    found: list[Statement] = []
    prose = []
    position = 0
    for span in spans_in(text):
        found += _of_span(span, text, vocabulary)
        prose += [text[position : span.start], "\0" * (span.end - span.start)]
        position = span.end
    rest = "".join([*prose, text[position:]])
    found += _labelled_lines(rest, vocabulary)
    found += _bare_words(rest, vocabulary)
    return sorted(found, key=lambda statement: statement.start)


def _of_span(span: JsonSpan, text: str, vocabulary: Vocabulary) -> Iterator[Statement]:
    blank = Statement(span.start, span.end, is_an_object=True)
    if span.problem:
        written = text[span.start : span.end] + text[span.end : span.end + 200].partition("\n")[0]
        keys = re.findall(rf"""(?i)\b({"|".join(vocabulary.meanings)})["'”]?\s*:""", written)
        if keys:
            problem = f"its JSON is malformed ({span.problem})"
            yield replace(blank, problem=problem, is_firm=vocabulary.key in map(plain, keys))
        return
    for data in span.value if isinstance(span.value, list) else [span.value]:
        if isinstance(data, dict) and (statement := _of_object(blank, data, vocabulary)):
            yield statement


def _of_object(blank: Statement, data: dict[str, Any], vocabulary: Vocabulary, depth: int = 0) -> Statement | None:
    """What the object says, unless it is some program's data."""
    fields = {plain(key): value for key, value in data.items()}
    given = {key: fields[key] for key in vocabulary.meanings if key in fields}
    known = {key: meaning for key, word in given.items() if (meaning := _meaning(vocabulary, key, word))}
    inner = [*given.values(), *(fields.values() if len(fields) == 1 else ())]
    wrapped = next((value for value in inner if isinstance(value, dict)), None)
    if wrapped and not known and "type" not in fields and depth < _MOST_NESTING:
        return _of_object(blank, wrapped, vocabulary, depth + 1)
    if vocabulary.key not in known and "type" in fields:  # an event of a log
        return None
    if not given and _looks_like_an_answer(fields, vocabulary):
        return replace(blank, problem=f"it has no `{vocabulary.key}`")
    is_firm = isinstance(given.get(vocabulary.key), str) or any(map(vocabulary.is_its_own, given.values()))
    explains = {*vocabulary.text_keys, *vocabulary.other_fields} & fields.keys()
    if not (known or is_firm or explains or fields.keys() <= {*given, *_FLAGS_OF_SUCCESS, "error"}):
        return None
    statement = replace(blank, fields=fields, is_firm=is_firm or vocabulary.text_keys[0] in fields)
    if problem := _contradiction(fields, known, vocabulary):
        return replace(statement, problem=problem)
    if known:
        return replace(statement, meaning=next(iter(known.values())))
    for key, word in given.items():
        if not _is_data(word):
            return replace(statement, problem=_unknown(key, word, vocabulary))
    return None


def _looks_like_an_answer(fields: dict[str, Any], vocabulary: Vocabulary) -> bool:
    """Such as {"summary": "..."}, {"reslt": "blocked"} or {"blocked": true}."""
    said = [key if value is True else value for key, value in fields.items() if isinstance(value, str | bool)]
    return isinstance(fields.get(vocabulary.text_keys[0]), str) or any(
        vocabulary.is_its_own(word) for word in said if len(str(word)) < 30
    )


def _meaning(vocabulary: Vocabulary, key: str, word: object) -> str | None:
    return vocabulary.meaning(key, word) if isinstance(word, str) else None


def _is_data(word: object) -> bool:
    """Whether it is a number, or the prompt's own list of choices."""
    return type(word) in (int, float) or str(word).count(" | ") > 1


def _contradiction(fields: dict[str, Any], known: dict[str, str], vocabulary: Vocabulary) -> str:
    """What else in an object denies its success. One object may answer for two roles, each under its own key."""
    meaning = next(iter(known.values()), None)
    if meaning not in (None, vocabulary.success):
        return ""
    for key in _FLAGS_OF_SUCCESS:
        if fields.get(key) is False:
            return f"it says that `{key}` is false"
    for key, other in known.items():
        is_another_roles = key in ("result", "verdict") and not vocabulary.is_its_own(fields[key])
        if other != meaning and not is_another_roles:
            return f"it says both {meaning} and {other}"
    return ""


def _unknown(key: str, word: object, vocabulary: Vocabulary) -> str:
    choices = ", ".join(vocabulary.words)
    if key != vocabulary.key and _meaning(vocabulary, vocabulary.key, word):
        return f"it has `{key}`, and no `{vocabulary.key}` that is one of {choices}"
    return f"its `{key}` is {str(word)[:80]!r}, which is none of {choices}"


def _labelled_lines(text: str, vocabulary: Vocabulary) -> Iterator[Statement]:
    """Such as "**Verdict:** RETRY", "My verdict is RETRY", or a heading with the word below it."""
    keys = "|".join(vocabulary.meanings)
    start = rf"(?:^{_MARKS}|(?<=[.!] )[*`]{{0,2}})"
    link = r"""[*_`"' ]{0,4}(?:[:=|>\u2014\u2013]|- |(?P<verb>(?<= )is\b)|(?=\n))[*: ]{0,4}\n{0,2}(?:```\w*\n)?"""
    pattern = rf"(?im){start}{_LABEL}(?:the )?(?P<key>{keys}){link}{_MARKS}(?=(?P<value>[^\n]{{1,200}}))"
    for line in re.finditer(pattern, text):
        if statement := _of_line(line, vocabulary):
            yield statement


def _of_line(line: re.Match[str], vocabulary: Vocabulary) -> Statement | None:
    """What a labelled line says, unless it is prose such as "Result: error messages are clearer"."""
    key = line["key"].lower()
    value = line["value"]
    words = list(_WORD.finditer(value))
    for word in reversed([value[: each.end()] for each in words[:3]]):
        if not (meaning := vocabulary.meaning(key, word)):
            continue
        is_firm = key == "verdict" or vocabulary.is_its_own(word)
        is_exact = plain(word) == plain(meaning)
        runs_on = re.match(r" (?!because|due|since)\w", value[len(word) :])
        if meaning == vocabulary.success:
            is_the_agents = not line["verb"] or "my" in line[0].lower().split()
            is_an_answer = is_the_agents and (not runs_on or word == meaning)
        else:
            is_an_answer = is_firm or is_exact or not runs_on
        if is_an_answer:
            return Statement(line.start(), line.end() + len(word), meaning, is_firm=is_firm)
    is_one_phrase = len(words) <= 2 and not re.search(r"\d", value)
    tries_to_answer = is_one_phrase or key == "verdict" or _TROUBLE.match(value)
    if words and re.search("[:=]", line[0]) and tries_to_answer and not _is_data(value):
        problem = _unknown(key, value.strip(" *`"), vocabulary)
        return Statement(line.start(), line.end() + len(value), problem=problem, is_firm=key == "verdict")
    return None


def _bare_words(text: str, vocabulary: Vocabulary) -> Iterator[Statement]:
    """One of the prompt's words alone in a fence or, unless it claims success, at the start of a line."""
    for found in (*_FENCED_WORD.finditer(text), *_BARE_WORD.finditer(text), *_OPENING_WORD.finditer(text)):
        word = found[1]
        meaning = vocabulary.meaning(vocabulary.key, word)
        if not meaning or plain(word) != plain(meaning):
            continue
        is_alone_in_a_fence = found.re is _FENCED_WORD and "```" in text[found.end(1) : found.end() + 3]
        if is_alone_in_a_fence or meaning != vocabulary.success:
            yield Statement(found.start(1), found.end(1), meaning, is_firm=vocabulary.is_its_own(word))
