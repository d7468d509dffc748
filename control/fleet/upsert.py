"""Writing thousands of rows at once. `bulk_create` is slow for that: it prepares every column of every row."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from django.db import connections, models

_BATCH = 500


def upsert(
    model: type[models.Model],
    rows: Sequence[dict[str, Any]],
    *,
    unique: Sequence[str],
    at_first: Mapping[str, Any] = {},
) -> None:
    """Insert the rows, or update those that exist. All must have the same keys.

    Other columns get `at_first` or their defaults in a new row, and else are left as they are.
    """
    if not rows:
        return
    connection = connections["default"]
    meta = model._meta
    quote = connection.ops.quote_name
    columns = [field for field in meta.fields if not field.primary_key]
    given = [field for field in columns if field.attname in rows[0]]
    others = [field for field in columns if field not in given]
    fixed = [field.get_db_prep_save(at_first.get(field.attname, field.get_default()), connection) for field in others]
    names = [quote(str(field.column)) for field in (*given, *others)]
    updates = ", ".join(f"{name} = excluded.{name}" for name in names[: len(given)])
    insert = f"INSERT INTO {quote(meta.db_table)} ({', '.join(names)}) VALUES"
    one_row = f"({', '.join(['%s'] * len(names))})"
    on_conflict = f"ON CONFLICT ({', '.join(map(quote, unique))}) DO UPDATE SET {updates}"
    adapters: dict[str, Callable[[Any], Any]] = {
        "CharField": str,  # a choice may come as an enum
        "DateField": connection.ops.adapt_datefield_value,
        "DateTimeField": connection.ops.adapt_datetimefield_value,
        "JSONField": lambda value: connection.ops.adapt_json_value(value, None),
    }
    adapted = [(field.attname, adapters.get(field.get_internal_type())) for field in given]
    latest = {tuple(row[name] for name in unique): row for row in rows}  # a statement may change a row only once
    values = [[adapt(row[name]) if adapt else row[name] for name, adapt in adapted] + fixed for row in latest.values()]
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.executemany(f"{insert} {one_row} {on_conflict}", values)
            return
        # Not `executemany`: PostgreSQL waits without any limit for a process that freezes in the middle of that.
        for start in range(0, len(values), _BATCH):
            batch = values[start : start + _BATCH]
            sql = f"{insert} {', '.join([one_row] * len(batch))} {on_conflict}"
            cursor.execute(sql, [value for row in batch for value in row])
