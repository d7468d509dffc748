"""Loading a backup. All of it is unpacked and checked before anything in PAWL_HOME moves."""

import gzip
import os
import shutil
import sqlite3
import tarfile
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory, mkdtemp

from control import database
from control.backups import layout
from runs.errors import ConflictError, PawlError
from runs.files import lock
from runs.home import pawl_home


def load(source: Path, *, replace: bool) -> Path | None:
    """Returns the folder to which earlier data has been moved, if there was any."""
    _require_fit(source)
    home = pawl_home()
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    with ExitStack() as stack:
        _shut_others_out(home, stack)
        # Any command makes a key, so a home with nothing else is still unused.
        if not replace and any(path.name != "secret_key" for path in _data(home)):
            raise ConflictError(f"{home}: it holds data already. Use an empty PAWL_HOME, or add --replace.")
        staging = Path(stack.enter_context(TemporaryDirectory(prefix=layout.STAGING, dir=home)))
        _unpack(source, staging)
        _take_database(source, staging)
        aside = None
        if earlier := _data(home):
            aside = Path(mkdtemp(prefix=f"{layout.ASIDE}{datetime.now(UTC):%Y%m%d-%H%M%S}-", dir=home))
            for path in earlier:
                path.rename(aside / path.name)
        for path in _data(staging):
            path.rename(home / path.name)
        os.sync()
        return aside


def _require_fit(source: Path) -> None:
    manifest = layout.read_manifest(source)
    if manifest is None:
        raise PawlError(f"{source}: not a backup that this Pawl can read. Give a file that `pawl backup` wrote.")
    if manifest.database != layout.engine():
        remedy = "Unset PAWL_DATABASE_URL" if database.is_postgresql() else "Set PAWL_DATABASE_URL to an empty database"
        raise PawlError(f"{source}: it holds a {manifest.database} database. {remedy}, then try again.")


def _shut_others_out(home: Path, stack: ExitStack) -> None:
    """A server, a worker and a runner each hold a lock under PAWL_HOME. These two keep new ones from starting."""
    patterns = ("*.lock", "checkouts/*/*.lock", "missions/**/*.lock")
    busy = [path for pattern in patterns for path in home.glob(pattern) if lock.is_held(path)]
    for path in (home / "serve.lock", home / "migrate.lock"):
        if held := lock.acquire(path):
            stack.enter_context(held)
        else:
            busy.append(path)
    if busy:
        raise ConflictError(f"{home}: it is in use ({busy[0]} is held). Stop the server and every run, then try again.")


def _data(folder: Path) -> list[Path]:
    return [path for path in sorted(folder.iterdir()) if not layout.is_transient(path.name)]


def _unpack(source: Path, into: Path) -> None:
    try:
        with gzip.open(source) as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
            for member in archive:
                name = PurePosixPath(member.name)
                if name.is_absolute() or ".." in name.parts or not (member.isfile() or member.isdir()):
                    raise PawlError(
                        f"{source}: {member.name!r} is a link, a device or a path that leads out of PAWL_HOME, which "
                        "`pawl backup` never writes. Nothing was restored: use another backup."
                    )
                _write(archive, member, into / name)
            while stream.read(2**20):  # the checksum is at the very end
                pass
    except (*layout.UNREADABLE, gzip.BadGzipFile) as error:
        raise _damaged(source, error) from None
    (into / layout.MANIFEST).unlink()


def _write(archive: tarfile.TarFile, member: tarfile.TarInfo, path: Path) -> None:
    (path if member.isdir() else path.parent).mkdir(mode=0o700, parents=True, exist_ok=True)
    if content := archive.extractfile(member):
        with path.open("wb") as file:
            shutil.copyfileobj(content, file)
        path.chmod(member.mode & 0o700 | 0o600)


def _take_database(source: Path, staging: Path) -> None:
    copy = staging / (layout.DUMP if database.is_postgresql() else database.SQLITE_FILE)
    if not copy.is_file():
        raise _damaged(source, f"it has no {copy.name}")
    if database.is_postgresql():
        from control.backups import postgresql

        postgresql.require_empty()
        postgresql.load(copy)
        copy.unlink()
        return
    try:
        with closing(sqlite3.connect(copy)) as connection:
            (verdict,) = connection.execute("PRAGMA quick_check(1)").fetchone()
    except sqlite3.Error as error:
        verdict = error
    if verdict != "ok":
        raise _damaged(source, verdict)


def _damaged(source: Path, cause: object) -> PawlError:
    return PawlError(f"{source}: the backup is damaged ({cause}). Nothing was restored: use another backup.")
