"""Starting Django for a command, on an up-to-date database."""

import os
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from control import installation
from runs.errors import PawlError
from runs.files import lock
from runs.home import pawl_home

if TYPE_CHECKING:
    from django.db.backends.base.base import BaseDatabaseWrapper

_MIGRATION_LOCK = int.from_bytes(b"pawl")
_MIGRATION_PATIENCE = 60  # seconds, on PostgreSQL


def load(address: str = "") -> None:
    """Set Django up, and leave the database untouched."""
    import django

    installation.secret_key()
    os.environ.update(DJANGO_SETTINGS_MODULE="control.settings", PAWL_ADDRESS=address)
    django.setup()


def boot(address: str = "") -> None:
    from django.core.management import call_command
    from django.db import Error

    from control import database, statements

    load(address)
    try:
        if database.is_postgresql() and _is_up_to_date():
            return
        with statements.without_limits(), _alone_in_postgresql() if database.is_postgresql() else _alone_in_sqlite():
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
    """Hold a lock of the database's own, since several machines may start at once.

    It is a transaction's, on a connection of its own. A pooler would keep a session's lock after this process has gone.
    """
    from django.db import connection

    from control import database

    give_up = time.monotonic() + _MIGRATION_PATIENCE
    with closing(connection.copy()) as holder, closing(connection):
        holder.set_autocommit(False)
        while not _try_lock(holder):
            holder.rollback()
            if time.monotonic() > give_up:
                raise PawlError(
                    f"{database.label()}: another pawl is still upgrading it. Wait for that one, then try again. "
                    "If there is none, a pooler has kept the lock of an earlier release: restart the pooler."
                )
            time.sleep(0.2)
        try:
            yield
        finally:
            holder.rollback()


def _try_lock(holder: "BaseDatabaseWrapper") -> bool:
    with holder.cursor() as cursor:
        cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")  # it is idle for the whole upgrade
        cursor.execute("SELECT pg_try_advisory_xact_lock(%s)", [_MIGRATION_LOCK])
        return bool(cursor.fetchone()[0])


def _is_up_to_date() -> bool:
    from django.db import connection
    from django.db.migrations.executor import MigrationExecutor

    with closing(connection):
        executor = MigrationExecutor(connection)
        return not executor.migration_plan(executor.loader.graph.leaf_nodes())
