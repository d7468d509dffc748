"""Reading a score out of a scorer's output."""

import json
import math
import re
from typing import Annotated, Any, Literal, Self

from pydantic import model_validator

from runs.files.text import printable
from runs.toml_schema import AnyCase, Table

_REST_OF_A_NUMBER = re.compile(r"(?<=[0-9])(?:[eE][-+][0-9]+|(?:,[0-9]{3})+(?![0-9]))")


class NoScoreError(Exception):
    pass


class Parser(Table):
    kind: Annotated[Literal["float", "regex", "jq"], AnyCase] = "float"
    pattern: str = ""
    path: str = ""

    @model_validator(mode="after")
    def _usable(self) -> Self:
        for key, kind in (("pattern", "regex"), ("path", "jq")):
            if bool(getattr(self, key)) != (self.kind == kind):
                raise ValueError(f'{key} and kind = "{kind}" go together. Give both or neither')
        if self.kind == "regex":
            try:
                groups = re.compile(self.pattern).groups
            except (re.error, OverflowError, RecursionError) as error:
                raise ValueError(f"the pattern {self.pattern!r} is not a valid regex ({error}). Correct it") from None
            if not groups:
                raise ValueError(f"the pattern {self.pattern!r} has no group. Put the number's part in parentheses")
        if self.kind == "jq":
            _compile_path(self.path)
        return self

    def score(self, output: str) -> float:
        text = printable(output).strip()
        if self.kind == "regex":
            found = re.search(self.pattern, text)
            if not found:
                raise NoScoreError(f"nothing in its output matches {self.pattern!r}")
            if found.end(1) == found.end() and (rest := _REST_OF_A_NUMBER.match(text, found.end())):
                raise NoScoreError(
                    f"the pattern takes only {found[1]} of {found[1]}{rest[0]}. Use a group such as (\\S+)"
                )
            text = found[1] or ""
        elif self.kind == "jq":
            text = self._select(text)
        try:
            value = float(text)
        except ValueError:
            holds_a_number = self.kind == "float" and any(map(str.isdigit, text[:2000]))
            hint = " (objective.parse can pick one out)" if holds_a_number else ""
            raise NoScoreError(f"{text[:80]!r} is not a number{hint}") from None
        if not math.isfinite(value):
            raise NoScoreError(f"{text[:80]!r} is not a finite number")
        return value

    def _select(self, text: str) -> str:
        try:
            document = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise NoScoreError(f"its output is not JSON ({error})") from None
        # The library would parse a string as JSON once more.
        values = _compile_path(self.path).findall(text if isinstance(document, str) else document)
        if len(values) != 1:
            raise NoScoreError(f"its output has {len(values) or 'no'} values at {self.path}, and must have one")
        return json.dumps(values[0])


def _compile_path(path: str) -> Any:
    import jsonpath

    try:
        return jsonpath.compile(re.sub(r"^\.(?=\[|$)|^(?=\.)", "$", path.strip()))
    except jsonpath.JSONPathError:
        raise ValueError(f'the path {path!r} is not understood. Write one like ".a.b" or "$.a[0].b"') from None
