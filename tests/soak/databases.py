"""The rig's database, read with no code of Pawl's, and put back as new for each trial."""

import sqlite3
from contextlib import closing

import psycopg
from psycopg.rows import dict_row
from psycopg.types.json import set_json_loads

from tests.support.postgres import Postgres


class SqliteFile:
    """It lies in the rig's folder, and is put back with that."""

    def __init__(self, home):
        self._path = home / "pawl.sqlite3"
        self.env = {}

    def rows(self, query):
        with closing(self._connect()) as database:
            return [dict(row) for row in database.execute(query)]

    def execute(self, script):
        with closing(self._connect()) as database:
            database.executescript(script)

    def is_whole(self):
        return self.rows("PRAGMA integrity_check") == [{"integrity_check": "ok"}]

    def _connect(self):
        database = sqlite3.connect(self._path, timeout=30)
        database.row_factory = sqlite3.Row
        return database

    def save(self):
        pass

    def restore(self):
        pass

    def close(self):
        pass


class PostgresDatabase:
    def __init__(self):
        self._server = Postgres()
        self._url = self._server.url.removesuffix("postgres") + "trial"
        self.env = {"PAWL_DATABASE_URL": self._url}
        self._connection = None  # kept, since a new one for each look would cost more than Pawl does
        self._administer("CREATE DATABASE trial")

    def rows(self, query):
        return self.execute(query).fetchall()

    def execute(self, script):
        if not self._connection:
            self._connection = psycopg.connect(self._url, row_factory=dict_row, autocommit=True)
            set_json_loads(bytes.decode, self._connection)  # as text, which is how SQLite gives it
        return self._connection.execute(script)

    def is_whole(self):
        """The server isn't killed, so its files are sound. But no transaction may have been left open."""
        return not self.rows("SELECT pid FROM pg_stat_activity WHERE state = 'idle in transaction'")

    def save(self):
        self._administer("CREATE DATABASE saved TEMPLATE trial")

    def restore(self):
        self._administer("DROP DATABASE trial WITH (FORCE)", "CREATE DATABASE trial TEMPLATE saved")

    def close(self):
        self._server.close()

    def _administer(self, *statements):
        if self._connection:
            self._connection.close()
        self._connection = None
        with psycopg.connect(self._server.url, autocommit=True) as database:
            for statement in statements:
                database.execute(statement)
