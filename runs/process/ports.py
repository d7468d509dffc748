"""Ports for a checkout's servers, and finding out which ports a runner's processes listen on."""

import errno
import socket
import zlib
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

import psutil

from runs.errors import PawlError

BLOCK_SIZE = 10
_FIRST_PORTS = range(20000, 32760, BLOCK_SIZE)  # below those that Linux hands out by itself


@dataclass(frozen=True)
class PortBlock:
    """Ten ports that no other checkout is given until `release`.

    The reservation is a socket with an abstract name. That name is shared by just those who share the ports, whatever
    their user or PAWL_HOME, and the kernel frees it when its holder dies.
    """

    first: int
    _reservation: socket.socket

    def release(self) -> None:
        self._reservation.close()


def reserve(owner: bytes) -> PortBlock:
    """A block whose ports are all free. The same `owner` tends to get the same block."""
    start = zlib.crc32(owner) % len(_FIRST_PORTS)
    for first in (*_FIRST_PORTS[start:], *_FIRST_PORTS[:start]):
        if block := reserve_again(first):
            if all(_is_free(port) for port in range(first, first + BLOCK_SIZE)):
                return block
            block.release()
    raise PawlError(
        f"No {BLOCK_SIZE} ports in a row are free between {_FIRST_PORTS.start} and {_FIRST_PORTS.stop}, "
        "so a checkout can't have its $PAWL_PORT. Stop some servers, or run fewer attempts at once."
    )


def reserve_again(first: int) -> PortBlock | None:
    """This block, on which a dead runner's servers may still listen. None if another checkout has it."""
    reservation = socket.socket(socket.AF_UNIX)
    try:
        reservation.bind(f"\0pawl-ports-{first}")
    except OSError as error:
        reservation.close()
        if error.errno == errno.EADDRINUSE:
            return None
        raise
    return PortBlock(first, reservation)


def _is_free(port: int) -> bool:
    for family in (socket.AF_INET, socket.AF_INET6):
        try:
            with socket.socket(family) as trial:
                trial.bind(("", port))
        except OSError as error:
            if error.errno != errno.EAFNOSUPPORT:  # a machine without IPv6
                return False
    return True


def listened_on(runners: Collection[int]) -> dict[int, set[int]]:
    """For each of these pids, the TCP ports on which its descendants listen."""
    children = defaultdict(list)
    for pid in psutil.pids():
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            children[process.ppid()].append(process)
    ports: dict[int, set[int]] = {runner: set() for runner in runners}
    for runner in runners:
        below = list(children[runner])
        for process in below:
            below += children[process.pid]
            with suppress(psutil.Error):
                sockets = process.net_connections("tcp")
                ports[runner] |= {each.laddr.port for each in sockets if each.status == psutil.CONN_LISTEN}
    return ports
