"""Whether this machine and this installation are fit to work. Nothing here changes anything, or runs an agent."""

import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from urllib.parse import urlsplit

from django.db import Error, connection
from django.db.migrations.executor import MigrationExecutor
from django.template.defaultfilters import filesizeformat

from control import database, installation
from control.models import Delivery, Destination, Project
from runs.agents.programs import PROGRAMS
from runs.agents.settings import installed
from runs.errors import PawlError, explain
from runs.files import lock
from runs.files.text import printable
from runs.git.command import Git
from runs.git.repository import Repository
from runs.home import pawl_home
from runs.process import sandbox

_GIT = (2, 38)
_LOW_DISK = 2**30


class Level(StrEnum):
    OK = "ok"
    NOTE = "note"
    WARNING = "warning"
    ERROR = "error"


@dataclass(frozen=True)
class Check:
    name: str
    level: Level
    words: str


def everything() -> list[Check]:
    checks = [_git(), *_programs(), *_home(), *_server(), *_database()]
    return [Check(check.name, check.level, printable(check.words)) for check in checks]


def _git() -> Check:
    remedy = "Install git {}.{} or later.".format(*_GIT)
    if not shutil.which("git"):
        return Check("git", Level.ERROR, f"not on the PATH. {remedy}")
    version = Git.at(pawl_home())("--version")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < _GIT:
        return Check("git", Level.ERROR, f"{version} is too old. {remedy}")
    return Check("git", Level.OK, version)


def _programs() -> Iterator[Check]:
    for preset, path in installed().items():
        where = f"installed at {path}" if path else "not installed"
        yield Check(preset, Level.OK if path else Level.NOTE, f"{PROGRAMS[preset].title}: {where}")
    if gh := shutil.which("gh"):
        yield Check("gh", Level.OK, f"installed at {gh}")
    else:
        yield Check("gh", Level.NOTE, "not installed, so branches are pushed with no pull request")
    why_not = sandbox.unavailable_reason()
    yield Check("sandbox", Level.WARNING if why_not else Level.OK, why_not or "bubblewrap works")


def _home() -> Iterator[Check]:
    home = pawl_home()
    if home.stat().st_mode & 0o077:
        yield Check("home", Level.WARNING, f"{home}: other users can look inside. Run `chmod 700` on it.")
    else:
        yield Check("home", Level.OK, str(home))
    free = shutil.disk_usage(home).free
    if free < _LOW_DISK:
        remedy = "A full disk stops every run: free some space, or shorten the retention."
        yield Check("disk", Level.WARNING, f"{filesizeformat(free)} free. {remedy}")
    else:
        yield Check("disk", Level.OK, f"{filesizeformat(free)} free")


def _server() -> Iterator[Check]:
    if lock.is_held(pawl_home() / "serve.lock"):
        yield Check("server", Level.OK, f"up at {installation.address()}")
    else:
        yield Check("server", Level.NOTE, "not running, so no notification is sent. `pawl serve` starts it.")
    for origin in installation.addresses():
        if origin.startswith("http:") and urlsplit(origin).hostname not in ("127.0.0.1", "localhost", "::1"):
            yield Check("origin", Level.WARNING, f"{origin} carries passwords in the clear. Put a TLS proxy in front.")


def _database() -> Iterator[Check]:
    if not database.is_postgresql() and not database.sqlite_path().exists():
        yield Check("database", Level.NOTE, "none yet. `pawl serve` makes it.")
        return
    try:
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            yield Check("database", Level.NOTE, f"{database.label()} is behind this version. `pawl serve` upgrades it.")
            return
        if connection.vendor == "sqlite":
            with connection.cursor() as cursor:
                (verdict,) = cursor.execute("PRAGMA quick_check(1)").fetchone()
            if verdict != "ok":
                raise Error(verdict)
        yield Check("database", Level.OK, database.label())
        yield from map(_repository, Project.objects.all())
        yield from map(_destination, Destination.objects.all())
    except Error as error:
        yield Check("database", Level.ERROR, str(database.failure(error)))


def _repository(project: Project) -> Check:
    try:
        Repository.containing(Path(project.path)).head()
    except (PawlError, OSError) as error:
        return Check("repository", Level.WARNING, explain(error))
    return Check("repository", Level.OK, project.path)


def _destination(destination: Destination) -> Check:
    latest = destination.deliveries.exclude(state=Delivery.State.PENDING, error="").first()
    if latest and latest.error:
        return Check("notify", Level.WARNING, f"{destination} didn't take its last message: {latest.error}")
    return Check("notify", Level.OK, f"{destination} ({destination.masked_url})")
