"""Agents that hang, fail, flood or leave things running."""

import os
import signal
import subprocess

import pytest

from runs.files.log import CAP
from tests.support.lab import LOWER, PAWL, is_alive, wait_for

pytestmark = pytest.mark.slow

HANG = "echo 1 > value.txt; echo $$ > $OUT/agent; sleep 300"


@pytest.mark.parametrize(
    "leftover",
    [
        "sleep 300 & echo $! > $OUT/pid",
        "(setsid env -i sleep 300 & echo $! > $OUT/pid)",
        "trap '' TERM; nohup sleep 300 & echo $! > $OUT/pid",
    ],
)
def test_the_attempt_ends_with_the_agent_and_so_does_every_descendant(lab, leftover):
    lab.experiment(f"{leftover}; {LOWER}", gate={"command": '! { test -e $OUT/pid && kill -0 "$(cat $OUT/pid)"; }'})
    assert [(r["outcome"], r["agent_killed_by_budget"]) for r in lab.run()] == [("merged", False)]
    assert not is_alive(int(lab.noted("pid")))


def test_what_setup_starts_lives_until_teardown_ends(lab):
    alive = 'sleep .1; kill -0 "$(cat $OUT/pid)"'
    lab.experiment(
        f"{alive} && {LOWER}",
        setup={"command": "(while echo chatter; do sleep .01; done) & echo $! > $OUT/pid"},
        gate={"command": alive},
        teardown={"command": f"{alive} && echo up >> $OUT/teardowns"},
    )
    assert lab.run()[0]["outcome"] == "merged"
    assert lab.noted("teardowns").split() == ["up"] * 3  # the baseline's, the agent's and the judge's
    assert not is_alive(int(lab.noted("pid")))


def test_a_process_that_the_callers_shell_started_is_not_ended(lab):
    lab.experiment("sleep 300 & " + LOWER)
    subprocess.run(["bash", "-c", f"sleep 300 & echo $! > $OUT/pid; exec {PAWL} run x"], cwd=lab.repo, env=lab.env)
    assert lab.outcomes() == ["merged"]
    assert is_alive(int(lab.noted("pid")))


def test_a_change_left_by_an_agent_that_ran_out_of_time_or_failed_is_still_scored(lab):
    lab.experiment(f"{LOWER}; test {{iter}} = 1 && sleep 300; exit 7", n=2, iteration={"budget": "1s"})
    ends = [(r["outcome"], r["agent_exit"], r["agent_killed_by_budget"]) for r in lab.run()]
    assert ends == [("merged", None, True), ("merged", 7, False)]


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGHUP, 129)])
def test_a_signal_saves_half_done_work_and_starts_no_new_agent(lab, number, code):
    lab.experiment(HANG, n=5, teardown={"command": "echo down >> $OUT/teardowns"})
    runner = lab.spawn("run", "x")
    agent = int(lab.noted("agent"))
    os.killpg(runner.pid, number)
    assert runner.wait() == code
    assert not is_alive(agent)
    assert lab.outcomes() == ["killed"]
    assert "+1\n" in lab.artifact(1, "changes.diff")
    assert lab.kept() == "100"
    assert len(lab.noted("teardowns").split()) == 2
    assert (lab.status(), lab.state()["run_iterations_completed"]) == ("stopped", 0)


def test_a_signal_while_the_scorer_runs_merges_nothing(lab):
    lab.commit({"score.sh": "grep -q 100 value.txt || { echo > $OUT/scoring; sleep 300; }; cat value.txt\n"})
    lab.experiment()
    runner = lab.spawn("run", "x")
    lab.noted("scoring")
    runner.send_signal(signal.SIGINT)
    assert runner.wait() == 130
    assert (lab.outcomes(), lab.kept()) == (["killed"], "100")


def test_a_flood_of_output_keeps_its_head_and_tail_in_flat_memory(lab):
    flood = r"echo FIRST; head -c 500M /dev/zero; printf '\377\376 LAST'"
    lab.experiment(f"{flood}; grep VmHWM /proc/$(cat {lab.folder}/run.lock)/status > $OUT/peak; {LOWER}")
    record = lab.run()[0]
    kept = (lab.folder / "iter-0001/agent.stdout").read_bytes()
    assert kept.startswith(b"FIRST\n")
    assert kept.endswith(b"\xff\xfe LAST")
    assert b"bytes left out]" in kept
    assert len(kept) <= CAP
    assert int(lab.noted("peak").split()[1]) < 80_000
    assert "\0" not in record["summary"]


def test_an_agent_that_fails_at_once_is_invalid_backs_off_and_stops_the_run(lab):
    lab.experiment("date +%s.%N >> $OUT/starts; echo 'no such model' >&2; exit 1", n=10)
    done = lab.pawl("run", "x", code=1)
    assert "no such model" in done.stderr
    assert [(r["outcome"], r["agent_exit"]) for r in lab.records()] == [("invalid", 1)] * 3
    assert "no such model" in lab.records()[0]["notes"]
    first, second, third = map(float, lab.noted("starts").split())
    assert second - first >= 1
    assert third - second >= 2
    assert lab.status() == "failed"


def test_failing_setup_is_invalid_with_its_output_and_no_agent_runs(lab):
    lab.experiment("touch $OUT/ran", setup={"command": "echo 'no network'; exit 3"}, objective={"baseline": False})
    (record,) = lab.run()
    assert (record["outcome"], record["notes"]) == ("invalid", "setup exited 3:\nno network")
    assert not (lab.out / "ran").exists()


def test_the_deadline_cuts_the_agents_budget(lab):
    lab.experiment(HANG, n=0, schedule={"total_budget": "4s"}, objective={"baseline": False})
    assert [(r["outcome"], r["agent_killed_by_budget"]) for r in lab.run()] == [("merged", True)]
    assert lab.state()["stop_reason"] == "deadline"


def test_a_run_outlives_the_reader_of_its_output(lab):
    lab.experiment(n=3)
    runner = lab.spawn("run", "x", stdout=subprocess.PIPE)
    runner.stdout.close()
    wait_for(lambda: runner.poll() is not None)
    assert (runner.returncode, lab.outcomes()) == (0, ["merged"] * 3)
