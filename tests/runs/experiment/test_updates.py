"""`pawl update`, and commits that others make on an experiment's branch. The score is the sum of four files of 25."""

import json

import pytest

from tests.support.colleague import Colleague
from tests.support.kept import add_parts
from tests.support.missions import until

pytestmark = pytest.mark.slow

LOWER_A = "echo $((25 - 5 * {iter})) > a"
GATE = {"command": "test ! -e broken"}


@pytest.fixture
def colleague(lab):
    add_parts(lab)
    return Colleague(lab)


def figures(lab):
    status = json.loads(lab.pawl("status", "x", "--json").stdout)
    return status["baseline_score"], status["best_score"], status["headline"]["amount"]


def parents(lab, commit="pawl/x"):
    return lab.git("log", "-1", "--format=%P", commit).split()


@pytest.mark.parametrize(("theirs", "baseline"), [(5, 80), (125, 200)])
def test_an_update_is_a_real_merge_and_only_pawls_changes_are_credited(lab, colleague, theirs, baseline):
    guard = {"name": "theirs", "command": "cat theirs", "direction": "min", "tolerance": "1%"}
    lab.sign_with_ssh()
    lab.experiment(LOWER_A, gate=GATE, guards=[guard], commits={"sign": True})
    lab.run()
    before = lab.git("rev-parse", "pawl/x")
    local_main = lab.git("rev-parse", "main")
    pushed = colleague.push({"theirs": f"{theirs}\n"})

    lab.pawl("update", "x")

    assert parents(lab) == [before, pushed]
    assert lab.git("log", "-1", "--format=%s %G?", "pawl/x") == "Merge main into pawl/x G"
    assert lab.git("rev-parse", "main") == local_main
    assert lab.status() == "finished"
    assert figures(lab) == (baseline, baseline - 5, 5)
    assert "up to date" in lab.pawl("update", "x").stdout

    assert lab.run("--fresh")[-1]["notes"] == f"improved from {baseline - 5} to {baseline - 10}"
    assert figures(lab) == (baseline, baseline - 10, 10)
    assert f"{10 / baseline:.1%} better than the branch without Pawl's changes" in lab.pawl("status", "x").stdout


def test_a_conflict_or_a_red_gate_changes_nothing_and_says_what_to_do(lab, colleague):
    lab.experiment(LOWER_A, gate=GATE)
    assert "never run" in lab.pawl("update", "x", code=1).stderr
    lab.run()
    before = lab.git("rev-parse", "pawl/x"), lab.state()

    pushed = colleague.push({"a": "24\n"})
    refusal = lab.pawl("update", "x", code=1).stderr
    assert "main conflicts with pawl/x in a," in refusal
    assert f"git merge {pushed[:12]}" in refusal

    colleague.push({"a": "25\n", "broken": ""})
    assert "With main merged in, the gate" in lab.pawl("update", "x", code=1).stderr
    assert (lab.git("rev-parse", "pawl/x"), lab.state()) == before


def test_a_live_run_is_updated_between_attempts(lab, colleague):
    lab.experiment(f"cat theirs > $OUT/saw-{{iter}}; {until('go')}; {LOWER_A}", n=2)
    run = lab.spawn("run", "x")
    lab.noted("saw-1")
    pushed = colleague.push({"theirs": "5\n"})

    assert "after the attempt in hand" in lab.pawl("update", "x").stdout
    (lab.out / "go").touch()

    assert run.wait() == 0
    assert lab.noted("saw-2") == "5"
    assert parents(lab, "pawl/x^") == [lab.records()[0]["commit"], pushed]
    assert figures(lab) == (80, 70, 10)


@pytest.mark.parametrize(("lanes", "best"), [(1, 75), (2, 70)])
def test_a_commit_on_the_branch_during_an_attempt_costs_neither_the_run_nor_the_winner(lab, lanes, best):
    add_parts(lab)
    agent = f"echo > $OUT/began; {until('go')}; echo 20 > $(test {{iter}} = 1 && echo a || echo b); echo Lower one."
    lab.experiment(agent, n=lanes, iteration={"parallel": lanes})
    run = lab.spawn("run", "x")
    lab.noted("began")
    lab.git("switch", "-q", "pawl/x")
    theirs = lab.commit({"theirs": "5\n"}, "A reviewer's")
    lab.git("switch", "-q", "main")
    (lab.out / "go").touch()

    assert run.wait() == 0
    assert lab.git("log", "--format=%s", f"{theirs}^..pawl/x").splitlines() == ["Lower one"] * lanes + ["A reviewer's"]
    assert figures(lab) == (80, best, 80 - best)


def test_a_target_that_was_never_pushed_is_the_local_branch(lab, colleague):
    lab.git("switch", "-qc", "feature")
    lab.experiment(LOWER_A)
    lab.run()
    later = lab.commit({"theirs": "5\n"})
    lab.pawl("update", "x")
    assert parents(lab)[1] == later
