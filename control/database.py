"""Which database this installation uses. No message from here holds its password."""

import os
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import quote

import dj_database_url

from runs.errors import PawlError
from runs.home import pawl_home

SQLITE_FILE = "pawl.sqlite3"
_SQLITE_PRAGMAS = (
    "PRAGMA journal_mode=WAL;"
    "PRAGMA mmap_size=268435456;"  # mapped, a search reads a quarter faster
    "PRAGMA cache_size=-16384; PRAGMA temp_store=MEMORY"  # so that a batch of rows is written once, at its commit
)
_POSTGRESQL = "django.db.backends.postgresql"
# So that a database which has vanished is given up within a minute. statements.py has the other limits.
_CONNECTION_LIMITS = {
    "connect_timeout": 10,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 4,
    "tcp_user_timeout": 30_000,
}


def is_postgresql() -> bool:
    return bool(os.environ.get("PAWL_DATABASE_URL"))


def sqlite_path() -> Path:
    return pawl_home() / SQLITE_FILE


def configuration() -> dict[str, Any]:
    """Django's `DATABASES["default"]`."""
    if not is_postgresql():
        # Without IMMEDIATE, a transaction that reads and then writes fails at once when another one is writing.
        options = {"transaction_mode": "IMMEDIATE", "timeout": 30, "init_command": _SQLITE_PRAGMAS}
        return {"ENGINE": "django.db.backends.sqlite3", "NAME": sqlite_path(), "OPTIONS": options, "CONN_MAX_AGE": None}
    found: dict[str, Any] = {}
    with suppress(ValueError):
        found = dict(dj_database_url.parse(os.environ["PAWL_DATABASE_URL"]))
    # An unescaped / in a password would put the rest of it in the database's name, which messages show.
    if found.get("ENGINE") != _POSTGRESQL or not found["NAME"] or "@" in found["NAME"]:
        raise PawlError(
            "PAWL_DATABASE_URL: this is not a PostgreSQL URL. Write postgres://USER:PASSWORD@HOST:5432/NAME, with any "
            "of / @ : # ? in the password percent-encoded, or unset it to use SQLite."
        )
    if not find_spec("psycopg") or not find_spec("procrastinate"):
        raise PawlError(
            "PAWL_DATABASE_URL: PostgreSQL needs Pawl's `fleet` extra. Install Pawl again as `pawl-control[fleet]`."
        )
    return found | {"OPTIONS": {**_CONNECTION_LIMITS, **found.get("OPTIONS", {})}}


def label() -> str:
    if not is_postgresql():
        return str(sqlite_path())
    return "PAWL_DATABASE_URL (database {NAME} on {host})".format(
        **(found := configuration()), host=found["HOST"] or "this machine"
    )


def trouble(error: BaseException) -> str:
    """Why the database doesn't serve, in words that anyone may see."""
    code = str(getattr(error.__cause__, "sqlstate", "") or getattr(error.__cause__, "sqlite_errorname", ""))
    if code.startswith(("53100", "SQLITE_FULL")):
        return "the database's disk is full"
    if code.startswith(("SQLITE_IOERR", "SQLITE_CANTOPEN")):
        return "the database's disk is full, or failing"
    if code.startswith(("55P03", "SQLITE_BUSY", "SQLITE_LOCKED")):
        return "the database is locked"
    return "the database doesn't answer"


def failure(error: object) -> PawlError:
    cause = " ".join(str(error).split()).rstrip(".")
    if not is_postgresql():
        remedy = "Free some space" if "full" in cause else "Free some space, or load a backup with `pawl restore`"
        return PawlError(f"{label()}: {cause}. {remedy}.")
    if password := configuration()["PASSWORD"]:
        cause = cause.replace(password, "[redacted]").replace(quote(password, safe=""), "[redacted]")
    return PawlError(f"{label()}: {cause}. Check the URL, and that PostgreSQL is up and has that database.")
