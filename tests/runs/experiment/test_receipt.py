"""The receipt's figures are measured afresh, and its downloads are safe to open."""

import csv
import io
import json
import subprocess

import pytest

from runs.experiment.records.folder import Folder
from runs.experiment.results.exports import attempts_csv
from tests.support.kept import add_parts
from tests.support.noisy import adding_parts, in_parts, in_turn, noisy


@pytest.mark.slow
def test_the_receipt_measures_afresh_and_verify_fails_once_the_gain_is_gone(lab):
    noisy(lab)
    formulas = "printf '\\0\\377' > blob; echo '=cmd();+1'"
    lab.experiment(f"{in_turn(60)}; {formulas}")
    [record] = lab.run()
    receipt = json.loads(lab.pawl("report", "x", "--json").stdout)
    found = receipt["measurement"]
    assert len(found["best_samples"]) == 24
    assert not set(found["best_samples"]) & set(record["samples"])
    assert 35 < found["gain"]["low"] < 40 < found["gain"]["high"] < 45
    assert [kept["commit"] for kept in receipt["kept"]] == [lab.git("rev-parse", "pawl/x")]
    text = lab.pawl("report", "x").stdout
    assert all(words in text for words in ("The gain holds", "95% interval", receipt["scorer_hash"], "pawl verify x"))

    [row] = csv.DictReader(io.StringIO(attempts_csv(Folder(lab.repo, "x"))))
    assert (row["summary"], float(row["score"])) == ("'=cmd();'+1", record["score"])
    subprocess.run(["git", "apply"], input=lab.pawl("report", "x", "--patch").stdout.encode(), cwd=lab.repo, check=True)
    assert ((lab.repo / "value.txt").read_text(), (lab.repo / "blob").read_bytes()) == ("60\n", b"\0\xff")

    lab.git("checkout", "-qf", "pawl/x")
    lab.commit({"value.txt": "100\n"})
    assert "The gain is gone" in lab.pawl("verify", "x", code=1).stdout


def on_the_branch(lab, *command):
    lab.git("checkout", "-q", "pawl/x")
    lab.git(*command)
    lab.git("checkout", "-q", "main")


def report(lab):
    return json.loads(lab.pawl("report", "x", "--json").stdout)


@pytest.mark.slow
def test_a_colleagues_speed_up_is_in_neither_the_gain_nor_the_patch_before_or_after_a_resumed_run(lab):
    add_parts(lab)
    lab.experiment("true")
    lab.run()
    lab.commit({"theirs": "5\n"})
    on_the_branch(lab, "merge", "main")
    assert "No change was kept" in lab.pawl("report", "x").stdout
    assert lab.pawl("report", "x", "--patch").stdout == ""
    assert "has kept no change" in lab.pawl("verify", "x", code=1).stderr

    lab.experiment("echo 17 > a")
    farewell = lab.pawl("run", "x", "--fresh").stdout
    assert "72 (iteration 2), 10.0% better than the branch without Pawl's changes" in farewell
    assert f"git diff {lab.git('rev-parse', 'main')[:10]} pawl/x" in farewell
    found = report(lab)["measurement"]
    assert (found["baseline_score"], found["best_score"]) == (80, 72)
    assert "theirs" not in lab.pawl("report", "x", "--patch").stdout


@pytest.mark.slow
def test_status_and_the_receipt_follow_a_revert_and_the_run_that_resumes_from_it(lab):
    add_parts(lab)
    lab.experiment("names=(- a b c); echo 15 > ${names[{iter}]}", n=2)
    lab.run()
    assert report(lab)["headline"]["share"] == 0.2
    on_the_branch(lab, "revert", "--no-edit", "HEAD")
    status = json.loads(lab.pawl("status", "x", "--json").stdout)
    assert (status["best_score"], status["best_iter"]) == (90, 1)
    assert "90 (iteration 1), 10.0% better" in lab.pawl("status", "x").stdout

    lab.commit({"theirs": "5\n"})
    on_the_branch(lab, "cherry-pick", "main")
    lab.experiment("echo 15 > c")
    lab.run("--fresh")
    receipt = report(lab)
    assert [kept["iter"] for kept in receipt["kept"]] == [1, 3]
    assert (receipt["measurement"]["baseline_score"], receipt["measurement"]["best_score"]) == (80, 60)
    assert "60 (iteration 3), 25.0% better" in lab.pawl("status", "x").stdout


@pytest.mark.slow
def test_a_gate_and_a_direction_that_come_mid_way_are_not_lent_to_earlier_changes(lab):
    lab.experiment(in_turn(90, 95))
    lab.run()
    lab.experiment(in_turn(90, 95), objective={"direction": "max"}, gate={"command": "echo checked"})
    edited = lab.pawl("report", "x").stdout
    assert "echo checked" not in edited
    assert "today's scorer, which is not the one that judged" in edited
    lab.run("--fresh")
    receipt = report(lab)
    checks = [(kept["checks"]["direction"], kept["checks"]["gate"]) for kept in receipt["kept"]]
    assert checks == [("min", ""), ("max", "echo checked")]
    assert (receipt["gate"], receipt["headline"]["holds"]) == ("", False)
    assert "5.0% worse" in lab.pawl("status", "x").stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    ("start", "end", "direction", "words"),
    [(0, 29, "max", "29 better"), (128701, 128672, "min", "0.023% better"), (128701, 3, "min", "which is implausible")],
)
def test_odd_gains_read_sensibly_before_and_after_they_are_measured(lab, start, end, direction, words):
    lab.commit({"value.txt": f"{start}\n"})
    lab.experiment(in_turn(end), objective={"direction": direction})
    said = [lab.pawl(command, "x").stdout for command in ("run", "status", "report", "status")]
    assert [words in text for text in said] == [True] * 4
    assert not any("0.0%" in text for text in said)
    assert "seed them with $PAWL_SEED" in lab.pawl("verify", "x").stdout


@pytest.mark.slow
def test_the_runners_combinations_are_credited_change_by_change_also_after_a_rebase(lab):
    in_parts(lab, noise=3)
    lab.experiment(adding_parts(-2.0, 20, -2.6, -2.4, -2.7), n=5)
    lab.run()
    lab.commit({"parts/theirs": "-30\n"})
    on_the_branch(lab, "rebase", "main")
    receipt = report(lab)
    first, _loser, *others = (record["iter"] for record in lab.records() if "includes" not in record)
    assert sorted(kept["iter"] for kept in receipt["kept"]) == [first, *others]
    assert [kept["commit"] for kept in receipt["kept"]] == lab.git("rev-list", "--reverse", "main..pawl/x").split()
    assert any(kept["kept_in"] for kept in receipt["kept"])
    assert 7 < receipt["measurement"]["gain"]["low"] < receipt["measurement"]["gain"]["high"] < 13
