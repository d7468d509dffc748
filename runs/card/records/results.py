"""What an agent reports, and the places that it is looked for."""

import json
import re
import stat
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import BeforeValidator, Field, ValidationError, model_validator

from runs.agents.extraction import Weights, best_text, closing_object, logged_texts, unwrapped, without_echo
from runs.attempt.agent import AgentNote
from runs.card.records.replies import StatedAnswer, UnclearReplyError, read_plan, read_reply
from runs.card.records.screener_replies import figures_in_sentences, read_screening
from runs.card.records.vocabulary import AUDITOR, RECOVERY_READER, WORKER, Vocabulary, plain
from runs.card.settings.assessments import Assessment, Assessments
from runs.files.documents import Document, first_problem
from runs.files.text import printable
from runs.toml_schema import AnyCase

MAX_BYTES = 1_000_000


def _words(value: object) -> str:
    return printable(value if isinstance(value, str) else json.dumps(value)).strip()[:20_000]


Words = Annotated[str, BeforeValidator(_words)]
Lines = Annotated[list[Words], BeforeValidator(lambda value: value[:100] if isinstance(value, list) else [value])]


class Answer(Document):
    model_config = {"extra": "ignore"}

    @model_validator(mode="before")
    @classmethod
    def _without_nulls_or_control_characters(cls, data: Any) -> Any:
        return _storable(data)


def _storable(data: Any, depth: int = 0) -> Any:
    if depth > 20:
        raise ValueError("it nests too deeply")
    if isinstance(data, dict):
        return {printable(key): _storable(value, depth + 1) for key, value in data.items() if value is not None}
    if isinstance(data, list):
        return [_storable(value, depth + 1) for value in data]
    return printable(data) if isinstance(data, str) else data


class FollowUp(Answer):
    title: Words
    context: Words = ""
    suggested_size: Assessment = None
    suggested_complexity: Assessment = None
    suggested_risk: Assessment = None

    @property
    def assessed(self) -> dict[str, str]:
        return Assessments(
            size=self.suggested_size, complexity=self.suggested_complexity, risk=self.suggested_risk
        ).given


def _follow_ups(given: object) -> list[object]:
    """As agents write them: one or a list, a bare title or an object, or a word for none."""
    listed = given if isinstance(given, list) else [given]
    return [_with_a_title(each) for each in listed if plain(each) not in ("", "none", "n_a", "no")]


def _with_a_title(follow_up: object) -> object:
    if not isinstance(follow_up, dict):
        return {"title": follow_up} if isinstance(follow_up, str) else follow_up
    titles = (follow_up[key] for key in ("title", "name", "summary", "description", "context") if follow_up.get(key))
    title = next(titles, None)
    return follow_up if title is None else follow_up | {"title": title}


class WorkerResult(Answer):
    result: Annotated[Literal["phase_complete", "subphase_complete", "failed", "blocked", "nothing_to_do"], AnyCase]
    summary: Words = ""
    context: Words = ""
    follow_ups: Annotated[list[FollowUp], BeforeValidator(_follow_ups)] = []
    updated_assessments: Annotated[Assessments, BeforeValidator(lambda given: given or {})] = Assessments()
    evidence_paths: Lines = []
    open_questions: Lines = []
    confidence: Words = ""
    checks: Lines = []
    title: Words = ""
    body: Words = ""


class PlannerResult(Answer):
    cards: Annotated[list[dict[str, Any]], Field(min_length=1)]
    summary: Words = ""


class AuditorResult(Answer):
    verdict: Annotated[Literal["DONE", "RETRY", "IMPOSSIBLE"], BeforeValidator(lambda word: str(word).strip().upper())]
    feedback: Words = ""
    reason: Words = ""
    winner: Words = ""


class ScreenerResult(Answer):
    p_defect: float
    feedback: Words = ""


class RecoveryResult(Answer):
    result: Annotated[Literal["success", "partial", "failed"], AnyCase]
    summary: Words = ""


A = TypeVar("A", bound=Answer)


class RefusedError(Exception):
    """There is a result file, and it can't be believed."""


_VOCABULARIES: dict[type[Answer], Vocabulary] = {
    WorkerResult: WORKER,
    AuditorResult: AUDITOR,
    RecoveryResult: RECOVERY_READER,
}


