"""How the runners of a machine reach its pacer, the process that keeps their requests' places in the database.

Each request to a model has one connection to the pacer's socket. It sends a `PlaceWanted`, is sent `PlaceNews`, and
gives the place up by closing. So a runner that dies gives up all of its own.
"""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from runs.files.documents import Document
from runs.home import pawl_home


class PlaceWanted(Document):
    key: str  # the same each time that this request asks
    route: str
    attempt: int | None = None
    waited: float = 0  # seconds so far, by which it keeps its turn
    is_held: bool = False  # a pacer before this one gave it its place


class PlaceNews(Document):
    state: Literal["waiting", "held", "revoked"]
    what: str = ""  # completes "it waits for"


def as_line(message: PlaceWanted | PlaceNews) -> bytes:
    return message.model_dump_json().encode() + b"\n"


def pacer_folder() -> Path:
    """Only Pawl's user can enter it, and the sandbox hides it."""
    folder = pawl_home() / "pacer"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


@contextmanager
def socket_path() -> Iterator[str]:
    """A name for the socket that is short enough, however long PAWL_HOME is. It holds for the length of the block."""
    folder = os.open(pacer_folder(), os.O_PATH)
    try:
        yield f"/proc/self/fd/{folder}/socket"
    finally:
        os.close(folder)


@contextmanager
def wanting_a_pacer() -> Iterator[None]:
    """Have the server or the worker keep a pacer running for the length of the block."""
    with (pacer_folder() / "wanted.lock").open("ab") as file:
        fcntl.flock(file, fcntl.LOCK_SH)
        yield


def is_pacer_wanted() -> bool:
    try:
        with (pawl_home() / "pacer/wanted.lock").open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except FileNotFoundError:
        return False
    except BlockingIOError:
        return True
    return False
