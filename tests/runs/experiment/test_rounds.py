"""Agents work side by side, and only what proves itself on the tip lands."""

import json
import os
import signal
import subprocess
import sys
from multiprocessing import Pipe
from pathlib import Path

import pytest

from runs.agents.usage import Charge, Spend
from runs.experiment.records.folder import Folder
from runs.experiment.records.state import State
from runs.experiment.settings.config import parse_config
from runs.experiment.settings.limits import width
from runs.files.documents import now
from tests.support.lab import MARKS, is_alive, replay

pytestmark = pytest.mark.slow

CRASH = Path(__file__).parents[2] / "support/crash.py"
SUM = {"score.sh": "cat value.txt parts/* | awk '{ sum += $1 } END { print sum }'\n", "parts/none": "0\n"}
OWN_PART = "echo -{iter} > parts/{iter}"


def round_file(lab, number=1):
    return json.loads((lab.folder / f"round-{number:04}.json").read_text())


def by_number(lab):
    return sorted(lab.records(), key=lambda record: record["iter"])


def test_the_best_lands_first_and_each_other_winner_must_win_again_on_top(lab):
    lab.commit(SUM)
    together = "touch $OUT/lane-$PAWL_LANE; until test $(ls $OUT/lane-* | wc -l) = 5; do sleep .02; done"
    edits = """case {iter} in
        1) echo -5 > parts/a;;
        2) echo -9 > parts/breaks-with-b;;
        3) echo -20 > parts/b;;
        4) echo -8 > parts/b;;
        5) echo -2 > parts/c; echo -20 > parts/b; echo 3 > parts/none;;
        6) ;;
    esac"""
    gate = {"command": "! test -e parts/b -a -e parts/breaks-with-b"}
    lab.experiment(f"{together}; {edits}", n=6, gate=gate, iteration={"parallel": 5, "patience": 3})
    assert [(record["iter"], record["outcome"]) for record in lab.run()] == [
        (3, "merged"),
        (5, "discarded"),
        (2, "invalid"),
        (4, "discarded"),
        (1, "merged"),
        (6, "noop"),
    ]
    notes = [record["notes"] for record in by_number(lab)]
    assert notes[0] == "on top of iteration 3: improved from 80 to 75"
    assert notes[1] == "won alone, but not on top of iteration 3: the gate exited 1"
    assert "conflicts in parts/b" in notes[3]
    assert lab.kept_paths() == ["parts/a", "parts/b"]
    assert lab.git("log", f"--format={MARKS}", "main..pawl/x") == "1 75\n3 80"
    assert "agent 2 of 5" in lab.artifact(2, "prompt.md")
    first = round_file(lab)
    assert (first["completed"], first["failed"], first["cancelled"]) == (4, 1, 0)
    assert [lane["iter"] for lane in round_file(lab, 2)["lanes"]] == [6]


@pytest.mark.parametrize("ending", ["kill", "terminate"])
def test_a_round_that_is_cut_short_ends_every_agent_and_saves_every_diff(lab, ending):
    lab.commit(SUM)
    hang = "test {iter} -gt 2 || { setsid sleep 300 & echo $! > $OUT/{iter}; wait; }"
    lab.experiment(f"{OWN_PART}; {hang}", n=2, iteration={"parallel": 2})
    runner = lab.spawn("run", "x")
    children = [int(lab.noted(name)) for name in "12"]
    getattr(runner, ending)()
    runner.wait()
    if ending == "kill":
        lab.experiment(OWN_PART)
        assert lab.run()[-1]["outcome"] == "merged"
    assert [(r["outcome"], r["diff_lines"], r["round"]) for r in by_number(lab)[:2]] == [("killed", 7, 1)] * 2
    assert not any(map(is_alive, children))
    assert round_file(lab)["cancelled"] == 2


