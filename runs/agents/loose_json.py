"""Finding JSON in prose, as models write it: with single quotes, bare words, comments or trailing commas.

Nothing is guessed. What is cut short, or gives one key two values, is reported as broken.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

_OPENING = re.compile(r"""(?:\[\s*)?\{\s*(?:["'“]|\w+\s*:|//|/\*)""")
_TOKEN = re.compile(
    r"""(?P<blank>\s+|//[^\n]*|/\*(?:[^*/]|\*(?!/)|/(?!\*))*+\*/)
    |(?P<mark>[{}\[\]:,])
    |(?P<string>"(?:[^"\\]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|“[^“”\n]*+”)
    |(?P<word>[\w.+-]+)""",
    re.VERBOSE | re.DOTALL,
)
_LITERALS = {"true": "true", "false": "false", "null": "null", "none": "null"}


@dataclass(frozen=True)
class JsonSpan:
    """An object, or a list of them, and where it stands in the text."""

    start: int
    end: int
    value: Any = None
    problem: str = ""  # why it has no value


def spans_in(text: str) -> Iterator[JsonSpan]:
    """The outermost objects and lists of objects, in order."""
    position = 0
    while opening := _OPENING.search(text, position):
        span = _span_at(text, opening.start())
        yield span
        position = span.end


def _span_at(text: str, start: int) -> JsonSpan:
    """Rewrite the tokens from `start` as strict JSON, up to the bracket that closes the first."""
    strict: list[str] = []
    depth = 0
    position = start
    follows_a_value = False
    while token := _TOKEN.match(text, position):
        is_a_value = token.lastgroup in ("string", "word")
        if follows_a_value and (is_a_value or token[0] in "{["):
            break
        position = token.end()
        if token.lastgroup == "blank":
            continue
        closes = token[0] in "}]"
        if closes and strict[-1] == ",":
            strict.pop()
        strict.append(_strict_value(token[0]) if is_a_value else token[0])
        follows_a_value = is_a_value or closes
        depth += (token[0] in "{[") - closes
        if depth == 0:
            return _parsed("".join(strict), start, position)
    return JsonSpan(start, position, problem="it is cut short, or a quote or a comma is out of place")


def _strict_value(token: str) -> str:
    if token[0] in "\"'“":
        return '"' + re.sub(r'(?s)\\.|"', _strict_escape, token[1:-1]) + '"'
    if re.fullmatch(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?", token):
        return token
    return _LITERALS.get(token.lower()) or json.dumps(token)


def _strict_escape(found: re.Match[str]) -> str:
    if found[0] == "\\'":
        return "'"
    return found[0] if re.fullmatch(r'\\["\\/bfnrtu]', found[0]) else "\\" + found[0]


def _parsed(strict: str, start: int, end: int) -> JsonSpan:
    try:
        return JsonSpan(start, end, json.loads(strict, strict=False, object_pairs_hook=_without_rival_keys))
    except json.JSONDecodeError as error:
        return JsonSpan(start, end, problem=error.msg.lower())
    except ValueError as error:
        return JsonSpan(start, end, problem=str(error))
    except RecursionError:
        return JsonSpan(start, end, problem="it nests too deeply")


def _without_rival_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if found.setdefault(key, value) != value:
            raise ValueError(f"it gives {key[:40]!r} two values")
    return found
