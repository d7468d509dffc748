"""The canary in a mission: before any agent, once, and with one question."""

import pytest

from control.services import missions
from tests.runs.experiment.test_canary import python_project
from tests.support.missions import DONE, WRITE, definition

PAID = f"touch $OUT/paid; {WRITE}; {DONE}"


@pytest.mark.parametrize(
    "gate", [".venv/bin/pytest", pytest.param("python3 -m nothing_so_named", marks=pytest.mark.slow)]
)
def test_a_gate_that_cannot_run_stops_the_mission_before_any_agent_with_one_question(bridge, gate):
    bridge.submit(PAID, cards=["a", "b", "c"], gate=gate, canary=True)
    bridge.settle()
    (question,) = bridge.mission.questions.unanswered()
    assert question.kind == "checks"
    assert "can't run" in question.text
    assert gate.split()[-1] in question.text
    assert not (bridge.lab.out / "paid").exists()
    assert [card.load_progress().charged for card in bridge.mission.cards.all()] == [0, 0, 0]


@pytest.mark.slow
def test_a_retry_finds_a_program_that_has_been_installed_since(bridge):
    bridge.submit(PAID, gate="bash $OUT/check", canary=True)
    bridge.settle()
    (bridge.lab.out / "check").write_text("grep -qx 100 value.txt\n")
    missions.answer(bridge.mission.questions.get(), "retry", "", by=bridge.owner)
    bridge.settle()
    assert bridge.mission.status == "completed"
    assert "can't be relied on" not in "".join(bridge.mission.warnings)


@pytest.mark.slow
def test_a_person_may_go_on_with_a_gate_that_a_card_is_to_write(bridge):
    bridge.submit(f"echo true > check.sh; {DONE}", gate="bash check.sh", canary=True)
    bridge.settle()
    missions.answer(bridge.mission.questions.get(), "proceed", "", by=bridge.owner)
    bridge.settle()
    assert bridge.mission.status == "completed"


@pytest.mark.slow
def test_a_red_gate_may_be_the_task_and_the_terminal_says_so(lab):
    lab.write({"m.toml": definition(gate="test -e a.txt", canary=True)})
    done = lab.pawl("mission", "run", "m.toml")
    assert "(the canary)" in done.stdout
    assert "red on the untouched code" in done.stderr
    assert "Mission 1 is completed" in done.stdout


@pytest.mark.slow
def test_cards_side_by_side_share_one_canary_whose_warnings_reach_the_page(bridge, client):
    bridge.submit(cards=["a", "b", "c"], gate="false | tail", canary=True)
    bridge.settle()
    assert bridge.mission.events.filter(kind="canary").count() == 1
    client.force_login(bridge.owner)
    assert "pipe into `tail`" in client.get(bridge.mission.get_absolute_url()).text


@pytest.mark.slow
@pytest.mark.parametrize("gate", ["python tests/check.py", "test -e a.txt && python tests/check.py"])
def test_a_worker_that_breaks_an_editable_package_does_not_land(lab, gate):
    (python_project(lab) / "shop.pth").write_text(f"{lab.repo}/src\n")
    worker = f"{WRITE}; echo 'raise SystemError' > src/shop/__init__.py; {DONE}"
    lab.write({"m.toml": definition(worker, gate=gate, canary=True, limits={"max_attempts": 1})})
    done = lab.pawl("mission", "run", "m.toml")
    assert "SystemError" in done.stdout
    assert lab.git("rev-parse", "pawl/mission-1") == lab.git("rev-parse", "main")
