"""After kill -9, the branch, the journal and the state agree, and nothing is lost."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.lab import LOWER, MARKS, is_alive

pytestmark = pytest.mark.slow

CRASH = Path(__file__).parents[2] / "support/crash.py"
HANG_ONCE = (
    "if test {iter} = 1; then echo 1 > value.txt; setsid sleep 300 & echo $! > $OUT/child; echo $$ > $OUT/agent; wait; "
    f"else ps -o stat= -p $(cat $OUT/agent),$(cat $OUT/child) | grep -v Z > $OUT/survivors; {LOWER}; fi"
)


def crash_while_the_agent_works(lab, **tables):
    lab.experiment(HANG_ONCE, **tables)
    runner = lab.spawn("run", "x")
    agent = int(lab.noted("agent"))
    runner.kill()
    runner.wait()
    assert is_alive(agent)
    return agent


@pytest.mark.parametrize("command", ["resume", "run"])
def test_recovery_ends_the_agent_before_another_starts_and_saves_its_diff(lab, command):
    crash_while_the_agent_works(lab, setup={"command": "touch by-setup"}, teardown={"command": "echo x >> $OUT/down"})
    assert lab.status() == "crashed"
    lab.pawl(command, "x")
    assert lab.outcomes() == ["killed", "merged"]
    assert (lab.out / "survivors").read_text() == ""
    assert "+1\n" in lab.artifact(1, "changes.diff")
    assert "by-setup" not in lab.artifact(1, "changes.diff")
    assert len(lab.noted("down").split()) == 4
    assert (lab.state()["iterations_completed"], lab.state()["run_iterations_completed"]) == (2, 1)


def test_neither_another_experiment_nor_clean_loses_a_crashed_attempts_work(lab):
    agent = crash_while_the_agent_works(lab)
    crashed = lab.folder
    lab.experiment(name="other")
    lab.run()
    lab.pawl("clean", "other")
    lab.pawl("clean", "x")
    assert not is_alive(agent)
    assert list(lab.home.glob("checkouts/*/*/")) == []
    lab.folder = crashed
    assert [(r["outcome"], r["diff_lines"]) for r in lab.run()] == [("killed", 7), ("merged", 7)]


def test_stopping_a_crashed_run_ends_its_agent(lab):
    agent = crash_while_the_agent_works(lab)
    lab.pawl("stop", "x")
    assert not is_alive(agent)
    assert lab.status() == "stopped"


@pytest.mark.parametrize(
    ("when", "call", "outcomes"),
    [
        ("before", "runs.experiment.judging.baseline.establish", ["merged", "merged"]),
        ("after", "runs.git.repository.Repository.move", ["merged", "merged"]),
        ("after", "runs.experiment.records.writer.RunWriter.allocate", ["killed", "merged", "merged"]),
        ("before", "runs.experiment.running.iteration.Iteration._merge", ["killed", "merged", "merged"]),
        ("after", "runs.experiment.running.iteration.Iteration._merge", ["merged", "merged"]),
        ("before", "runs.experiment.records.writer.RunWriter.record", ["merged", "merged"]),
        ("before", "runs.experiment.records.writer.RunWriter.replay", ["merged", "merged"]),
        ("after", "runs.experiment.records.writer.RunWriter.replay", ["merged", "merged"]),
    ],
)
def test_branch_journal_and_state_agree_after_a_crash_around_the_merge(lab, when, call, outcomes):
    lab.experiment("echo $((100 - {iter})).125 > value.txt", n=2)
    crashed = subprocess.run([sys.executable, "-P", CRASH, when, call, "run", "x"], cwd=lab.repo, env=lab.env)
    assert crashed.returncode == -9
    lab.pawl("resume", "x")
    records, state = lab.records(), lab.state()
    assert [(r["iter"], r["outcome"]) for r in records] == list(enumerate(outcomes, 1))
    merged = [r for r in records if r["outcome"] == "merged"]
    assert lab.git("log", "--reverse", f"--format=%H {MARKS}", "main..pawl/x").splitlines() == [
        f"{r['commit']} {r['iter']} {r['score']}" for r in merged
    ]
    assert (state["best_iter"], state["best_score"]) == (merged[-1]["iter"], float(lab.kept()))
    assert (state["iterations_completed"], state["iter_in_progress"], state["baseline_score"]) == (
        len(records),
        None,
        100,
    )
    assert [event["seq"] for event in lab.lines("events.jsonl")] == list(range(1, len(lab.lines("events.jsonl")) + 1))


@pytest.mark.parametrize(("tear", "numbers"), [(-20, [1, 3, 4]), (-1, [1, 2, 3, 4])])
def test_a_torn_last_line_costs_no_whole_record_and_no_number_is_used_twice(lab, tear, numbers):
    lab.experiment(n=2)
    lab.run()
    for name in ("iterations.jsonl", "events.jsonl"):
        (lab.folder / name).write_bytes((lab.folder / name).read_bytes()[:tear])
    (lab.folder / "state.json.tmp").write_text("{torn")
    assert [record["iter"] for record in lab.run("--fresh")] == numbers
    assert lab.lines("events.jsonl")[-1]["kind"] == "stop"


def test_a_corrupt_earlier_line_is_an_error_that_gives_its_number(lab):
    lab.experiment(n=3)
    lab.run()
    journal = lab.folder / "iterations.jsonl"
    damaged = journal.read_text().replace('{"iter":2', '{"iter":oops')
    journal.write_text(damaged)
    for command in (["list", "x"], ["run", "x", "--fresh"]):
        assert "iterations.jsonl: line 2 is corrupt" in lab.pawl(*command, code=1).stderr
    assert journal.read_text() == damaged


def test_the_change_in_hand_is_saved_though_the_repository_was_moved(lab):
    lab.experiment("echo 99 > value.txt; echo > $OUT/reached; until test -e $OUT/go; do sleep .02; done")
    with (lab.out / "said").open("w") as said:
        runner = lab.spawn("run", "x", stdout=said, stderr=said)
    lab.noted("reached")
    lab.repo = lab.repo.rename(lab.base / "moved")
    lab.folder = lab.repo / ".pawl/x"
    (lab.out / "go").touch()

    assert runner.wait() == 1
    assert "the repository has been moved" in " ".join((lab.out / "said").read_text().split())
    lab.pawl("resume", "x")
    assert lab.outcomes()[0] == "killed"
    assert "+99" in lab.artifact(1, "changes.diff")
