"""What Pawl adds to each statement for PostgreSQL: limits on every wait, and text that it can store.

The limits travel with the statement and end with its transaction. A pooler such as PgBouncer keeps no session's
settings and refuses them at connection, so no other way works everywhere.
"""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

from django.db import OperationalError, connection
from django.db.backends.base.base import BaseDatabaseWrapper

# In seconds.
SILENCE_LIMIT = 10  # for a process with a transaction open. PostgreSQL then rolls that back, and frees its locks
_LOCK_LIMIT = 25  # which outlasts a frozen holder
_BRIEF_LOCK_LIMIT = 0.1
_STATEMENT_LIMIT = 120

_ABOUT_ROWS = re.compile(r"[\s(]*(SELECT|INSERT|UPDATE|DELETE|WITH)\b", re.IGNORECASE)
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_LOCK_NOT_AVAILABLE = "55P03"
_lock_limit: ContextVar[float | None] = ContextVar("lock_limit", default=_LOCK_LIMIT)


def watch_over(connection: BaseDatabaseWrapper, **signal: object) -> None:
    if connection.vendor == "postgresql" and _execute not in connection.execute_wrappers:
        connection.execute_wrappers.insert(0, _execute)


@contextmanager
def without_limits() -> Iterator[None]:
    """For migrations, which take as long as they take."""
    with _waiting_for_locks(None):
        yield


@contextmanager
def passing_over_locks() -> Iterator[None]:
    """For a loop with other items to get on with: a locked row raises almost at once. See `is_locked_out`."""
    with _waiting_for_locks(_BRIEF_LOCK_LIMIT):
        yield


@contextmanager
def unless_locked() -> Iterator[None]:
    """For a write that isn't worth a wait, outside any transaction. It is dropped if another process is in its way."""
    try:
        with passing_over_locks():
            yield
    except OperationalError as error:
        if not is_locked_out(error):
            raise


@contextmanager
def without_waiting() -> Iterator[None]:
    """Do `passing_over_locks`, and wait no longer for SQLite's one lock either."""
    if connection.vendor != "sqlite":
        with passing_over_locks():
            yield
        return
    with connection.cursor() as cursor:
        (usual,) = cursor.execute("PRAGMA busy_timeout").fetchone()
        cursor.execute(f"PRAGMA busy_timeout = {_BRIEF_LOCK_LIMIT * 1000:.0f}")
        try:
            yield
        finally:
            cursor.execute(f"PRAGMA busy_timeout = {usual}")


def is_locked_out(error: BaseException) -> bool:
    """Whether PostgreSQL gave up waiting for a lock."""
    return getattr(error.__cause__, "sqlstate", None) == _LOCK_NOT_AVAILABLE


@contextmanager
def _waiting_for_locks(seconds: float | None) -> Iterator[None]:
    token = _lock_limit.set(seconds)
    try:
        yield
    finally:
        _lock_limit.reset(token)


def _execute(execute: Callable[..., Any], sql: Any, params: Any, many: bool, context: dict[str, Any]) -> Any:
    if isinstance(params, list | tuple) and not many:
        params = list(map(_storable, params))
    cursor = context["cursor"].cursor
    lock_limit = _lock_limit.get()
    is_alone = many or getattr(cursor, "name", None)  # a batch, or a named cursor, takes just one statement
    if lock_limit is None or is_alone or not (isinstance(sql, str) and _ABOUT_ROWS.match(sql)):
        return execute(sql, params, many, context)
    result = execute(f"{_limits(lock_limit)};\n{sql}", params, many, context)
    cursor.nextset()
    return result


@cache
def _limits(lock_limit: float) -> str:
    limits = {
        "lock_timeout": lock_limit,
        "statement_timeout": _STATEMENT_LIMIT,
        "idle_in_transaction_session_timeout": SILENCE_LIMIT,
        "tcp_user_timeout": SILENCE_LIMIT,  # one that froze while it was sent rows doesn't count as idle
    }
    calls = [f"set_config('{name}', '{seconds * 1000:.0f}', true)" for name, seconds in limits.items()]
    return f"SELECT {', '.join(calls)}"


def _storable(value: Any) -> Any:
    """The value without a NUL or half of a surrogate pair. PostgreSQL refuses those, even escaped in JSON."""
    if isinstance(value, str):
        return _UNSTORABLE.sub("\ufffd", value) if _UNSTORABLE.search(value) else value
    if type(value).__name__ == "Jsonb":  # by name, since psycopg is optional
        return type(value)(value.obj, _storable_json)
    return value


def _storable_json(value: object) -> str:
    parts = json.dumps(value, ensure_ascii=False).split("\\\\")  # what is left of a backslash begins an escape
    return _UNSTORABLE.sub("\ufffd", "\\\\".join(part.replace("\\u0000", "\ufffd") for part in parts))
