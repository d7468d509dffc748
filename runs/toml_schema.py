"""The pieces that TOML settings are made of, and errors in them put into words."""

import difflib
import re
import tomllib
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, ClassVar, NamedTuple, TypeVar, get_args, get_origin

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, PlainSerializer, ValidationError
from pydantic_core import ErrorDetails

from runs.durations import parse_duration
from runs.errors import ConfigError
from runs.globs import Globs

MAX_CHARACTERS = 2_000_000
MAX_DEPTH = 20
_TOO_DEEP = f"it nests too deeply. Use up to {MAX_DEPTH} levels."


def _seconds(value: object) -> float:
    return parse_duration(str(value))


def _storable(text: str) -> str:
    if found := re.search("[\0\ud800-\udfff]", text):
        raise ValueError(f"it holds {'a NUL' if found[0] == chr(0) else 'half a'} character. Remove it")
    return text


def _pattern(pattern: str) -> str:
    if not pattern.strip() or ".." in pattern.split("/"):
        raise ValueError(f'{pattern!r} matches nothing. Give a path from the root of the repository, such as "src/**"')
    if "\\" in pattern:
        raise ValueError(f"{pattern!r} has a backslash. Separate folders with /, and write [*] for a literal *")
    Globs([pattern])
    return pattern


AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
Text = Annotated[str, AfterValidator(_storable)]
ShellText = Annotated[Text, AfterValidator(lambda text: text.replace("\r\n", "\n").strip())]
Duration = Annotated[float, BeforeValidator(_seconds), PlainSerializer(lambda seconds: f"{seconds:.9f}s")]
Count = Annotated[int, Field(ge=0, strict=True)]
Patterns = list[Annotated[Text, AfterValidator(_pattern)]]
VariableName = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, allow_inf_nan=False, serialize_by_alias=True)

    # What to say of an unknown key for which the nearest known one would mislead.
    advice_by_slip: ClassVar[Mapping[str, str]] = {}


class _UnknownKey(NamedTuple):
    dotted: str
    message: str
    has_advice: bool
    is_in_an_array: bool = False  # of tables


T = TypeVar("T", bound=Table)


def parse_toml(text: str, source: object) -> dict[str, Any]:
    if len(text) > MAX_CHARACTERS:
        raise ConfigError(f"over {MAX_CHARACTERS:,} characters. Shorten it, or split it into several.", source=source)
    try:
        return _shallow(tomllib.loads(text.removeprefix("\ufeff")))
    except RecursionError:
        raise ConfigError(_TOO_DEEP, source=source) from None
    except ValueError as error:
        hint = "Text needs straight quotes, and 'single' ones if it holds a backslash."
        if "\u00a0" in text or text.lstrip("\ufeff \r\n").startswith("```"):
            hint = "It looks pasted: remove any ``` lines, and replace no-break spaces with plain ones."
        raise ConfigError(f"not valid TOML: {error}. {hint}", source=source) from None


def _shallow(table: dict[str, Any]) -> dict[str, Any]:
    level: list[Any] = [table]
    for _ in range(MAX_DEPTH):
        inner = (value for one in level for value in (one.values() if isinstance(one, dict) else one))
        level = [value for value in inner if isinstance(value, dict | list)]
    if level:
        raise RecursionError
    return table


def unknown_keys(kind: type[Table], data: dict[str, Any], within: str = "") -> Iterator[tuple[str, str]]:
    """Each key that `kind` lacks, dotted, with a sentence that says what may be meant."""
    return ((key.dotted, key.message) for key in _unknown_in_table(kind, data, within))


def _unknown_in_table(kind: type[Table], data: dict[str, Any], within: str = "") -> Iterator[_UnknownKey]:
    known = _keys_of(kind)
    for key, value in data.items():
        dotted = f"{within}.{key}".lstrip(".")
        if key in known:
            yield from _unknown_within(known[key], value, dotted)
        else:
            where = f" in [{within}]" if within else ""
            advice = kind.advice_by_slip.get(key) or _advice(key, known, within)
            yield _UnknownKey(dotted, f"unknown key {key!r}{where}. {advice}", key in kind.advice_by_slip)


def _advice(key: str, known: dict[str, Any], within: str) -> str:
    """The tables below this one that have the key, or else the nearest key of this one."""
    homes = [f"{within}.{name}".lstrip(".") for name, kind in known.items() if _has_key(kind, key)]
    if homes:
        return f"It belongs under {' or '.join(f'[{home}]' for home in homes)}."
    nearest = difflib.get_close_matches(key.lower(), known, n=1, cutoff=0)[0]
    return f"Did you mean {nearest!r}?"


def _has_key(kind: Any, key: str) -> bool:
    if get_origin(kind) in (dict, list):  # of tables, which have no one heading
        return False
    if get_origin(kind):
        return _has_key(get_args(kind)[0], key)
    return isinstance(kind, type) and issubclass(kind, Table) and key in _keys_of(kind)


