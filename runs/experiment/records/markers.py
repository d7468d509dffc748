"""Small files in an iteration's folder that say what it is before it has a record, for pages and for recovery."""

from contextlib import suppress
from pathlib import Path

from runs.errors import PawlError
from runs.experiment.records.state import Evidence
from runs.files import documents
from runs.files.atomic import make_folder
from runs.files.documents import D, Document


class CombinationFile(Document):
    """combination.json."""

    includes: list[int]


class ParentFile(Document):
    """parent.json."""

    parent_iter: int


class RouteFile(Document):
    """route.json."""

    route: str
    tier: str


class LandingFile(Document):
    """landing.json, which is written just before the branch moves."""

    commits: list[str]  # the last is the new tip
    score: float
    samples: list[float]
    evidence: Evidence | None
    waits_on: str = ""  # the tip, while the summarizer runs before the move. Recovery then makes the move


_NAMES: dict[type[Document], str] = {
    CombinationFile: "combination.json",
    ParentFile: "parent.json",
    RouteFile: "route.json",
    LandingFile: "landing.json",
}


def leave(logs: Path, file: Document, *, durable: bool = True) -> None:
    make_folder(logs)
    documents.save(logs / _NAMES[type(file)], file, durable=durable)


def find(logs: Path, kind: type[D]) -> D | None:
    with suppress(PawlError):  # torn by a power cut
        return documents.load(logs / _NAMES[kind], kind)
    return None
