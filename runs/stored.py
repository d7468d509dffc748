"""Storing settings that were checked when they came in, and reading them back without checking them again.

The rules for input may get stricter, and a default may change. Neither may alter what is stored already, so stored
JSON holds every value and a version, and `restore` runs no validator.
"""

import json
from collections.abc import Set
from contextlib import suppress
from functools import cache
from types import UnionType
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin

from pydantic import BaseModel, GetCoreSchemaHandler
from pydantic_core import CoreSchema, core_schema

from runs.durations import parse_duration
from runs.errors import PawlError

VERSION = 1
M = TypeVar("M", bound=BaseModel)


def to_stored(model: BaseModel, *, exclude: Set[str] = frozenset()) -> dict[str, Any]:
    """All of the model's values, with the version of their layout."""
    return {"version": VERSION, **model.model_dump(mode="json", exclude=set(exclude))}


def to_stored_text(model: BaseModel, *, exclude: Set[str] = frozenset()) -> str:
    """The same, for a text column."""
    return json.dumps(to_stored(model, exclude=exclude), ensure_ascii=False, separators=(",", ":"))


def from_stored(kind: type[M], data: dict[str, Any]) -> M:
    """Read back what `to_stored` gave."""
    require_known_version(data.get("version", VERSION))
    return restore(kind, data)


def require_known_version(version: int) -> None:
    """Refuse a layout that this code might misread."""
    if version > VERSION:
        raise PawlError(
            f"A newer Pawl stored this (in version {version}, and this one reads up to {VERSION}). Upgrade Pawl."
        )


def restore(kind: type[M], data: dict[str, Any]) -> M:
    """Build the model and those inside it from their JSON, running none of their validators."""
    types = _types_by_key(kind)
    values = {key: _restore_value(types.get(key), value) for key, value in data.items()}
    return kind.model_construct(**values)


class AsStored:
    """Marks a document's field whose value was checked earlier: `agent: Annotated[AgentSettings, AsStored]`."""

    @classmethod
    def __get_pydantic_core_schema__(cls, kind: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        # The field's own schema still writes the value. It is just never asked to validate one.
        return core_schema.no_info_wrap_validator_function(lambda value, _: _restore_value(kind, value), handler(kind))


@cache
def _types_by_key(kind: type[BaseModel]) -> dict[str, Any]:
    return {field.alias or name: field.annotation for name, field in kind.model_fields.items()}


def _restore_value(kind: Any, value: Any) -> Any:
    if kind is float and isinstance(value, str):
        return _seconds(value)
    origin = get_origin(kind)
    if origin in (Annotated, Union, UnionType):  # settings have only unions of the form `X | None`
        return _restore_value(get_args(kind)[0], value)
    if origin is list and isinstance(value, list):
        return [_restore_value(get_args(kind)[0], entry) for entry in value]
    if origin is dict and isinstance(value, dict):
        return {key: _restore_value(get_args(kind)[1], entry) for key, entry in value.items()}
    if isinstance(value, dict) and isinstance(kind, type) and issubclass(kind, BaseModel):
        return restore(kind, value)
    return value


def _seconds(duration: str) -> float:
    """Read a duration. Pawl stores one as its seconds, such as "90.000000000s", and no limit applies to those."""
    with suppress(ValueError):
        return float(duration.removesuffix("s"))
    return parse_duration(duration)
