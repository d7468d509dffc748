"""Finding an agent's answer in its final message, or in a noisy log."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from pydantic import Field

from runs.agents.events import Message
from runs.agents.programs.base import Reader
from runs.toml_schema import Table

_TEXT_KEYS = ("output", "stdout", "text", "content", "message", "data")
_OPENING = 60
_TRIES = 5000


class Weights(Table):
    done: float = 10
    status: float = 8
    result: float = 5
    braces: float = 5
    length: float = 3
    json_: float = Field(2, alias="json")

    def score(self, text: str) -> float:
        signs = (
            (self.done, re.search(r"\bDONE\b", text)),
            (self.status, re.search(r'"status\\*"\s*:', text)),
            (self.result, re.search(r'"result\\*"\s*:', text)),
            (self.braces, "{" in text and "}" in text),
            (self.length, len(text) > 50),
            (self.json_, _parse(text) is not None),
        )
        return sum(weight for weight, present in signs if present)


def without_echo(output: str, prompt: str) -> str:
    """Plain output, less any copy of the prompt, whose diff or brief may hold what looks like an answer."""
    output = output.replace(prompt.strip(), "")
    if prompt.partition("\n")[0] not in output:
        return output
    echoed = set(map(str.strip, prompt.splitlines()))
    return "\n".join(line for line in output.split("\n") if line.strip() not in echoed)


def logged_texts(log: str, prompt: str, reader: Reader | None = None) -> list[str]:
    """What each event says, without bad lines and echoes. Of a known program, only the model's own words count."""
    texts = _messages(log, reader) if reader else _event_texts(log)
    opening = _letters(prompt[: 10 * _OPENING])[:_OPENING]
    return [text for text in texts if text.strip() and not (opening and opening in _letters(text))]


def best_text(texts: Iterable[str], weights: Weights) -> str:
    """The later wins a tie."""
    return max(reversed(list(texts)), key=weights.score, default="")


def closing_object(text: str) -> dict[str, Any]:
    """The JSON object that `text` ends with, perhaps in a code fence or as the string in a wrapper. Else empty."""
    text = text.rstrip().removesuffix("```").rstrip()
    starts = [found.start() for found in re.finditer(r'\{\s*"', text)] if text.endswith("}") else []
    for start in islice(reversed(starts), _TRIES):
        if isinstance(found := _parse(text[start:]), dict):
            inner = found.get("response")
            return (closing_object(inner) if isinstance(inner, str) else {}) or found
    return {}


def unwrapped(text: str) -> str:
    """The message inside the object that a program prints it in, if `text` ends with one. Else `text` itself."""
    start = text.rfind("\n{") + 1
    wrapper = _parse(text[start:]) or _parse(text)
    if not isinstance(wrapper, dict):
        return text
    if wrapper.get("type") == "result":
        inner = wrapper.get("result")
    else:
        inner = None if {"result", "verdict", "cards"} & wrapper.keys() else wrapper.get("response")
    return inner if isinstance(inner, str) else text


def _event_texts(log: str) -> Iterator[str]:
    for line in log.split("\n"):
        if line.lstrip().startswith("{") and isinstance(event := _parse(line), dict):
            value = next((event[key] for key in _TEXT_KEYS if event.get(key)), None)
            if {"result", "cards"} & event.keys() and "verdict" not in event:
                yield line
            elif value is not None:
                yield value if isinstance(value, str) else json.dumps(value)


def _messages(log: str, reader: Reader) -> list[str]:
    texts: list[str] = []
    for line in log.encode().split(b"\n"):
        for event in reader.read(line):
            if isinstance(event, Message):
                texts.append((texts.pop() if event.continues and texts else "") + event.text)
    return texts


def _letters(text: str) -> str:
    """The same for a text and for any depth of JSON escaping of it."""
    return re.sub(r"\\+(?:u[0-9a-fA-F]{4}|[nrt])?|[^A-Za-z0-9]", "", text)


def _parse(text: str) -> object:
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    return None
