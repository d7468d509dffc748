"""The chance of a defect that a screener's reply gives. Any doubt means no figure, which only costs an audit."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from runs.agents import own_words
from runs.agents.loose_json import spans_in
from runs.card.records.replies import StatedAnswer, UnclearReplyError, lines_of, text_before
from runs.card.records.vocabulary import AUDITOR, plain

KEY = "p_defect"
_NAME = r"\bp[_ -]defect"
_NUMBER = r"(?:[0-9]{1,9}(?:\.[0-9]{1,20})?|\.[0-9]{1,20})(?:e-?[0-9]{1,3})?(?: ?%)?"
_LABELLED_LINE = re.compile(
    rf"""(?im)^[^\w\n]{{0,12}}{_NAME}[*`"' ]{{0,4}}[:=][*`"' ]{{0,4}}(?P<value>[^\n]{{1,200}})"""
)
_IN_A_SENTENCE = re.compile(rf"(?i){_NAME}[^\w\n]{{1,6}}(?:(?:is|of|to|at|be|should|about|now) ){{0,3}}({_NUMBER})")
_NUMBER_AND_A_REMARK = re.compile(rf"""(?i)({_NUMBER})[*`"']{{0,3}}(?:[.,;]?\s*|(?P<remark>[.,;]? [^0-9]+))""")


@dataclass(frozen=True)
class _Mention:
    """A place in a reply that gives the figure."""

    start: int
    end: int
    fields: dict[str, Any]
    problem: str = ""


def read_screening(reply: str, *, prompt: str = "") -> StatedAnswer | None:
    """The figure and the feedback in a reply, or None if it gives no figure. Raises UnclearReplyError.

    A figure within a sentence is no answer, but it can contradict one.
    """
    text = own_words.without_quotations(reply)
    prose = _without_objects(text)
    echoes = lines_of(prompt)
    mentions = sorted((*_objects(text), *_labelled_lines(prose)), key=lambda mention: mention.start)
    answers = [mention for mention in mentions if _is_its_own(mention, text, echoes)]
    if problem := next((answer.problem for answer in answers if answer.problem), None):
        raise UnclearReplyError(problem)
    if not answers:
        return None
    figures = [_chance(answer.fields[KEY]) for answer in answers]
    _require_agreement([*figures, *figures_in_sentences(prose, prompt=prompt)])
    last = answers[-1]
    after = text[last.end :]
    if own_words.retracts(after) or own_words.hedges(after.partition("\n")[0]):
        raise UnclearReplyError(f"it gives a {KEY}, and then casts doubt on that")
    around = f"{reply[: last.start]}{reply[last.end :]}"
    said = (answer.fields.get(key) for answer in reversed(answers) for key in AUDITOR.text_keys)
    feedback = next(filter(None, said), re.sub(r"```\w*\s*```", "", around))
    if isinstance(feedback, list):
        feedback = "\n".join(map(str, feedback))
    return StatedAnswer(last.fields | {KEY: figures[-1], "feedback": feedback})


def figures_in_sentences(prose: str, *, prompt: str = "") -> list[float]:
    """Such as "I put p_defect at 0.8", apart from lines that the prompt holds. Raises UnclearReplyError."""
    lines = lines_of(own_words.without_quotations(prose)) - lines_of(prompt)
    return sorted(_chance(found[1]) for line in lines for found in _IN_A_SENTENCE.finditer(line))


def _require_agreement(figures: list[float]) -> None:
    if others := [figure for figure in figures if figure != figures[0]]:
        raise UnclearReplyError(f"it gives a {KEY} of both {figures[0]:g} and {others[0]:g}")


def _objects(text: str) -> Iterator[_Mention]:
    for span in spans_in(text):
        if span.problem and re.search(_NAME, text[span.start : span.end], re.IGNORECASE):
            yield _Mention(span.start, span.end, {}, f"its JSON is malformed ({span.problem})")
        for value in span.value if isinstance(span.value, list) else [span.value]:
            fields = {plain(key): inner for key, inner in value.items()} if isinstance(value, dict) else {}
            if KEY in fields:
                yield _Mention(span.start, span.end, fields)


def _labelled_lines(prose: str) -> Iterator[_Mention]:
    """Such as "**p_defect:** 0.1 (a small change)"."""
    for line in _LABELLED_LINE.finditer(prose):
        if number := _NUMBER_AND_A_REMARK.fullmatch(line["value"]):
            yield _Mention(line.start(), line.start("value") + number.end(1), {KEY: number[1]})
        else:
            yield _Mention(line.start(), line.end(), {KEY: line["value"]})


def _without_objects(text: str) -> str:
    """The text with its JSON blanked, so that positions stay the same."""
    pieces = []
    position = 0
    for span in spans_in(text):
        pieces += [text[position : span.start], " " * (span.end - span.start)]
        position = span.end
    return "".join([*pieces, text[position:]])


def _is_its_own(mention: _Mention, text: str, echoes: set[str]) -> bool:
    """Whether the agent means it, and doesn't give an example or repeat the prompt, which holds the change."""
    before = text_before(mention.start, text)
    lead_in = own_words.lead_in(before)
    if own_words.introduces_an_example(lead_in) or own_words.supposes(lead_in):
        return False
    written = text[mention.start : mention.end]
    whole_lines = before.rpartition("\n")[2] + written + text[mention.end : mention.end + 200].partition("\n")[0]
    return not (lines_of(written) <= echoes or lines_of(whole_lines) <= echoes)


def _chance(given: object) -> float:
    """A number from 0 to 1, also in quotes or as a percentage. Raises UnclearReplyError for anything else."""
    written = str(given).strip().lower()
    if re.fullmatch(_NUMBER, written):
        value = Decimal(written.rstrip(" %")) / (100 if written.endswith("%") else 1)  # so that 0.7% is 0.007
        if value <= 1:
            return float(value)
    raise UnclearReplyError(f"its `{KEY}` is {str(given)[:80]!r}, which is no number from 0 to 1")
