"""What a reply says, as a person would read it. A claim of success is held to more than any other answer."""

import json
import re
from dataclasses import dataclass
from typing import Any

from runs.agents import last_words, own_words
from runs.agents.loose_json import spans_in
from runs.card.records.statements import Statement, statements_in
from runs.card.records.vocabulary import Vocabulary, plain

_CLOSING_CHARACTERS = 1500
_MOST_STATEMENTS = 200
_MOST_WORDS = 20_000


class UnclearReplyError(Exception):
    """The reply tries to answer, and what it means can't be told."""


@dataclass(frozen=True)
class StatedAnswer:
    """An answer, under the keys and with the word that the prompt asks for."""

    fields: dict[str, Any]
    closes_the_reply: bool = True  # it is an object, and nothing follows it


def read_reply(reply: str, vocabulary: Vocabulary, *, prompt: str = "", firm_only: bool = False) -> StatedAnswer | None:
    """The answer in a reply, or None if it gives none. Raises UnclearReplyError.

    `firm_only` leaves out what might be a program's output, such as "Status: failed".
    """
    text = own_words.without_quotations(reply)
    echoes = lines_of(prompt)
    found = [
        statement
        for statement in statements_in(text, vocabulary)[-_MOST_STATEMENTS:]
        if (statement.is_firm or (not firm_only and _stands_out(statement, text)))
        and _is_meant(statement, text, vocabulary)
        and not _is_an_echo(statement, text, vocabulary, echoes)
    ]
    if any(statement.is_firm for statement in found):  # "Result: PASS" is then of the tests
        found = [each for each in found if each.is_firm or each.meaning not in (None, vocabulary.success)]
    if not found:
        return None
    if _is_as_asked(found[-1], vocabulary) and _closes(found[-1], text):
        found = [*filter(_can_contradict, found[:-1]), found[-1]]
    if problem := next((statement.problem for statement in found if statement.problem), None):
        raise UnclearReplyError(problem)
    meanings = list(dict.fromkeys(statement.meaning for statement in found))
    if len(meanings) > 1:
        raise UnclearReplyError(f"it says both {meanings[0]} and {meanings[1]}")
    last = found[-1]
    if last.meaning == vocabulary.success and _is_taken_back(last, text, vocabulary):
        raise UnclearReplyError(f"it says {last.meaning}, and then casts doubt on that")
    fullest = max(reversed(found), key=lambda statement: bool(statement.fields))
    return StatedAnswer(_fields(fullest, reply, vocabulary), last.is_an_object and _closes(last, text))


def read_plan(reply: str, *, prompt: str = "") -> StatedAnswer | None:
    """The plan in a reply: an object with `cards` or `tasks`, or a bare list of cards. Raises UnclearReplyError."""
    text = own_words.without_quotations(reply)
    echoes = lines_of(prompt)
    plans = []
    for span in spans_in(text):
        written = text[span.start : span.end]
        is_an_echo = written.partition("\n")[0].strip() in echoes - {"{"}
        closes = not text[span.end : span.end + 200].strip("` \t\n")
        if not closes and own_words.introduces_an_example(own_words.lead_in(text_before(span.start, text))):
            continue
        if plan := _plan_in(span.value):
            plans.append(plan)
        elif span.problem and re.search(r"(?i)\b(cards|tasks)\W?\s*:", written) and not is_an_echo:
            raise UnclearReplyError(f"its JSON is malformed ({span.problem})")
    if any(plan["cards"] != plans[-1]["cards"] for plan in plans):
        raise UnclearReplyError("it gives two different plans")
    return StatedAnswer(plans[-1]) if plans else None


def _plan_in(value: Any) -> dict[str, Any] | None:
    if isinstance(value, list):
        return {"cards": value} if all(isinstance(card, dict) and "title" in card for card in value) else None
    fields = {plain(key): inner for key, inner in value.items()} if isinstance(value, dict) else {}
    if isinstance(fields.get("plan"), dict):
        fields |= fields["plan"]
    cards = next((fields[key] for key in ("cards", "tasks", "plan") if isinstance(fields.get(key), list)), None)
    return None if cards is None else fields | {"cards": cards}


def lines_of(prompt: str) -> set[str]:
    """The prompt's lines, without the marks of a diff or a list."""
    return {line.lstrip("+- \t").strip() for line in prompt.split("\n")}


def text_before(position: int, text: str) -> str:
    return text[max(position - 400, 0) : position]


def _rest_of_line(statement: Statement, text: str) -> str:
    return text[statement.end : statement.end + 200].partition("\n")[0]


def _closes(statement: Statement, text: str) -> bool:
    return statement.end >= len(text.rstrip("`*. \t\n"))


def _is_as_asked(statement: Statement, vocabulary: Vocabulary) -> bool:
    return statement.is_an_object and vocabulary.key in statement.fields and statement.meaning is not None


