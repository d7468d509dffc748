"""What a backup holds: a gzipped tar of PAWL_HOME's files, a copy of the database, and a manifest that comes first."""

import tarfile
import zlib
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from control import database

MANIFEST = "pawl-backup.json"
DUMP = "postgresql.dump"
STAGING = ".staging-"
ASIDE = "replaced-"
UNREADABLE = (tarfile.TarError, EOFError, zlib.error, ValueError)


class Manifest(BaseModel):
    format: Literal[1] = 1
    version: str
    database: Literal["SQLite", "PostgreSQL"]


def engine() -> Literal["SQLite", "PostgreSQL"]:
    return "PostgreSQL" if database.is_postgresql() else "SQLite"


def is_transient(name: str) -> bool:
    """Of a name at the top of PAWL_HOME: whether it belongs to this machine and this moment, and not in a backup."""
    return (
        name in ("checkouts", "checks", "mirror", "pacer", "scratch", "address")
        or name.endswith(".lock")
        or name.startswith((STAGING, ASIDE))
    )


def read_manifest(path: Path) -> Manifest | None:
    try:
        with tarfile.open(path, "r:gz") as archive:
            first = archive.next()
            content = archive.extractfile(first) if first and first.isfile() and first.name == MANIFEST else None
            return Manifest.model_validate_json(content.read(10_000)) if content else None
    except UNREADABLE:
        return None
