"""Pawl's mends are its own work, and a pull request claims only what the target lacks."""

import pytest

from runs.experiment.records.folder import Folder
from runs.experiment.results.receipt import make_receipt
from runs.experiment.results.receipt_text import as_text, title
from runs.experiment.watching.arrival import MergedWork
from runs.git.repository import Repository
from tests.support.kept import HandMadeRun


@pytest.fixture
def run(lab, monkeypatch):
    """100 to 90 to 80."""
    monkeypatch.setenv("PAWL_HOME", str(lab.home))
    run = HandMadeRun(lab)
    run.keep(a=15)
    run.keep(b=15)
    run.save(target="main")
    return run


def claimed(run):
    return make_receipt(run.folder, beyond=run.lab.git("rev-parse", "main"))


def squash(lab, branch):
    lab.git("checkout", "-q", "main")
    lab.git("merge", "--squash", branch)
    lab.git("commit", "-qm", "Lower the score (#7)")
    return lab.git("rev-parse", "HEAD")


def test_the_changes_under_a_mend_stand_and_their_gain_is_from_before_it(run):
    mend = run.mend(a=16, b=16)

    receipt = run.receipt()

    assert run.fates() == {1: "stands", 2: "stands"}
    assert (receipt.base_commit, receipt.best_commit) == (run.base, mend)
    assert title("x", receipt.headline) == "x: 20.0% better before a mend"
    assert receipt.headline.notes == [f"The recorded gain is from before the mend {mend[:10]}."]


def test_a_change_that_is_kept_on_top_of_a_mend_is_taken_out_first(run):
    run.mend(a=16)
    run.keep(a=10)
    run.mend(a=11)

    assert run.fates() == {1: "stands", 2: "stands", 3: "stands"}
    assert run.credit().without == run.base


def test_a_change_that_a_mend_undoes_is_not_credited(run):
    run.mend(a=25)

    assert run.fates() == {1: "reverted", 2: "stands"}


@pytest.mark.parametrize("branch", ["", "pawl/other"])
@pytest.mark.parametrize("update", [("merge", "--no-edit"), ("rebase",)])
def test_a_card_that_came_from_the_target_is_others_work(run, branch, update):
    run.mend(a=16)
    run.lab.git("checkout", "-q", "main")
    run.mend(branch, theirs=5)
    run.lab.git("checkout", "-q", "pawl/x")
    run.lab.git(*update, "main")

    assert run.credited_files() == ["a", "b"]


def test_a_squash_that_ends_with_a_mends_trailers_is_no_mend(run):
    lab = run.lab
    run.mend(a=16)
    lab.git("checkout", "-q", "main")
    lab.commit(
        {"a": "16\n", "b": "15\n", "theirs": "5\n"}, "All (#7)\n\nPawl-Attempt: 1\n\n* Bound\n\nPawl-Mends: pawl/x"
    )
    lab.git("checkout", "-q", "pawl/x")
    lab.git("merge", "--no-edit", "main")

    assert run.credited_files() == ["a", "b"]


def test_a_pull_request_leaves_out_what_the_target_has(run):
    run.lab.git("checkout", "-q", "main")
    run.lab.commit({"a": "15\n"}, "The first change (#7)")
    run.lab.git("checkout", "-q", "pawl/x")
    run.lab.git("merge", "--no-edit", "main")

    receipt = claimed(run)

    assert title("x", receipt.headline) == "x: score from 90 to 80, 11.1% better"
    assert [change.iter for change in receipt.kept] == [2]
    assert receipt.headline.notes == ["The target has attempt 1 already, which this gain leaves out."]
    assert run.receipt().headline.words == "20.0% better"


def test_mended_work_that_was_squashed_is_not_claimed_again(run):
    run.mend(a=16, b=14)
    squash(run.lab, "pawl/x")
    assert claimed(run).is_all_on_target
    run.lab.git("checkout", "-q", "pawl/x")
    run.keep(c=5)

    receipt = claimed(run)

    assert run.lab.git("diff", "--name-only", receipt.base_commit, receipt.best_commit) == "c"
    assert title("x", receipt.headline).endswith("25.0% better")


def test_the_commit_that_removes_edited_work_is_not_the_one_that_merged_it(lab):
    run = HandMadeRun(lab)
    middle = "\n" * 5
    before = lab.commit({"code": f"top\n{middle}def f\n"})
    run.save(base_commit=before)
    commit = lab.commit({"code": f"import functools\ntop\n{middle}@cache(None)\ndef f\n"})
    run.record("merged", 100, 90, commit=commit)
    lab.git("checkout", "-q", "main")
    lab.git("merge", "--ff-only", before)
    merged = lab.commit({"code": f"import functools\ntop\n{middle}@cache(1024)\ndef f\n"})
    removed = lab.commit({"code": f"import functools\ntop\n{middle}def f\n"})

    found = MergedWork(run.folder, run.state, Repository(lab.repo)).arrival(removed)

    assert (found.baseline, found.commit) == (before, merged)


@pytest.mark.slow
@pytest.mark.parametrize("branch", ["pawl/x-picked", ""], ids=["by a mend", "by a reviewer"])
def test_an_edited_pick_is_watched_under_either_name(run, branch):
    lab = run.lab
    lab.git("checkout", "-q", "main")
    lab.pawl("pick", "x", "1", "2")
    lab.git("checkout", "-q", "pawl/x-picked")
    run.mend(branch, a=16, b=16)
    merged = squash(lab, "pawl/x-picked")
    for name in ("x", "x-picked"):
        assert f"attempts 1, 2, by {merged[:12]}" in lab.pawl("watch", name).stdout

    removed = lab.commit({"a": "25\n", "b": "25\n"})
    for name in ("x", "x-picked"):
        assert f"lost by     {removed}" in lab.pawl("watch", name, code=1).stdout


@pytest.mark.slow
def test_a_pick_says_where_it_is_from_and_picking_again_measures_its_mend_as_pawls(run):
    lab = run.lab
    picked = Folder(lab.repo, "x-picked")
    lab.git("checkout", "-q", "main")
    lab.pawl("pick", "x", "1")
    assert "Picked from x." in as_text(make_receipt(picked))
    lab.git("checkout", "-q", "pawl/x-picked")
    run.mend("pawl/x-picked", a=16)
    lab.git("checkout", "-q", "main")

    lab.pawl("pick", "x", "1", "2")

    text = as_text(make_receipt(picked))
    assert "picked from x, measured as a set: 19.0% better" in text
    assert not any(words in text for words in ("combination", "retest", "$0.00", "before the mend"))
