"""JSON files that hold one typed document."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, ValidationError

from runs.errors import PawlError
from runs.files.atomic import write_atomic
from runs.files.text import read_text

Moment = Annotated[AwareDatetime, AfterValidator(lambda moment: moment.astimezone(UTC))]


class Document(BaseModel):
    """Keeps the fields that it doesn't know, so that another version or tool loses nothing."""

    model_config = ConfigDict(extra="allow", allow_inf_nan=False, defer_build=True)


D = TypeVar("D", bound=Document)


def now() -> datetime:
    return datetime.now(UTC)


def first_problem(error: ValueError) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    problem = error.errors()[0]
    return ": ".join([*map(str, problem["loc"]), problem["msg"]])


def load(path: Path, kind: type[D]) -> D | None:
    try:
        return kind.model_validate_json(read_text(path))
    except FileNotFoundError:
        return None
    except ValidationError as error:
        raise PawlError(f"{path}: {first_problem(error)}. Correct the file, or restore it from a backup.") from None


def save(path: Path, document: Document, *, durable: bool = True) -> None:
    write_atomic(path, document.model_dump_json(indent=2) + "\n", durable=durable)
