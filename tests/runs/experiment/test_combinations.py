"""Small gains are held, and proven together."""

import json

import pytest

from runs.experiment.records import errands
from runs.experiment.records.folder import Folder
from tests.support.lab import wait_for
from tests.support.noisy import adding_parts, in_parts

pytestmark = pytest.mark.slow


def ask(lab, errand, number):
    errands.ask(Folder(lab.repo, "x"), errands.ErrandKind(errand), number)


def combinations(lab):
    return [(record["includes"], record["outcome"]) for record in lab.records() if "includes" in record]


def scorer_runs(lab):
    return len((lab.out / "score").read_text().split())


def test_gains_of_two_percent_under_three_percent_of_noise_are_kept_one_commit_each(lab):
    in_parts(lab, noise=3)
    lab.experiment(adding_parts(-2.0, 20, -2.6, -2.4, -2.7), n=5, gate={"command": "true"})
    records = lab.run()
    assert len(lab.kept_paths()) == 4
    assert "parts/2" not in lab.kept_paths()
    commits = lab.git("rev-list", "--reverse", "main..pawl/x").split()
    assert commits == [each for record in records for each in record.get("commits", [record["commit"]]) if each]
    assert [len(lab.git("show", "--name-only", "--format=", commit).split()) for commit in commits] == [1] * 4
    state = lab.state()
    assert (state["run_iterations_completed"], state["held"], state["best_commit"]) == (5, [], commits[-1])
    combination = next(record for record in records if "includes" in record)
    assert combination["evidence"]["checks"]["gate"] == "true"
    assert not (lab.folder / f"iter-{combination['iter']:04}/prompt.md").exists()


def test_a_set_that_fails_the_gate_is_split_and_the_innocent_are_kept(lab):
    in_parts(lab)
    gate = {"command": "! test -e parts/1 -a -e parts/2"}
    lab.experiment(adding_parts(-2, -2, -2), n=3, objective={"max_samples": 4}, gate=gate)
    hold_all(lab, 3)
    lab.experiment(adding_parts(), n=3, gate=gate)
    lab.run()
    assert sorted(combinations(lab)[0][0]) == [1, 2, 3]
    assert combinations(lab)[0][1] == "invalid"
    assert lab.kept_paths() in (["parts/1", "parts/3"], ["parts/2", "parts/3"])
    assert lab.state()["held"] == []


