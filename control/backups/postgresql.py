"""Dumping and loading a PostgreSQL database with its own programs."""

import os
import shutil
import subprocess
from pathlib import Path

import psycopg
from psycopg.conninfo import make_conninfo

from control import database
from runs.errors import ConflictError, PawlError


def dump(to: Path) -> None:
    _run("pg_dump", "--format=custom", f"--file={to}")


def load(dump: Path) -> None:
    _run("pg_restore", "--single-transaction", "--no-owner", "--no-privileges", str(dump))


def require_empty() -> None:
    """Other machines may be using one that isn't, and no lock here would show it."""
    try:
        with psycopg.connect(_address(), password=database.configuration()["PASSWORD"] or None) as connection:
            table = connection.execute("SELECT 1 FROM pg_tables WHERE schemaname = current_schema()").fetchone()
    except psycopg.Error as error:
        raise database.failure(error) from None
    if table:
        raise ConflictError(
            f"{database.label()}: it has tables already. Make an empty one with `createdb`, and use it."
        )


def _address() -> str:
    found = database.configuration()
    parts = {"dbname": found["NAME"], "user": found["USER"], "host": found["HOST"], "port": found["PORT"]}
    return make_conninfo(**{name: value for name, value in (parts | found["OPTIONS"]).items() if value})


def _run(program: str, *arguments: str) -> None:
    if not shutil.which(program):
        raise PawlError(f"`{program}` is not on the PATH. Install PostgreSQL's client programs, then try again.")
    password = database.configuration()["PASSWORD"]
    done = subprocess.run(
        [program, "--no-password", f"--dbname={_address()}", *arguments],
        env=os.environ | ({"PGPASSWORD": password} if password else {}),  # any user can read a command line
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode:
        raise database.failure(done.stderr[-1000:])