def test_a_crash_between_two_lanes_merge_and_record_is_recovered(lab):
    lab.commit(SUM)
    lab.experiment(OWN_PART, n=2, iteration={"parallel": 2})
    crash = [sys.executable, CRASH, "before", "runs.experiment.records.writer.RunWriter.record", "run", "x"]
    assert subprocess.run(crash, cwd=lab.repo, env=lab.env, capture_output=True).returncode == -signal.SIGKILL
    lab.experiment(OWN_PART, n=1, iteration={"parallel": 2})
    assert [(record["iter"], record["outcome"]) for record in lab.run()] == [(2, "merged"), (1, "killed")]
    assert (lab.state()["best_score"], lab.state()["iterations_completed"]) == (98, 2)
    assert round_file(lab)["summary"] == "Round 1 kept 1 of 2 (iteration 2)."


def test_a_lane_that_dies_takes_its_agent_with_it_and_the_others_go_on(lab):
    lab.commit(SUM)
    hang = "echo $$ > $OUT/agent; echo $PPID > $OUT/lane; sleep 300"
    outlive = "until test -s $OUT/lane; do sleep .02; done; while ps -o stat= $(cat $OUT/agent) | grep -v Z; do :; done"
    agent = f"{OWN_PART}; if test {{iter}} = 1; then {hang}; elif test {{iter}} = 2; then {outlive}; fi"
    lab.experiment(agent, n=2, iteration={"parallel": 2}, objective={"target": 98})
    runner = lab.spawn("run", "x")
    os.kill(int(lab.noted("lane")), signal.SIGKILL)
    assert runner.wait() == 0
    assert [(r["outcome"], r["diff_lines"]) for r in lab.records()] == [("killed", 7), ("merged", 7)]


def test_lanes_share_what_is_left_of_the_budget(lab):
    program = lab.base / "bin/claude"
    program.parent.mkdir()
    program.write_text(f'#!/bin/bash\necho "$@" >> $OUT/argv; {replay("claude/success_partial")}\n')
    program.chmod(0o755)
    lab.env["PATH"] = f"{program.parent}:{lab.env['PATH']}"
    lab.experiment(None, n=9, agent={"preset": "claude"}, budget={"usd": 0.02}, iteration={"parallel": 2})
    assert [record["round"] for record in lab.run()] == [1, 1, 2]
    caps = [line.split("--max-budget-usd ")[1].split()[0] for line in lab.noted("argv").splitlines()]
    assert list(map(float, caps)) == pytest.approx([0.01, 0.01, 0.02 - 2 * 0.007785])


@pytest.mark.parametrize(
    ("preset", "spent", "dearest", "lanes"),
    [
        ("claude", 0, 0, 4),
        ("gemini", 0, 0, 1),
        ("gemini", 100, 100, 4),
        ("gemini", 750, 100, 2),
        ("claude", 990, 100, 1),
    ],
)
def test_a_round_is_no_wider_than_the_budget_can_pay_for(tmp_path, preset, spent, dearest, lanes):
    text = f"""
        objective = {{ command = "x", direction = "min" }}
        schedule.total_budget = "1h"
        iteration.parallel = 4
        agent.preset = "{preset}"
        budget.tokens = 1000
    """
    state = State(experiment="x", branch="b", base_commit="c", started_at=now(), deadline=now())
    state.spent, state.dearest = Spend(charged=Charge(tokens=spent)), Charge(tokens=dearest)
    assert width(state, parse_config(text, Folder(tmp_path, "x"))) == lanes


def test_a_lane_is_told_its_job_in_json_that_keeps_a_name_which_is_not_utf8(lab):
    lab.experiment("echo $((100 - {iter})) > value.txt; touch $'caf\\xe9'", n=2, iteration={"parallel": 2})
    lab.run()
    assert lab.kept_paths() == ['"caf\\351"', "value.txt"]


def test_a_lane_whose_runner_died_before_sending_its_job_ends_in_silence():
    runners_end, lanes_end = Pipe()
    runners_end.close()
    with lanes_end:
        command = [sys.executable, "-m", "runs.experiment.lanes", str(lanes_end.fileno())]
        lane = subprocess.run(command, pass_fds=[lanes_end.fileno()], capture_output=True, text=True, check=False)
    assert lane.stderr == ""
    assert lane.returncode == 0
