"""Doing one mission's work in the command that follows it, for as long as no server is up."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from django.db import Error, connection

from control import database
from control.cli import leaving
from control.cli.terminal import say
from control.daemon.engine import Engine
from control.fleet.item_guard import is_database_away
from control.models import Mission
from runs.card.records.folder import AttemptFolder, mission_folder
from runs.errors import PawlError
from runs.files import lock
from runs.home import pawl_home
from runs.outages import outage_limit


def is_served() -> bool:
    return lock.is_held(pawl_home() / "serve.lock")


class DatabaseOutage:
    """Lets a loop go on while the database is away, locked or full, for as long as a runner would wait."""

    def __init__(self, speaks_aside: bool = False) -> None:
        self._speaks_aside = speaks_aside
        self._give_up: float | None = None

    @contextmanager
    def waited_out(self) -> Iterator[None]:
        """For one turn of the loop."""
        try:
            yield
        except Error as error:
            if not is_database_away(error):
                raise
            if self._give_up is None:
                self._give_up = time.monotonic() + outage_limit()
                words = f"Waiting, since {database.trouble(error)}. The work then goes on by itself."
                say(words, aside=self._speaks_aside)
            if time.monotonic() > self._give_up:
                raise
            connection.close()
            time.sleep(1)
        else:
            self._give_up = None


class StandInServer:
    """Starts no other run's work, hands its runners over to a server that comes up, and otherwise leaves none."""

    def __init__(self, mission: Mission) -> None:
        self._mission = mission
        self._engine: Engine | None = None
        self._turn: BinaryIO | None = None  # of the commands that follow a mission, one does its work

    def tick(self) -> None:
        if is_served():
            self._retire()
        elif not self._engine:
            folder = mission_folder(self._mission.pk)
            folder.mkdir(parents=True, exist_ok=True)
            self._turn = lock.acquire(folder / "follow.lock")
            self._engine = Engine(only=self._mission.pk) if self._turn else None
        if self._engine:
            self._engine.tick()

    def close(self) -> None:
        """Stop the mission's agents: with nobody left to watch, they must not go on spending."""
        is_in_charge = self._engine and self._engine.card_supervisor and not is_served()
        if is_in_charge and leaving.stop_mission(self._mission):
            with suppress(Error, PawlError, OSError):  # the files keep the results for whoever comes next
                self._take_in_results()
        self._retire()

    def _take_in_results(self) -> None:
        """Record what the stopped runners have written. Where one died, another is started to save its work."""
        assert self._engine
        assert self._engine.card_supervisor
        folders = AttemptFolder.all_of(self._mission.pk)
        try:
            while self._engine.card_supervisor.tick(time.monotonic()):
                if not any(lock.is_held(folder.lock) for folder in folders):
                    self._engine.card_supervisor.tick(time.monotonic())  # for one that has ended just now
                    break
                time.sleep(0.03)
        finally:
            leaving.stop_mission(self._mission)

    def _retire(self) -> None:
        if self._engine:
            self._engine.retire()
        if self._turn:
            self._turn.close()
        self._engine = None
        self._turn = None
