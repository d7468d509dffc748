"""opencode's database, which alone tells what its child agents use."""

import json
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from runs.agents.programs.base import amount
from runs.agents.usage import Tokens

_FAMILY = """
    WITH RECURSIVE family(id) AS (
        SELECT id FROM session WHERE id IN (SELECT value FROM json_each(?))
        UNION SELECT session.id FROM session JOIN family ON session.parent_id = family.id
    )
    SELECT
        id,
        model,
        cost,
        (SELECT coalesce(max(time_created), 0) FROM part WHERE session_id = session.id),
        tokens_input + tokens_cache_read + tokens_cache_write,
        tokens_cache_read,
        tokens_output + tokens_reasoning
    FROM session JOIN family USING (id)
"""


@dataclass(frozen=True)
class StoredSession:
    model: str  # as provider/model; empty if it has none yet
    usd: float
    active_at: float  # when it last made a step, in seconds of the epoch
    tokens: Tokens


def read_family(databases: Iterable[Path], *sessions: str) -> dict[str, StoredSession]:
    """Sessions and all that descend from them, by id. Empty if none of these databases can tell."""
    import sqlite3

    for path in filter(Path.is_file, databases):
        with (
            suppress(sqlite3.Error, ValueError, LookupError, TypeError),
            closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True, timeout=1)) as database,
        ):
            if rows := database.execute(_FAMILY, [json.dumps(sessions)]).fetchall():
                return {
                    key: StoredSession(_name(model), amount(usd), active_at / 1000, Tokens(*map(int, counts)))
                    for key, model, usd, active_at, *counts in rows
                }
    return {}


def _name(model: str | None) -> str:
    return "{providerID}/{id}".format_map(json.loads(model)) if model else ""
