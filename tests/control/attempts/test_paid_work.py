"""Once a card's agent has answered, it isn't paid again for that answer, whatever fails next."""

import os
import signal

import pytest

from control.services import cards, missions
from tests.support.lab import wait_for
from tests.support.missions import DONE, PASS, WRITE, card, definition, until

pytestmark = pytest.mark.slow
COUNT = 'echo "$PAWL_CARD $PAWL_PHASE" >> $OUT/paid'
WORKER = f"{COUNT}; {WRITE}; {DONE}"
PAUSE = f"echo > $OUT/reached; {until('go')}"
KILL_THE_RUNNER = f"test -e $OUT/go || kill -{signal.SIGKILL} $PPID"


def paid(lab):
    return (lab.out / "paid").read_text().splitlines()


def pause_in_the_gate(bridge, worker=WORKER):
    bridge.submit(worker, gate=PAUSE)
    bridge.started("reached")
    missions.pause(bridge.mission, by=bridge.owner, now=True)
    bridge.settle()
    (bridge.lab.out / "go").touch()


def resume(bridge):
    missions.resume(bridge.mission, by=bridge.owner)
    return bridge.settle()


def test_a_card_that_is_paused_in_its_gate_goes_on_from_there(bridge):
    pause_in_the_gate(bridge)

    assert resume(bridge) == "completed"
    assert bridge.ends() == ["work stopped", "work complete", "land complete"]
    assert paid(bridge.lab) == ["a build"]
    assert "Did it." in bridge.lab.git("log", "-1", bridge.mission.branch)
    assert "+1" in bridge.file(2, "changes.diff")


def test_an_answer_lapses_when_a_person_edits_its_card(bridge):
    pause_in_the_gate(bridge)
    cards.edit(bridge.card(), {"brief": "Do something else."}, by=bridge.owner)

    assert resume(bridge) == "completed"
    assert len(paid(bridge.lab)) == 2


def test_a_machine_that_keeps_failing_after_the_agent_costs_one_run_and_asks_once(bridge):
    assert bridge.run(WORKER, gate=KILL_THE_RUNNER) == "waiting"
    assert bridge.question().kind == "machine"
    (bridge.lab.out / "go").touch()

    assert bridge.answer("retry") == "completed"
    assert paid(bridge.lab) == ["a build"]
    assert bridge.landed() == {"a.txt": "1"}


def test_a_second_auditor_is_asked_though_the_first_was_cut_short_after_its_verdict(bridge):
    teardown = f"! grep -q audit $OUT/paid || {{ {KILL_THE_RUNNER}; }}"
    bridge.submit(WORKER, auditor=f"{COUNT}; {PASS}", teardown=teardown, cards=[card("a", reviews=2)])
    bridge.until(lambda: "review lost" in bridge.ends())
    (bridge.lab.out / "go").touch()

    assert bridge.settle() == "completed"
    assert paid(bridge.lab) == ["a build", "a audit", "a audit"]


@pytest.fixture
def held_up(lab, disks, serve):
    """A server whose mission's worker has answered, and finds the repository's disk full."""
    disks.mount(lab.repo)
    server = serve()
    server.post("missions", {"project_id": 1, "definition": definition(f"{WORKER}; {PAUSE}")}, code=201)
    lab.noted("reached")
    disks.fill(lab.repo)
    (lab.out / "go").touch()
    wait_for(lambda: f"“a” waits for space on the disk at {lab.repo}" in server.get("missions/1")["status_message"])
    return server


def finishes(server):
    wait_for(lambda: server.get("missions/1")["status"] == "completed")
    assert server.lab.git("show", "pawl/mission-1:a.txt") == "1"
    assert paid(server.lab) == ["a build"]


def test_a_card_waits_for_room_and_goes_on_by_itself(lab, disks, held_up):
    disks.free(lab.repo)

    finishes(held_up)
    assert held_up.get("attempts?mission=1")["count"] == 2


def test_a_runner_that_stops_waiting_leaves_its_change_for_the_next(lab, disks, held_up):
    folder = lab.home / "missions/1/attempts/0001"
    os.kill(int((folder / "run.lock").read_text()), signal.SIGTERM)
    wait_for(lambda: not (folder / "waiting.json").exists())
    held_up.post("missions/1/pause", {"now": True})
    disks.free(lab.repo)
    wait_for(lambda: held_up.get("attempts/1")["outcome"])
    held_up.post("missions/1/resume")

    finishes(held_up)


def test_a_mission_that_waits_for_room_can_be_cancelled(lab, disks, held_up):
    assert held_up.post("missions/1/cancel")["status"] == "cancelled"

    wait_for(lambda: not (lab.home / "missions/1/attempts/0001/waiting.json").exists())
    disks.free(lab.repo)
    wait_for((lab.home / "missions/1/attempts/0001/result.json").exists)
    assert not list(lab.home.glob("checkouts/*/*/claim.json"))
