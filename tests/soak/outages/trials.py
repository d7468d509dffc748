"""Which fault strikes where, and what must hold afterwards."""

import time
from contextlib import suppress
from dataclasses import dataclass

import httpx

from tests.soak.checks import require
from tests.soak.outages.faults import FAULTS
from tests.soak.outages.runs import Card, Iteration

_PATIENCE = 150


@dataclass(frozen=True)
class Trial:
    database: str
    fault: str
    step: str

    def __str__(self):
        return f"{self.database}: {self.fault} at {self.step}"

    def play(self, world):
        """Returns whether the run has asked a question. Raises BrokenError if a promise is broken."""
        fault = FAULTS[self.fault]
        run = Iteration(world) if self.step.startswith("iteration") else Card(world)
        bystander = Card(world, project=2)
        others_can_go_on = world.database not in fault.stops_all_on
        held = world.lab.out / "wires/held"

        held.with_name(f"{run.name} {self.step}").touch()
        world.offer_work_to("one")
        run.start()
        _until(held.exists, "the step is never reached")
        world.offer_work_to("two")
        if not others_can_go_on:
            bystander.start()
        with fault.strike(world):
            end = time.monotonic() + fault.seconds
            if not fault.holds_the_start:
                held.unlink()
            if others_can_go_on:
                bystander.start()
                _until(bystander.has_ended, "another run doesn't go on meanwhile")
            time.sleep(max(end - time.monotonic(), 0))
        held.unlink(missing_ok=True)

        _until(lambda: run.has_ended() and bystander.has_ended(), "it never ends")
        _until(lambda: not world.runners(), "a runner is left")
        _until(run.shows_all_it_has_spent, "a reply is never counted", patience=30)
        _until(lambda: world.server.http.get("/healthz").is_success, "the server stays unwell")
        require(not bystander.check(), "the other run has asked a question")
        require("Traceback" not in world.logs(), f"a log has a traceback: {world.logs()[-3000:]}")
        return run.check()


def matrix():
    return [
        Trial(database, fault.name, step)
        for fault in FAULTS.values()
        for database in fault.databases
        for kind in (Card, Iteration)
        for step in (kind.starts if fault.holds_the_start else kind.steps)
    ]


def _until(condition, complaint, patience=_PATIENCE):
    give_up = time.monotonic() + patience
    while True:
        with suppress(httpx.HTTPError):  # while its database is down
            if condition():
                return
        require(time.monotonic() < give_up, complaint)
        time.sleep(0.2)
