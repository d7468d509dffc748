"""On PYTHONPATH, this makes each of Pawl's processes name its writes, and kill -9 itself at a chosen one.

It wraps only the standard library and the driver for PostgreSQL,
so a write that the product gains is found with no change here.
"""

import fcntl
import json
import os
import re
import signal
import sqlite3.dbapi2
import subprocess
import sys
from pathlib import Path

OUT = Path(os.environ["OUT"])
_WRITE = re.compile(r'(?:INSERT(?: OR \w+)? INTO|UPDATE|DELETE FROM) "(\w+)"')
_ROLES = {"runs": "runner", "runs.card": "runner", "runs.experiment.lanes": "lane"}
_OUTWARD = ("update-ref", "push", "create", "edit")  # of git and of gh
_rename = os.rename
role = next((_ROLES[word] for word in sys.orig_argv if word in _ROLES), None)


def reach(point):
    """$OUT/fuses holds [point, n] pairs. The first burns down at each such point, or at any for "*"."""
    if role is None or not (OUT / "fuses").exists():
        return
    point = f"{role} {point}"
    with (OUT / "points").open("a") as points:
        fcntl.flock(points, fcntl.LOCK_EX)
        print(point, file=points, flush=True)
        fuses = json.loads((OUT / "fuses").read_text())
        if not fuses or fuses[0][0] not in (point, "*"):
            return
        fuses[0][1] -= 1
        (OUT / "fuses.next").write_text(json.dumps([fuse for fuse in fuses if fuse[1]]))
        _rename(OUT / "fuses.next", OUT / "fuses")
        if not fuses[0][1]:
            with (OUT / "kills").open("a") as kills:
                print(point, file=kills)
            os.kill(os.getpid(), signal.SIGKILL)


def around(real, describe):
    def wrapper(*args, **keys):
        if not (what := describe(*args)):
            return real(*args, **keys)
        reach(f"before {what}")
        result = real(*args, **keys)
        reach(f"after {what}")
        return result

    return wrapper


def _name(path):
    return re.sub(r"[0-9a-f]{8,}|\d+", "N", Path(path).name)


def _appended(descriptor):
    """The fsyncs of an atomic write are next to its rename, where a kill leaves the same files."""
    is_a_journal = fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_APPEND
    return is_a_journal and _name(Path(f"/proc/self/fd/{descriptor}").readlink())


class Popen(subprocess.Popen):
    def __init__(self, args, *more, **keys):
        self.verb = next((word for word in _OUTWARD if word in args), None)
        if self.verb:
            reach(f"before {self.verb}")
        super().__init__(args, *more, **keys)

    def __exit__(self, *error):
        super().__exit__(*error)
        if self.verb:
            reach(f"after {self.verb}")


class Connection(sqlite3.Connection):
    def __init__(self, *args, **keys):
        super().__init__(*args, **keys)
        self.written = None
        self.set_trace_callback(self._trace)

    def _trace(self, statement):
        found = _WRITE.match(statement)
        if statement.startswith("BEGIN"):
            self.written = None
        elif found and self.in_transaction:
            self.written = self.written or found[1]
        elif found:
            reach(f"before write to {found[1]}")

    def commit(self):
        around(super().commit, lambda: self.written and f"commit to {self.written}")()


def watch_postgresql():
    """The same points as on SQLite. Only the zygote calls this: the driver is slow to import, and no runner uses it."""
    import psycopg

    execute = psycopg.Cursor.execute

    def traced(cursor, query, *args, **keys):
        connection = cursor.connection
        found = _WRITE.search(query) if isinstance(query, str) else None
        if found and connection.autocommit:
            reach(f"before write to {found[1]}")
        elif found:
            vars(connection).setdefault("written", found[1])
        return execute(cursor, query, *args, **keys)

    def committed(connection):
        table = vars(connection).pop("written", None)
        return table and f"commit to {table}"

    psycopg.Cursor.execute = traced
    psycopg.Connection.commit = around(psycopg.Connection.commit, committed)


os.rename = around(os.rename, lambda source, target: f"rename to {_name(target)}")
os.replace = around(os.replace, lambda source, target: f"rename to {_name(target)}")
os.fsync = around(os.fsync, lambda descriptor: (name := _appended(descriptor)) and f"fsync of {name}")
subprocess.Popen = Popen
_connect = sqlite3.dbapi2.connect
sqlite3.dbapi2.connect = lambda *args, **keys: _connect(*args, **keys, factory=Connection)
