"""What an agent reports, and the places that it is looked for."""

import json
import re
import stat
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import BeforeValidator, Field, ValidationError, model_validator

from runs.agents.extraction import Weights, best_text, closing_object, logged_texts, without_echo
from runs.attempt.agent import AgentNote
from runs.card.settings.assessments import Assessment, Assessments
from runs.files.documents import Document, first_problem
from runs.files.text import printable
from runs.toml_schema import AnyCase

MAX_BYTES = 1_000_000
_RESULT_MD = {"ok": "phase_complete", "not-done": "failed", "nothing": "nothing_to_do"}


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


class WorkerResult(Answer):
    result: Annotated[Literal["phase_complete", "subphase_complete", "failed", "blocked", "nothing_to_do"], AnyCase]
    summary: Words = ""
    context: Words = ""
    follow_ups: list[
        Annotated[FollowUp, BeforeValidator(lambda one: {"title": one} if isinstance(one, str) else one)]
    ] = []
    updated_assessments: Assessments = Assessments()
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


class RecoveryResult(Answer):
    result: Annotated[Literal["success", "partial", "failed"], AnyCase]
    summary: Words = ""


A = TypeVar("A", bound=Answer)


class RefusedError(Exception):
    """There is a result file, and it can't be believed."""


class Finder(Generic[A]):
    """Looks for one kind of answer in what an attempt's agent left."""

    def __init__(self, kind: type[A], logs: Path, key: str, phase: str, redact: Callable[[str], str]) -> None:
        self._kind = kind
        self._address = {"item_id": key, "phase": phase}
        self._redact = redact
        self._prompt_file = logs / "prompt.md"
        prompt = self._prompt_file.read_text(encoding="utf-8") if self._prompt_file.exists() else ""
        path = logs / "agent.stdout"
        note = AgentNote.beside(logs)
        log = path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""
        reader = note.reader() if note and note.format else None
        log = log if reader else without_echo(log, prompt)
        self._texts = logged_texts(log, prompt, reader)
        self.final_message = redact(without_echo(reader.last_message, prompt) if reader else log[-MAX_BYTES:]).strip()

    def stated(self, file: Path) -> A | None:
        """From the result file, or else from the end of the final message."""
        if (text := _read(file, newer_than=self._prompt_file)) is None:
            return self._accept(closing_object(self.final_message))
        try:
            data = json.loads(self._redact(text))
            answer = self._kind.model_validate(data)
        except (ValueError, RecursionError) as error:
            cause = first_problem(error) if isinstance(error, ValueError) else "it nests too deeply"
            raise RefusedError(f"the result file is malformed ({cause}). Write one JSON object, as described") from None
        if wrong := self._misaddressed(data):
            raise RefusedError(
                f"the result file is for another {wrong} ({data[wrong]!r}, not {self._address[wrong]!r})"
            )
        return answer

    def logged(self) -> A | None:
        """The last one, not the best-scoring: an early DONE must not outweigh a later RETRY."""
        return next(filter(None, (self._accept(closing_object(text)) for text in reversed(self._texts))), None)

    def best_words(self, weights: Weights) -> str:
        best = best_text(self._texts, weights)
        found = closing_object(best)
        return _words(self._redact(_words(found.get("summary") or found.get("result") or best or self._last_paragraph)))

    @property
    def _last_paragraph(self) -> str:
        return self.final_message[-1000:].rpartition("\n\n")[2]

    def _accept(self, data: dict[str, Any]) -> A | None:
        with suppress(ValidationError):
            return None if self._misaddressed(data) else self._kind.model_validate(data)
        return None

    def _misaddressed(self, data: dict[str, Any]) -> str | None:
        given = {key: str(data[key]).strip().lower() for key in self._address if data.get(key) is not None}
        return next((key for key, word in given.items() if word != self._address[key].lower()), None)


def take_result_md(path: Path, redact: Callable[[str], str]) -> WorkerResult | None:
    """Reads and removes a RESULT.md of `key: value` lines."""
    with suppress(RefusedError, OSError):
        try:
            text = redact(printable(_read(path) or ""))
        finally:
            path.unlink(missing_ok=True)
        fields = {key.lower(): value.strip() for key, value in re.findall(r"(?m)^\W*(\w+)\**:\**(.*)$", text)}
        if result := _RESULT_MD.get(re.sub(r"[ _]", "-", fields.get("verdict", "").lower())):
            return WorkerResult.model_validate({"result": result, "summary": fields.get("report")})
    return None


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