def _keys_of(kind: type[Table]) -> dict[str, Any]:
    """Its keys as a file spells them, with their types."""
    return {field.alias or name: field.annotation for name, field in kind.model_fields.items()}


def _unknown_within(kind: Any, value: object, within: str) -> Iterator[_UnknownKey]:
    if get_origin(kind) is dict and isinstance(value, dict):
        for name, entry in value.items():
            yield from _unknown_within(get_args(kind)[1], entry, f"{within}.{name}")
    elif get_origin(kind) is list and isinstance(value, list):
        for entry in value:
            yield from (key._replace(is_in_an_array=True) for key in _unknown_within(get_args(kind)[0], entry, within))
    elif get_origin(kind):
        yield from _unknown_within(get_args(kind)[0], value, within)
    elif isinstance(value, dict) and isinstance(kind, type) and issubclass(kind, Table):
        yield from _unknown_in_table(kind, value, within)


def validate_strictly(kind: type[T], data: dict[str, Any], source: object) -> T:
    """Check input as `validate` does, and also refuse a key that `kind` lacks."""
    try:
        _shallow(data)
    except RecursionError:
        raise ConfigError(_TOO_DEEP, source=source) from None
    for key in _unknown_in_table(kind, data):
        raise ConfigError(_complaint(key, kind), key.dotted, source=source, place="")
    return validate(kind, data, source)


def _complaint(key: _UnknownKey, top: type[Table]) -> str:
    """A key of the top that is written below a heading falls into that table. In an array, it may be meant there."""
    table, _, name = key.dotted.rpartition(".")
    if key.has_advice or not table or name not in top.model_fields:
        return key.message
    if key.is_in_an_array:
        return f"{key.message} If it is meant for more than this one entry, it belongs above the first table."
    return f"{name} stands under [{table}]. Move it to the top, above the first table."


def validate(kind: type[T], data: dict[str, Any], source: object) -> T:
    """Check input, and raise a ConfigError for the first thing that is wrong with it."""
    try:
        return kind.model_validate(data)
    except ValidationError as error:
        problem = error.errors()[0]
        if "env" in problem["loc"] and problem["loc"][-1] == "[key]":  # which may be a whole NAME=VALUE
            problem["loc"] = problem["loc"][:-2]
            problem["msg"] = "each name should be made of letters, digits and _, and not begin with a digit"
        key = ".".join(part for part in problem["loc"] if isinstance(part, str))
        raise ConfigError(f"{_cause(problem)}.", key, source=source, place=_place(problem) or key) from None


def _cause(problem: ErrorDetails) -> str:
    given = problem["input"]
    if problem["type"] == "missing":
        return "missing. Add it"
    shown = _sort_of(given) if _may_be_secret(problem) else repr(given)
    if problem["type"] == "too_long":
        return f"has {len(given):,} entries, and may have up to {problem['ctx']['max_length']:,}. Remove some"
    if problem["type"] == "value_error":
        words = str(problem["ctx"]["error"])
        return words.replace(repr(str(given)), shown).replace(repr(given), shown) if _may_be_secret(problem) else words
    if problem["type"] in ("int_type", "float_type") and isinstance(given, str):
        text = shown if _may_be_secret(problem) else f"the text {shown}"
        return f"should be a number, not {text}. Write one with no quotes"
    if problem["type"] in ("model_type", "dict_type"):
        return f"should be a table, not {shown}"
    if problem["type"] == "string_type" and "env" in problem["loc"]:
        return f"should be text, not {shown}. Write it in quotes"
    if problem["type"] == "string_pattern_mismatch" and "env" in problem["loc"]:
        return problem["msg"]
    return f"{problem['msg'].removeprefix('Input ')}, not {shown}"


def _may_be_secret(problem: ErrorDetails) -> bool:
    """Whether the input is part of an `env`, may hold one, or looks like a line of one under the wrong heading."""
    given = problem["input"]
    names = [part for part in problem["loc"] if isinstance(part, str)]
    if "env" in names or any(name.isupper() for name in names):
        return True
    if problem["type"] == "model_type" and len(names) > 1:  # such as api_key = "..." under [roles]
        return True
    if isinstance(given, list):
        return any(isinstance(entry, dict | list) for entry in given)
    return isinstance(given, dict)


def _sort_of(value: object) -> str:
    """What to call a value that can't be shown."""
    sorts = {dict: "a table", list: "a list", str: "text", bool: "true or false", int: "a number", float: "a number"}
    return sorts.get(type(value), "null" if value is None else "a date or a time")


def _place(problem: ErrorDetails) -> str:
    """The key with its tables numbered, such as "cards 2.key". Empty if the problem is not with a key."""
    parts = problem["loc"]
    if not parts or isinstance(parts[-1], int):
        return ""
    return "".join(f" {part + 1}" if isinstance(part, int) else f".{part}" for part in parts)[1:]