class Finder(Generic[A]):
    """Looks for one kind of answer in what an attempt's agent left."""

    def __init__(self, kind: type[A], logs: Path, key: str, phase: str, redact: Callable[[str], str]) -> None:
        self.doubt = ""  # why a message that tries to answer can't be read
        self.is_as_asked = False  # the answer is in the result file, or is the object that a message ends with
        self._kind = kind
        self._vocabulary = _VOCABULARIES.get(kind)
        self._address = {"item_id": key, "phase": phase}
        self._redact = redact
        self._prompt_file = logs / "prompt.md"
        prompt = self._prompt_file.read_text(encoding="utf-8") if self._prompt_file.exists() else ""
        path = logs / "agent.stdout"
        note = AgentNote.beside(logs)
        log = path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""
        reader = note.reader() if note and note.format else None
        log = log if reader else without_echo(log, prompt)
        self._prompt = prompt
        self._texts = logged_texts(log, prompt, reader)
        self.final_message = redact(without_echo(reader.last_message, prompt) if reader else log[-MAX_BYTES:]).strip()

    @property
    def last_words(self) -> str:
        """The final message or, of a log of events, the text of the last."""
        ends_in_an_event = self.final_message.rpartition("\n")[2].startswith("{")
        said = self._redact(self._texts[-1]) if self._texts and ends_in_an_event else self.final_message
        return printable(unwrapped(said))

    def stated(self, file: Path) -> A | None:
        """From the result file, or else from the final message. Raises RefusedError for a file that can't be used."""
        if (text := _read(file, newer_than=self._prompt_file)) is None:
            return self._in_message(self.final_message)
        try:
            answer = self._in_file(self._redact(text))
        except UnclearReplyError as error:
            raise RefusedError(f"the result file can't be used: {error}") from None
        self._refuse_if_contradicted(answer)
        self.is_as_asked = True
        return answer

    def logged(self) -> A | None:
        """The last one, not the best-scoring: an early DONE must not outweigh a later RETRY."""
        for age, text in enumerate(reversed(self._texts)):
            if self.doubt:
                break
            if answer := self._in_message(self._redact(text), firm_only=age > 0):
                return answer
        return None

    def best_words(self, weights: Weights) -> str:
        best = best_text(self._texts, weights)
        found = closing_object(best)
        return _words(self._redact(_words(found.get("summary") or found.get("result") or best or self._last_paragraph)))

    @property
    def _last_paragraph(self) -> str:
        return self.final_message[-1000:].rpartition("\n\n")[2]

    def _in_file(self, text: str) -> A:
        text = text.strip()
        if self._vocabulary and re.fullmatch(r"""["']?[\w -]{1,40}["'.]?""", text):  # nothing but the word
            text = f"{self._vocabulary.key}: {text}"
        if reading := self._reading(text, is_a_file=True):
            return self._validated(reading)
        key = next(iter(self._kind.model_fields))
        raise UnclearReplyError(f"it is malformed, or has no `{key}`")

    def _in_message(self, text: str, *, firm_only: bool = False) -> A | None:
        try:
            reading = self._reading(unwrapped(text), firm_only=firm_only)
            answer = self._validated(reading) if reading else None
        except UnclearReplyError as error:
            self.doubt = f"the reply can't be used: {error}"
            return None
        self.is_as_asked = bool(reading and reading.closes_the_reply)
        return answer

    def _refuse_if_contradicted(self, written: A) -> None:
        """A success in the result file doesn't stand if the final message gives another answer."""
        if isinstance(written, ScreenerResult):
            self._refuse_another_figure(written.p_defect)
        vocabulary = self._vocabulary
        if vocabulary is None or getattr(written, vocabulary.key) != vocabulary.success:
            return
        said = self._in_message(self.last_words, firm_only=True)
        if said and (word := getattr(said, vocabulary.key)) != vocabulary.success:
            raise RefusedError(f"the result file says {vocabulary.success}, and the last message says {word}")

    def _refuse_another_figure(self, written: float) -> None:
        try:
            reading = read_screening(self.last_words, prompt=self._prompt)
            said = (
                [reading.fields["p_defect"]] if reading else figures_in_sentences(self.last_words, prompt=self._prompt)
            )
        except UnclearReplyError as error:
            raise RefusedError(f"the result file says {written:g}, and in the last message {error}") from None
        if others := [figure for figure in said if figure != written]:
            raise RefusedError(f"the result file says {written:g}, and the last message says {others[0]:g}")

    def _reading(self, text: str, *, firm_only: bool = False, is_a_file: bool = False) -> StatedAnswer | None:
        prompt = "" if is_a_file else self._prompt
        if self._kind is ScreenerResult:
            return read_screening(printable(text), prompt=prompt)
        if self._vocabulary is None:
            return read_plan(printable(text), prompt=prompt)
        return read_reply(printable(text), self._vocabulary, prompt=prompt, firm_only=firm_only)

    def _validated(self, reading: StatedAnswer) -> A:
        fields = reading.fields
        for key, ours in self._address.items():
            if fields.get(key) is not None and str(fields[key]).strip().lower() != ours.lower():
                raise UnclearReplyError(f"it is for another {key} ({str(fields[key])[:80]!r}, not {ours!r})")
        try:
            return self._kind.model_validate(fields)
        except ValidationError as error:
            raise UnclearReplyError(f"it is malformed ({first_problem(error)})") from None


def take_result_md(path: Path, redact: Callable[[str], str]) -> WorkerResult | None:
    """Reads and removes a RESULT.md of `key: value` lines. None if it gives no result that can be used."""
    with suppress(RefusedError):
        return take_result_md_or_refuse(path, redact)
    return None


def take_result_md_or_refuse(path: Path, redact: Callable[[str], str]) -> WorkerResult | None:
    """The same, but it raises RefusedError for one that tries to give a result and can't be used."""
    try:
        try:
            text = redact(printable(_read(path) or ""))
        finally:
            path.unlink(missing_ok=True)
        reading = read_reply(text, WORKER)
        if reading is None:
            return None
        report = re.search(r"(?im)^\W{0,8}report\**:\**(.*)$", text)
        return WorkerResult.model_validate(reading.fields | ({"summary": report[1]} if report else {}))
    except OSError:
        return None
    except (UnclearReplyError, ValidationError) as error:
        cause = first_problem(error) if isinstance(error, ValidationError) else error
        raise RefusedError(f"RESULT.md can't be used: {cause}") from None


def _read(path: Path, newer_than: Path | None = None) -> str | None:
    """Never through a link, which could lead out of a sandbox."""
    try:
        about = path.lstat()
    except OSError:
        return None
    if newer_than and newer_than.exists() and about.st_ctime_ns < newer_than.stat().st_mtime_ns:
        return None
    if not stat.S_ISREG(about.st_mode) or about.st_size > MAX_BYTES:
        raise RefusedError(f"the result file must be a plain file of at most {MAX_BYTES:,} bytes")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise RefusedError("the result file is not UTF-8 text") from None
