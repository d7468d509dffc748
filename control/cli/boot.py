"""Starting Django for a command, on an up-to-date database."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from control import installation
from runs.errors import PawlError
from runs.files import lock
from runs.home import pawl_home

_MIGRATION_LOCK = int.from_bytes(b"pawl")


def load(address: str = "") -> None:
    """Set Django up, and leave the database untouched."""
    import django

    installation.secret_key()
    os.environ.update(DJANGO_SETTINGS_MODULE="control.settings", PAWL_ADDRESS=address)
    django.setup()


def boot(address: str = "") -> None:
    from django.core.management import call_command
    from django.db import Error

    from control import database

    load(address)
    try:
        with _alone_in_postgresql() if database.is_postgresql() else _alone_in_sqlite():
            call_command("migrate", verbosity=0, skip_checks=True)
    except Error as error:
        raise database.failure(error) from None


@contextmanager
def _alone_in_sqlite() -> Iterator[None]:
    from control.database import sqlite_path

    sqlite_path().touch(mode=0o600)  # it holds the sessions
    held = lock.acquire(pawl_home() / "migrate.lock", patience=600)
    if not held:
        raise PawlError(f"{sqlite_path()}: another pawl is still upgrading it. Wait for that one, then try again.")
    with held:
        yield


@contextmanager
def _alone_in_postgresql() -> Iterator[None]:
    """Hold a lock of the database's own, since several machines may start at once. It ends with the connection."""
    from django.db import connection

    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_lock(%s)", [_MIGRATION_LOCK])
        yield
    finally:
        connection.close()