def hold_all(lab, count):
    """Run the attempts, none of which is proven, and leave them as if the runner had held each and then died."""
    lab.run()
    records = [record for record in lab.records() if "includes" not in record]
    assert [record["outcome"] for record in lab.records()].count("merged") == 0
    for record in records:
        record["evidence"] |= {"finding": "promising", "gain": {"value": 2, "low": 1, "high": 3}}
    (lab.folder / "iterations.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    (lab.folder / "state.json").write_text(json.dumps(lab.state() | {"held": [each["iter"] for each in records]}))
    assert len(records) == count


def test_of_two_held_changes_to_one_line_one_is_kept_and_the_other_is_named(lab):
    in_parts(lab)
    lab.experiment(adding_parts("echo -2 > parts/0", "echo -2.1 > parts/0"), n=2, objective={"max_samples": 4})
    hold_all(lab, 2)
    lab.experiment(adding_parts(), n=2)
    output = lab.pawl("run", "x").stdout
    assert combinations(lab) == [([1], "merged")]
    assert "Attempt 2 is no longer held: it conflicts in parts/0" in output


def test_a_held_change_outlives_git_gc_and_is_checked_against_todays_boundaries(lab):
    in_parts(lab)
    lab.experiment(adding_parts(-2, -2), n=2, objective={"max_samples": 4})
    hold_all(lab, 2)
    lab.git("gc", "--quiet", "--prune=now")
    lab.experiment(adding_parts(), n=2, boundaries={"deny_paths": ["parts/2"]})
    assert "Attempt 2 is no longer held: it is out of bounds" in lab.pawl("run", "x").stdout
    assert lab.kept_paths() == ["parts/1"]


def test_what_another_scorer_found_promising_is_not_combined(lab):
    in_parts(lab)
    lab.experiment(adding_parts(-2), objective={"max_samples": 4})
    hold_all(lab, 1)
    lab.experiment(adding_parts(), objective={"command": "bash ./score.sh"})
    lab.run()
    assert (combinations(lab), lab.state()["held"]) == ([], [])


def test_a_combination_that_gains_renews_patience(lab):
    in_parts(lab)
    lab.experiment(adding_parts(-2, -2), n=2, objective={"max_samples": 4})
    hold_all(lab, 2)
    lab.experiment("echo 50 > parts/worse", n=10, iteration={"patience": 2})
    lab.run()
    assert lab.outcomes()[2:] == ["merged", "discarded", "discarded"]
    assert lab.state()["stop_reason"] == "patience"


@pytest.mark.parametrize("when", ["measuring", "landed"])
def test_a_kill_in_the_middle_of_a_combination_loses_nothing(lab, when):
    in_parts(lab)
    lab.experiment(adding_parts(-2, -2), n=2, objective={"max_samples": 4})
    hold_all(lab, 2)
    stall = "test -e $OUT/go || { echo > $OUT/stalled; sleep 60; }"
    if when == "measuring":
        lab.experiment(adding_parts(), n=2, gate={"command": f"test ! -e parts/1 || {{ {stall}; }}"})
    else:
        lab.experiment(adding_parts(), n=2)
        git = lab.base / "bin/git"
        git.parent.mkdir()
        git.write_text(
            f'#!/bin/bash\nPATH=${{PATH#*:}} git "$@" || exit\n[[ $* != *"update-ref"*pawl/x* ]] || {stall}\n'
        )
        git.chmod(0o755)
        lab.env["PATH"] = f"{git.parent}:{lab.env['PATH']}"
    runner = lab.spawn("run", "x")
    lab.noted("stalled")
    runner.kill()
    runner.wait()
    (lab.out / "go").touch()
    last = lab.run()[-1]
    assert [outcome for _, outcome in combinations(lab)] == (
        ["killed", "merged"] if when == "measuring" else ["merged"]
    )
    assert last["commits"] == lab.git("rev-list", "--reverse", "main..pawl/x").split()
    assert (last["includes"], last["evidence"]["finding"], lab.state()["held"]) == ([1, 2], "gain", [])


def test_held_changes_to_one_line_are_proven_as_the_night_goes_on_so_that_they_add_up(lab):
    in_parts(lab, noise=3)
    lab.experiment("echo $(($(cat parts/0) - 2)) > parts/0", n=6)
    lab.run()
    assert int(lab.kept("parts/0")) <= -6


def test_a_pause_leaves_what_is_held_and_a_stop_proves_it_first(lab):
    in_parts(lab, noise=5)
    lab.experiment(adding_parts(-3), objective={"max_samples": 2})
    hold_all(lab, 1)
    agent = adding_parts() + "; echo > $OUT/working$turn; until test -e $OUT/go$turn; do sleep .02; done"
    lab.experiment(agent, n=9)
    for turn, command, held, kept in ((2, "pause", [1], []), (3, "stop", [], ["parts/1"])):
        runner = lab.spawn("run", "x")
        lab.noted(f"working{turn}")
        lab.pawl(command, "x")
        (lab.out / f"go{turn}").touch()
        wait_for(lambda: runner.poll() is not None, timeout=120)  # noqa: B023
        assert (lab.state()["held"], lab.kept_paths()) == (held, kept)
    assert "leave their lines alone.\n\n- Iteration 1: idea 1" in lab.artifact(lab.records()[1]["iter"], "prompt.md")


def test_a_retest_measures_for_longer_and_runs_no_agent(lab):
    in_parts(lab)
    lab.experiment(adding_parts(-3), objective={"max_samples": 2})
    lab.run()
    assert lab.kept_paths() == []
    lab.experiment(adding_parts(-3), objective={"max_samples": 8})
    ask(lab, "retest", 1)
    last = lab.run()[-1]
    assert (last["includes"], last["outcome"], lab.kept_paths()) == ([1], "merged", ["parts/1"])
    assert ((lab.out / "turns").read_text(), lab.state()["stop_reason"]) == ("\n", "max_iterations")
    assert not list(lab.folder.glob("errands/*"))


def test_a_change_that_a_person_dropped_does_not_come_back_with_a_later_one(lab):
    in_parts(lab, noise=0)
    lab.experiment(adding_parts(-10, -1), n=2, objective={"min_gain": 5})
    lab.run()
    lab.git("branch", "--force", "pawl/x", "main")
    lab.experiment(adding_parts(), n=2)
    ask(lab, "retest", 2)
    lab.run()
    assert lab.kept_paths() == ["parts/2"]


@pytest.mark.parametrize(("limit", "most"), [({"max_samples": 5}, 5), ({"measure_time": "0.001s"}, 3)])
def test_no_comparison_passes_its_limit(lab, limit, most):
    in_parts(lab)
    lab.experiment(adding_parts(-2, -2, -2, -2), n=4, objective=limit)
    assert max(len(record["samples"]) for record in lab.run()) == most


def test_the_quick_scorer_drops_and_never_keeps(lab):
    in_parts(lab, noise=0)
    lab.commit({"quick.sh": "cat quick.txt\n", "quick.txt": "5\n"})
    steps = (
        "echo 6 > quick.txt; echo -9 > parts/1",
        "echo 1 > quick.txt",
        "echo 1 > quick.sh",
        "rm quick.txt; echo -1 > parts/4",
    )
    lab.experiment(adding_parts(*steps), n=4, objective={"quick": {"command": "bash quick.sh"}})
    dropped, *_ = lab.run()
    assert lab.outcomes() == ["discarded", "discarded", "denied", "merged"]
    assert (dropped["notes"], dropped["score"]) == ("dropped by the quick scorer: 6 against the best's 5", None)
    assert scorer_runs(lab) == 5 + 1 + 3


def test_a_rare_flake_of_the_scorer_does_not_cost_a_long_measurement(lab):
    in_parts(lab, noise=5)
    flake = "test -e parts/1 && echo >> $OUT/mine && test $(wc -l < $OUT/mine) = 26 && exit 1; bash score.sh"
    lab.experiment(adding_parts(-2), objective={"command": flake})
    first = lab.run()[0]
    assert (first["outcome"], len(first["samples"]) > 26) == ("discarded", True)


def test_with_the_holdouts_queries_used_up_what_is_held_stays_so_and_people_are_told(lab):
    in_parts(lab)
    lab.experiment(adding_parts(-2), objective={"max_samples": 2})
    hold_all(lab, 1)
    (lab.folder / "state.json").write_text(json.dumps(lab.state() | {"holdout_queries": 1}))
    holdout = {"command": "echo 1", "max_queries": 1}
    lab.experiment(adding_parts(), holdout=holdout)
    done = lab.pawl("retest", "x", "1")
    assert "Raise holdout.max_queries" in done.stderr
    assert "Held: attempt 1" in done.stdout
    assert "held        attempt 1" in lab.pawl("status", "x").stdout
    assert "   1  held " in lab.pawl("list", "x").stdout
    lab.experiment(adding_parts(), holdout=holdout | {"max_queries": 2})
    lab.run()
    assert f"   1  kept in {lab.state()['best_iter']}" in lab.pawl("list", "x").stdout
    assert "(not yet measured against the baseline)" in lab.pawl("status", "x").stdout
    assert "1 discarded; 1 of them kept later" in lab.pawl("report", "x").stdout


def test_a_gain_over_a_noisy_zero_is_an_amount_and_not_implausible(lab):
    in_parts(lab, noise=1)
    lab.commit({"parts/0": "-100\n"})
    lab.experiment(adding_parts(-30))
    assert "%" not in lab.pawl("check", "x").stdout
    lab.run()
    status = lab.pawl("status", "x").stdout
    assert lab.outcomes() == ["merged"]
    assert "%" not in status
    assert "implausible" not in status.lower()
