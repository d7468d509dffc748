"""The outages. Each is a context: it strikes as the block begins, and is over when the block ends."""

import signal
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass

from tests.soak.outages.world import LEASE

BOTH = ("sqlite", "postgresql")
FLEET = ("postgresql",)


@dataclass(frozen=True)
class Fault:
    name: str
    databases: tuple[str, ...]
    strike: Callable
    seconds: float = 3  # the least that it lasts
    stops_all_on: tuple[str, ...] = ()  # the databases with which no run can go on meanwhile
    holds_the_start: bool = False  # the fault is that the runner is held, so it strikes only there


@contextmanager
def full(world, folder):
    world.disks.fill(folder)
    try:
        yield
    finally:
        world.disks.free(folder)


@contextmanager
def between(begin, end):
    begin()
    try:
        yield
    finally:
        end()


def frozen(world):
    worker = world.workers["one"]
    return between(lambda: worker.send_signal(signal.SIGSTOP), lambda: worker.send_signal(signal.SIGCONT))


def database_down(world):
    return between(lambda: world.postgres.control("stop"), lambda: world.postgres.control("start"))


FAULTS = {
    fault.name: fault
    for fault in (
        Fault("repository full", BOTH, lambda world: full(world, world.lab.repo)),
        Fault("home full", BOTH, lambda world: full(world, world.home), stops_all_on=("sqlite",)),
        Fault("remote away", FLEET, lambda world: between(world.remote.stop, world.remote.start)),
        Fault("remote hangs", FLEET, lambda world: between(world.remote.hang, world.remote.thaw), seconds=6),
        Fault("worker frozen", FLEET, frozen, seconds=LEASE + 3),
        Fault("database restart", FLEET, database_down, stops_all_on=FLEET),
        Fault("slow start", BOTH, lambda world: between(list, list), seconds=25, holds_the_start=True),
    )
}
