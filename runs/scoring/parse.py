"""Reading a score out of a scorer's output."""

import json
import re
import shlex
import sys
from pathlib import Path, PurePath
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, model_validator

from runs.files.text import printable
from runs.scoring.benchmarks import read_result
from runs.scoring.readings import NoScoreError as NoScoreError
from runs.scoring.readings import Reading, read_number
from runs.toml_schema import AnyCase, Table, Text

MeasuredKind = Literal["time", "memory", "instructions"]  # Pawl measures these around the command
NamedKind = Literal["metric", "pytest-benchmark", "hyperfine", "pyperf", "go", "vitest"]  # these take a name
ParseKind = Literal["float", "regex", "jq", MeasuredKind, NamedKind]

_REST_OF_A_NUMBER = re.compile(r"(?<=[0-9])(?:[eE][-+][0-9]+|(?:,[0-9]{3})+(?![0-9]))")


def _within_the_checkout(file: str) -> str:
    path = PurePath(file)
    if file and (path.is_absolute() or not path.parts or {"..", ".git"} & set(path.parts)):
        raise ValueError(f'{file!r} is not a file below where the scorer runs. Give a path such as "out/bench.json"')
    if any(len(part.encode()) > 255 for part in path.parts):
        raise ValueError("no file can have so long a name. Shorten it")
    return file


def _label(unit: str) -> str:
    if len(unit) > 40 or not unit.isprintable():
        raise ValueError(f'{unit[:50]!r} is not a unit. Write up to 40 characters on one line, such as "ms"')
    return unit.strip()


Unit = Annotated[str, AfterValidator(_label)]


class Parser(Table):
    kind: Annotated[ParseKind, AnyCase] = "float"
    pattern: str = ""
    path: str = ""
    name: Text = ""  # of one result among several
    file: Annotated[Text, AfterValidator(_within_the_checkout)] = ""  # read in place of stdout

    @model_validator(mode="after")
    def _usable(self) -> Self:
        for key, kind in (("pattern", "regex"), ("path", "jq")):
            if bool(getattr(self, key)) != (self.kind == kind):
                raise ValueError(f'{key} and kind = "{kind}" go together. Give both or neither')
        if self.name and self.kind not in get_args(NamedKind):
            kinds = ", ".join(get_args(NamedKind))
            raise ValueError(f'kind = "{self.kind}" has no named results. Remove name, or use one of {kinds}')
        if self.file and self.is_measured:
            raise ValueError(f'kind = "{self.kind}" is measured by Pawl, and reads no file. Remove file')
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

    @property
    def is_measured(self) -> bool:
        return self.kind in get_args(MeasuredKind)

    @property
    def words(self) -> str:
        """What the score is, where the command alone doesn't show it."""
        if self.is_measured:
            what = {"time": "wall time", "memory": "peak memory", "instructions": "count of instructions"}[self.kind]
            return f"the command's {what}"
        parts = [
            f"the {self.kind} result" if self.kind in get_args(NamedKind) else "",
            repr(self.name) if self.name else "",
            f"in {self.file}" if self.file else "",
        ]
        return " ".join(filter(None, parts))

    def command_for(self, command: str) -> str:
        """The shell command whose output this parser reads: the scorer's own, or the gauge around it."""
        if not self.is_measured:
            return command
        # The sandbox may hide Pawl's package and its virtual environment, so neither is named.
        python = str(Path(sys.executable).resolve())
        gauge = Path(__file__).with_name("gauge.py").read_text(encoding="utf-8")
        return "exec " + shlex.join([python, "-I", "-S", "-c", gauge, self.kind, command])

    def score(self, output: str) -> float:
        """The number in the output, in whichever unit it was printed. A `Scale` makes such numbers comparable."""
        return self.read(output).value

    def read(self, output: str) -> Reading:
        """The number in the output, and its unit. Raises NoScoreError."""
        text = printable(output).strip()
        if self.kind in get_args(NamedKind):
            return read_result(self.kind, text, self.name)
        if self.kind == "regex":
            return self._search(text)
        if self.kind == "jq":
            return read_number(self._select(text))
        try:
            return read_number(text)
        except NoScoreError as error:
            if any(map(str.isdigit, text[:2000])):
                raise NoScoreError(f"{error} (objective.parse can pick one out)") from None
            raise

    def _search(self, text: str) -> Reading:
        found = re.search(self.pattern, text)
        if not found:
            raise NoScoreError(f"nothing in its output matches {self.pattern!r}")
        if found.end(1) == found.end() and (rest := _REST_OF_A_NUMBER.match(text, found.end())):
            raise NoScoreError(f"the pattern takes only {found[1]} of {found[1]}{rest[0]}. Use a group such as (\\S+)")
        return read_number(text, *found.span(1)) if found[1] else read_number("")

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
