"""A receipt says what was recorded, and never what today's config would do."""

import csv
import io
import json
import shutil
from pathlib import Path

import pytest

from runs.experiment.records.folder import Folder
from runs.experiment.results.exports import attempts_csv
from runs.experiment.results.receipt import make_receipt
from runs.experiment.results.receipt_text import as_text
from tests.support.kept import HandMadeRun, add_parts

AS_RELEASED = {"checks": None, "incumbent_score": None}
TODAY = {"gate": {"command": "todays-gate"}, "holdout": {"command": "todays-holdout"}}


@pytest.fixture
def run(lab, monkeypatch):
    monkeypatch.setenv("PAWL_HOME", str(lab.home))
    return HandMadeRun(lab)


def test_checks_that_were_added_later_are_not_named(run):
    run.keep(a=15)
    run.lab.experiment(**TODAY, agent={"sandbox": True})
    receipt = run.receipt()
    assert "todays" not in receipt.model_dump_json()
    assert (receipt.holdout_queries, receipt.sandboxed) == (None, False)
    assert "gate: none" in as_text(receipt)


def test_each_change_shows_its_own_checks(run):
    guard = {"name": "memory", "holds": True, "tolerance": "5%", "baseline": 50, "value": 51, "unit": "MB"}
    run.keep(a=15)
    run.keep({"checks": run.checks | {"gate": "make test"}, "holdout": "passed", "guards": [guard]}, b=20)
    receipt = run.receipt()
    first, second = (kept.check_words for kept in receipt.kept)
    assert (first["Gate"], "Holdout" in first, "Guards" in first) == ("none", False, False)
    assert (second["Gate"], second["Holdout"]) == ("make test", "passed")
    assert second["Guards"] == "memory is 51 MB against the baseline's 50 MB, within its tolerance of 5%"
    assert receipt.gate == ""  # not every change passed it


@pytest.mark.parametrize("edit", [{"direction": "max"}, {"command": "todays-scorer"}, {"unit": "ms"}])
def test_an_edit_of_the_scorer_leaves_the_recorded_gain_under_the_recorded_scorer(run, edit):
    run.keep(a=15)
    run.lab.experiment(objective=edit)
    receipt = run.receipt()
    assert (receipt.direction, receipt.scorer, receipt.scorer_changed) == ("min", "bash score.sh", True)
    assert receipt.headline.words == "10.0% better"


def test_gains_under_two_scorers_are_not_added_up(run):
    run.keep(a=15)
    run.lab.experiment(objective={"command": "bash score.sh # another"})
    run.take_up_scorer(baseline=100)
    run.keep(b=16)
    receipt = run.receipt()
    assert receipt.headline.words == "10.0% better"
    assert "Not counted until the branch is measured: attempt 1." in receipt.notes[0]
    assert [kept.checks.scorer for kept in receipt.kept] == ["bash score.sh", "bash score.sh # another"]


def test_the_releases_records_keep_their_gain_and_name_no_checks(run):
    run.keep(AS_RELEASED, a=15)
    run.keep(AS_RELEASED, b=20)
    run.lab.experiment(**TODAY)
    receipt = run.receipt()
    assert receipt.headline.words == "15.0% better"
    assert as_text(receipt).count("checks: not recorded") == 2
    assert "todays" not in receipt.model_dump_json()


@pytest.mark.parametrize(("edit", "baseline"), [({"direction": "max"}, 100), ({"command": "another"}, 7)])
def test_the_releases_records_do_not_count_under_a_later_scorer(run, edit, baseline):
    run.keep(AS_RELEASED, a=15)
    run.lab.experiment(objective=edit)
    run.take_up_scorer(baseline)
    assert run.receipt().headline.words == ""


def test_autorizes_changes_are_found_by_their_subjects(lab):
    base = add_parts(lab)
    folder = Folder(lab.repo, "words", "autorize")
    shutil.copytree(Path(__file__).parents[2] / "data/autorize/finished", folder.path)
    folder.state.write_text(json.dumps(json.loads(folder.state.read_text()) | {"base_commit": base}))
    lab.git("checkout", "-qb", folder.branch)
    kept = [(1, 232.5071), (6, 7.5696), (7, 2.091)]
    commits = [lab.commit({"a": f"{score}\n"}, f"autorize iter {n}: score {score}") for n, score in kept]
    receipt = make_receipt(folder)
    assert [change.commit for change in receipt.kept] == commits
    assert (receipt.scorer, receipt.best_score, receipt.headline.implausible) == ("", 2.091, [6])
    assert as_text(receipt).count("checks: not recorded") == 3
    lab.git("reset", "--hard", "HEAD^")
    assert [change.iter for change in make_receipt(folder).not_credited] == [7]


def test_a_combination_shows_each_change_and_one_proof(run):
    run.hold("Cached the rows")
    run.hold("Inlined the loop")
    run.combine({1: {"a": 23}, 2: {"b": 23}})
    receipt = run.receipt()
    text = as_text(receipt)
    assert [(kept.iter, kept.commit, kept.gain) for kept in receipt.kept] == [(n, run.commits[n], None) for n in (1, 2)]
    assert all(
        words in text for words in ("Cached the rows", "Inlined the loop", "combination 3, proven as a set: 4.0%")
    )
    assert "3.0%" not in text  # which is what each screened at
    assert text.count("gate:") == 1
    assert (receipt.attempt_count, receipt.combination_count) == (2, 1)


def test_a_retest_is_the_proof_of_its_one_change_and_a_tree_attempt_names_its_parent(run):
    run.hold()
    run.combine({1: {"a": 23}})
    run.keep(fields={"parent_iter": 1}, b=20)
    retested, built = run.receipt().kept
    assert (retested.iter, retested.share, retested.origin_words) == (1, 0.02, "Proven by the retest 2.")
    assert "Built on attempt 1" in built.origin_words


def test_the_csv_ends_with_the_lineage(run):
    run.hold()
    run.record("discarded", 100, 99, parent_iter=1)
    run.combine({1: {"a": 23}, 2: {"b": 23}})
    rows = list(csv.reader(io.StringIO(attempts_csv(run.folder))))
    assert [row[-2:] for row in rows] == [["parent_iter", "includes"], ["", ""], ["1", ""], ["", "1 2"]]


def test_a_score_that_repeats_may_be_a_lucky_seed_and_a_noisy_one_is_not_said_to(run):
    run.keep(fields={"samples": [89, 90, 91]}, a=15)
    assert "$PAWL_SEED" not in as_text(run.receipt())
    run.keep(b=20)
    assert "may still be a lucky seed" in as_text(run.receipt())


def test_an_implausible_gain_is_marked_for_as_long_as_it_is_on_the_branch(run):
    run.keep(a=15)
    run.keep({"implausible": True}, b=-60)
    receipt = run.receipt()
    assert (receipt.headline.tone, [kept.implausible for kept in receipt.kept]) == ("warn", [False, True])
    assert "Implausible gain in attempt 2" in receipt.warnings[0]
    run.revert(2)
    assert (run.receipt().headline.tone, run.receipt().warnings) == ("good", [])