def _can_contradict(statement: Statement) -> bool:
    """Whether it still counts in a reply that ends as the prompt asks. The rest is the agent's account of its work."""
    is_broken = statement.is_an_object and not statement.fields
    return statement.is_firm and (statement.meaning is not None or is_broken)


def _stands_out(statement: Statement, text: str) -> bool:
    """Whether it opens the reply or a JSON fence, or is among the last words. Amid a long log, it is a program's."""
    return (
        len(text) - statement.end < _CLOSING_CHARACTERS
        or text_before(statement.start, text).rstrip().endswith("```json")
        or not text[: statement.start].strip("`json \n")
    )


def _is_meant(statement: Statement, text: str, vocabulary: Vocabulary) -> bool:
    """Whether the agent gives it as its answer, and not as an example or in passing."""
    before = text_before(statement.start, text)
    lead_in = own_words.lead_in(before)
    is_success = statement.meaning == vocabulary.success
    closes = _closes(statement, text)
    if own_words.introduces_an_example(lead_in):
        return closes and _is_as_asked(statement, vocabulary) and not is_success
    if is_success and own_words.supposes(lead_in):
        return False
    is_within_a_sentence = bool(lead_in) and bool(re.sub(r"```\w*|\W", "", before.rpartition("\n")[2]))
    if not is_within_a_sentence or re.search(r"(?i)\b(result|verdict|answer|status|outcome)( is)?\W*$", lead_in):
        return True
    if is_success:
        return statement.is_firm and (closes or lead_in.endswith(":"))
    return statement.is_firm and (closes or lead_in.endswith(":") or statement.meaning is not None)


def _is_an_echo(statement: Statement, text: str, vocabulary: Vocabulary, echoes: set[str]) -> bool:
    """Whether it claims success in lines that the prompt holds, as from a file of the change."""
    if statement.meaning != vocabulary.success or (statement.is_an_object and _closes(statement, text)):
        return False
    written = text[statement.start : statement.end]
    whole_lines = text_before(statement.start, text).rpartition("\n")[2] + written + _rest_of_line(statement, text)
    return lines_of(written) <= echoes or lines_of(whole_lines) <= echoes


def _is_taken_back(success: Statement, text: str, vocabulary: Vocabulary) -> bool:
    after = text[success.end :]
    rivals = "|".join(word.upper() for word in vocabulary.words if word != success.meaning and word != "failed")
    after = "\n".join(line for line in after.split("\n") if not line.startswith("{"))  # the events of a log
    account = after if success.is_firm else text  # "Result: PASS" may be of the tests of half the work
    return (
        own_words.hedges(_rest_of_line(success, text))
        or own_words.retracts(after)
        or bool(re.search(rf"(?<!earlier )(?<!previous )\b({rivals})\b", after))
        or bool(re.search(r"\b(must|should|[Dd]o) not (land|merge|be merged)\b", after))
        or last_words.says_it_is_blocked(account)
        or last_words.says_it_is_unfinished(account)
        or (not success.is_firm and last_words.ends_by_asking(after))
    )


def _fields(statement: Statement, reply: str, vocabulary: Vocabulary) -> dict[str, Any]:
    """The answer's fields. If none of them explains it, the words around it do."""
    fields = dict(statement.fields)
    said = [fields.get(key) for key in vocabulary.text_keys]
    if statement.is_an_object and not vocabulary.meaning(vocabulary.key, fields.get(vocabulary.key)):
        said.append(fields.get(vocabulary.key))  # as in {"status": "done", "result": "It is renamed."}
    around = _words_around(statement, reply)
    explanation = next(filter(None, said), "")
    if isinstance(explanation, list):
        explanation = "\n".join(each if isinstance(each, str) else json.dumps(each) for each in explanation)
    if statement.meaning != vocabulary.success or not statement.is_an_object:
        explanation = explanation or around
    if winner := re.search(r"(?im)^\W{0,6}winner\W{1,6}(?:try |lane )?([\w-]+)", around):
        fields.setdefault("winner", winner[1])
    return fields | {vocabulary.key: statement.meaning, vocabulary.text_keys[0]: explanation}


def _words_around(statement: Statement, reply: str) -> str:
    before = reply[: statement.start][-_MOST_WORDS // 2 :].rstrip()
    before = re.sub(r"""(?m)^[ #*"'<|-]*`?\Z""", "", before)  # the marks that open the statement's line
    after = re.sub(r"""^(`(?!`)|["'])""", "", reply[statement.end :][: _MOST_WORDS // 2])
    after = after.lstrip("*.,:;\u2014\u2013- \n")
    if after.startswith("```") and (fence := re.search(r"```\w*$", before)):
        before = before[: fence.start()]
        after = after.removeprefix("```")
    return f"{before.strip()}\n\n{after.strip()}".strip()
