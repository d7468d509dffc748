"""`pawl run` on a real disk that fills up."""

import json
import signal

import pytest

from tests.support.lab import LOWER, wait_for
from tests.support.missions import until

pytestmark = pytest.mark.slow
COUNT = "echo {iter} >> $OUT/paid"
PAUSE = f"echo > $OUT/reached; {until('go')}"
AGENT = f"{COUNT}; {LOWER}; test {{iter}} != 2 || {{ {PAUSE}; echo Its last words; }}"


def run_until_full(lab, disks, disk):
    """Start the run, fill the disk at the pause, and return the runner once it says that it waits."""
    disks.mount(disk)
    lab.folder = disks.view(lab.folder)
    with (lab.out / "said").open("w") as said:
        runner = lab.spawn("run", "x", stdout=said, stderr=said)
    lab.noted("reached")
    disks.fill(disk)
    (lab.out / "go").touch()
    wait_for(lambda: f"Waiting for space on the disk at {disk}" in (lab.out / "said").read_text())
    return runner


def paid(lab):
    return sorted((lab.out / "paid").read_text().split())


@pytest.mark.parametrize("parallel", [1, 2])
@pytest.mark.parametrize("full", ["repo", "home"])
def test_a_run_says_that_it_waits_for_room_and_then_judges_the_change(lab, disks, full, parallel):
    lab.experiment(AGENT, n=2, iteration={"parallel": parallel})
    runner = run_until_full(lab, disks, lab.base / full)
    status = json.loads(lab.pawl("status", "x", "--json").stdout)
    disks.free(lab.base / full)

    assert status["status"] == "running"
    assert f"waiting for space on the disk at {lab.base / full}" in json.dumps(status)
    assert runner.wait() == 0
    assert paid(lab) == ["1", "2"]
    assert lab.kept() == "98"
    assert lab.artifact(2, "agent.stdout") == "Its last words\n"
    numbers = [event["seq"] for event in lab.lines("events.jsonl")]
    assert numbers == list(range(1, len(numbers) + 1))


def test_a_gate_that_a_full_disk_has_failed_counts_for_nothing(lab, disks):
    gate = f"bash score.sh | grep -q 100 || {{ {PAUSE}; echo built > built; }}"
    lab.experiment(f"{COUNT}; {LOWER}", gate={"command": gate})
    runner = run_until_full(lab, disks, lab.home)
    disks.free(lab.home)

    assert runner.wait() == 0
    assert lab.outcomes() == ["merged"]
    assert "flaky" not in (lab.out / "said").read_text()


def test_a_change_that_itself_fills_the_disk_is_invalid_and_the_run_goes_on(lab, disks):
    lab.experiment(n=2, gate={"command": "! bash score.sh | grep -q 99 || cat /dev/zero > endless"})
    disks.mount(lab.home, "8m")
    first, second = lab.run()

    assert first["outcome"] == "invalid"
    assert "filled this disk 3 times in a row" in first["notes"]
    assert second["outcome"] == "merged"


def test_no_agent_starts_while_the_repository_has_no_room_for_its_change(lab, disks):
    lab.experiment(f"{COUNT}; {LOWER}", objective={"command": f"{PAUSE}; bash score.sh"})
    runner = run_until_full(lab, disks, lab.repo / ".git")

    assert not (lab.out / "paid").exists()
    disks.free(lab.repo / ".git")
    assert runner.wait() == 0
    assert lab.outcomes() == ["merged"]


@pytest.mark.parametrize(("ending", "code"), [("limit", 1), ("request", 0), ("signal", 130)])
@pytest.mark.parametrize("full", ["repo", "home"])
def test_a_wait_can_be_ended_and_resume_saves_the_change(lab, disks, full, ending, code):
    lab.env["PAWL_OUTAGE_LIMIT"] = "1s" if ending == "limit" else "1h"
    lab.experiment(AGENT, n=2)
    runner = run_until_full(lab, disks, lab.base / full)
    if ending == "request":
        lab.pawl("stop", "x", "--now")
    elif ending == "signal":
        runner.send_signal(signal.SIGINT)

    assert runner.wait() == code
    assert ("The disk is full" in (lab.out / "said").read_text()) == (ending == "limit")
    disks.free(lab.base / full)
    lab.pawl("resume", "x")
    assert lab.outcomes() == ["merged", "killed", "merged"]
    assert "+98" in lab.artifact(2, "changes.diff")


def test_a_reply_counts_though_its_output_could_never_be_written(lab, disks):
    lab.env["PAWL_OUTAGE_LIMIT"] = "1s"
    reply = json.dumps({"type": "result", "result": "Done.", "total_cost_usd": 1})
    lab.experiment(f"{COUNT}; {LOWER}; {PAUSE}; echo '{reply}'", n=5, agent={"format": "claude"}, budget={"usd": 2})
    run_until_full(lab, disks, lab.repo).wait()
    disks.free(lab.repo)
    lab.pawl("resume", "x")

    assert lab.state()["stop_reason"] == "budget"
    assert paid(lab) == ["1", "2"]


def test_a_run_that_waits_for_its_disk_lets_others_measure(lab, disks):
    noisy = "echo $(( $(cat value.txt) * 100 + RANDOM % 20 ))"
    lab.experiment(name="y", objective={"command": noisy})
    lab.experiment(objective={"command": f"test -e $OUT/one && {{ {PAUSE}; }}; touch $OUT/one; {noisy}"})
    runner = run_until_full(lab, disks, lab.folder)

    lab.pawl("run", "y")
    assert runner.poll() is None
    disks.free(lab.repo / ".pawl/x")
    assert runner.wait() == 0
