"""Writing a backup while Pawl goes on working."""

import os
import shutil
import sqlite3
import tarfile
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from importlib.metadata import version
from pathlib import Path
from tempfile import SpooledTemporaryFile, TemporaryDirectory

from control import database
from control.backups import layout
from runs.errors import ConflictError, PawlError
from runs.files.atomic import replacing
from runs.home import pawl_home


def require_something_to_save() -> None:
    if not database.is_postgresql() and not database.sqlite_path().exists():
        raise PawlError(f"{database.sqlite_path()}: there is no database to save. Check PAWL_HOME.")


def save(target: Path, warn: Callable[[str], None]) -> int:
    """The database goes first, as of one moment. So the files are never behind the rows, which can catch up."""
    home = pawl_home()
    if target.exists() and not (target.is_file() and layout.read_manifest(target)):
        raise ConflictError(f"{target}: it exists, and is not a backup of Pawl's. Give another name.")
    if target.resolve().is_relative_to(home):
        raise PawlError(f"{target}: a backup inside PAWL_HOME is lost along with it. Give a path outside.")
    if not target.parent.is_dir():
        raise PawlError(f"{target.parent}: no such folder. Make it, or give another path.")
    with TemporaryDirectory(prefix=layout.STAGING, dir=home) as staging:
        manifest = Path(staging, layout.MANIFEST)
        manifest.write_text(
            layout.Manifest(version=version("pawl-control"), database=layout.engine()).model_dump_json()
        )
        copy = _copy_database(Path(staging))
        with replacing(target) as file:
            os.fchmod(file.fileno(), 0o600)
            with tarfile.open(fileobj=file, mode="w:gz", compresslevel=6) as archive:
                _add(archive, manifest, manifest.name)
                _add(archive, copy, copy.name)
                for path in _contents(home, warn):
                    with suppress(FileNotFoundError):  # a run has renamed or removed it since
                        _add(archive, path, str(path.relative_to(home)))
                return sum(member.isfile() for member in archive.getmembers()) - 1


def _copy_database(folder: Path) -> Path:
    if database.is_postgresql():
        from control.backups import postgresql

        postgresql.dump(folder / layout.DUMP)
        return folder / layout.DUMP
    copy = folder / database.SQLITE_FILE
    try:
        with closing(sqlite3.connect(database.sqlite_path(), timeout=30)) as live:
            live.execute("VACUUM INTO ?", [str(copy)])
    except sqlite3.Error as error:
        raise database.failure(error) from None
    return copy


def _contents(folder: Path, warn: Callable[[str], None]) -> Iterator[Path]:
    for path in sorted(folder.glob("*")):
        if folder == pawl_home() and (layout.is_transient(path.name) or path.name.startswith(database.SQLITE_FILE)):
            continue
        if path.is_symlink():
            warn(f"{path}: a link, so it is left out.")
        elif path.is_dir():
            yield path
            yield from _contents(path, warn)
        elif path.is_file():
            yield path


def _add(archive: tarfile.TarFile, path: Path, name: str) -> None:
    member, status = tarfile.TarInfo(name), path.stat()
    member.mode, member.mtime = status.st_mode & 0o700, int(status.st_mtime)
    if path.is_dir():
        member.type = tarfile.DIRTYPE
        archive.addfile(member)
        return
    # tar writes a size before the content, and a run may still be writing to the file.
    with path.open("rb") as source, SpooledTemporaryFile(2**24) as copy:
        shutil.copyfileobj(source, copy)
        member.size = copy.tell()
        copy.seek(0)
        archive.addfile(member, copy)
