"""A kill between two steps repeats neither."""

import os
import signal

import pytest

from runs.card.records.folder import AttemptFolder
from tests.support.card_steps import files_by_commit, in_steps, worked, worker
from tests.support.lab import wait_for
from tests.support.missions import definition, until

pytestmark = pytest.mark.slow

EACH_ONCE = [("one", ["one.txt"]), ("two", ["two.txt"]), ("three", ["three.txt"])]


def test_a_server_that_is_killed_between_two_steps_repeats_neither(lab, serve):
    server = serve()
    work = worker(one=f"{until('go')}; touch one.txt")
    mission = definition(work, cards=[in_steps("one", "two", "three")], progression="single_step")
    server.post("missions", {"project_id": 1, "definition": mission}, code=201)

    def kill():
        os.killpg(server.process.pid, signal.SIGKILL)
        server.process.wait()

    def decide(times):
        for _ in range(times):
            wait_for(lambda: "waits for Advance" in server.get("missions/1")["status_message"])
            before = server.get("decisions?mission=1")
            server.post("missions/1/advance")
            wait_for(lambda before=before: server.get("decisions?mission=1") != before)

    # The first step ends while there is no server to record it.
    decide(1)
    wait_for(lambda: worked(lab))
    kill()
    (lab.out / "go").touch()
    wait_for(lambda: list(lab.home.glob("missions/1/**/result.json")))
    server.start()

    # The second is recorded, and the third is yet to be ordered.
    decide(3)
    assert [each["state"] for each in server.get("cards/1")["steps"][:2]] == ["done", "done"]
    assert worked(lab) == ["one", "two"]
    kill()
    server.start()

    decide(5)
    assert server.get("missions/1")["status"] == "completed"
    assert worked(lab) == ["one", "two", "three"]
    assert files_by_commit(lab, "pawl/mission-1") == EACH_ONCE


def test_a_runner_that_is_killed_after_one_steps_agent_or_before_the_next_ones_repeats_neither(bridge):
    hangs = "if mkdir $OUT/{0}-once 2>/dev/null; then echo > $OUT/{0}; sleep 300; fi"
    gate = hangs.format("gate")
    setup = f"if test -e $OUT/is-second; then {hangs.format('setup')}; fi"
    bridge.submit(worker(), cards=[in_steps("one", "two", "three")], gate=f"{gate}; touch $OUT/is-second", setup=setup)

    for number, where in ((1, "gate"), (2, "setup")):
        bridge.started(where)
        lock = AttemptFolder.of(bridge.mission.pk, number).path / "run.lock"
        os.kill(int(lock.read_text()), signal.SIGKILL)

    assert bridge.settle() == "completed"
    assert bridge.ends()[:4] == ["work complete", "work lost", "work complete", "work complete"]
    assert worked(bridge.lab) == ["one", "two", "three"]
    assert files_by_commit(bridge.lab, bridge.mission.branch) == EACH_ONCE
