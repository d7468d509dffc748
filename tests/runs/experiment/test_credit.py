"""Only Pawl's changes are credited, and only while they are on the branch."""

import pytest

from runs.experiment.results.headline import read_headline
from tests.support.kept import HandMadeRun

ALL_STAND = {1: "stands", 2: "stands", 3: "stands"}


@pytest.fixture
def run(lab, monkeypatch):
    monkeypatch.setenv("PAWL_HOME", str(lab.home))
    return HandMadeRun(lab)


@pytest.fixture
def three(run):
    """100 to 90 to 85 to 80."""
    run.keep(a=15)
    run.keep(b=20)
    run.keep(c=20)
    return run


def headline(run):
    return read_headline(run.folder, run.state)


def bring_in(run, how):
    theirs = run.colleague()
    commands = {"merge": ["merge", "--no-ff", "--no-edit", "main"], "pick": ["cherry-pick", theirs]}
    run.lab.git(*commands.get(how, ["rebase", "main"]))


def test_a_branch_that_only_pawl_has_moved_is_compared_with_the_base(three):
    credit = three.credit()
    found = headline(three)
    assert (credit.without, credit.tip) == (three.base, three.commits[3])
    assert (found.baseline_score, found.best_score, found.best_iter) == (100, 80, 3)
    assert found.words == "20.0% better"
    assert found.notes == []


@pytest.mark.parametrize("how", ["merge", "pick", "fast-forward"])
def test_a_colleagues_gain_with_nothing_kept_is_no_gain(run, how):
    bring_in(run, how)
    found = headline(run)
    assert not run.credit().has_change
    assert (found.words, found.kept) == ("", 0)
    assert "work by others" in found.notes[0]


@pytest.mark.parametrize("how", ["merge", "pick", "rebase"])
@pytest.mark.parametrize("kept_first", [0, 1, 2])
def test_a_colleagues_commit_under_between_or_over_pawls_is_left_out(run, how, kept_first):
    changes = [{"a": 15}, {"b": 20}]
    for change in changes[:kept_first]:
        run.keep(**change)
    bring_in(run, how)
    for change in changes[kept_first:]:
        run.keep(**change)
    assert run.fates() == {1: "stands", 2: "stands"}
    assert run.credited_files() == ["a", "b"]
    assert headline(run).share == pytest.approx(15 / 80, abs=0.04)  # with theirs it would be 35%
    assert run.lab.git("show", f"{run.credit().without}:theirs") == "5"


def test_after_a_rebase_the_changes_have_their_new_commits_and_main_is_the_baseline(three):
    bring_in(three, "rebase")
    credit = three.credit()
    assert [change.commit for change in credit.changes] == three.lab.git("rev-list", "--reverse", "main..").split()
    assert credit.without == three.lab.git("rev-parse", "main")


def test_rebased_changes_are_found_once_git_has_thrown_the_old_commits_away(three):
    bring_in(three, "rebase")
    three.drop_unreachable()
    assert three.fates() == ALL_STAND
    assert three.credited_files() == ["a", "b", "c"]


def test_a_baseline_that_is_on_no_branch_is_the_same_commit_each_time(three):
    three.colleague(on="pawl/x")
    first = three.credit().without
    three.drop_unreachable()
    assert three.credit().without == first
    assert three.lab.git("show", f"{first}:a") == "25"


@pytest.mark.parametrize(("how", "fate"), [("drop", "dropped"), ("revert", "reverted")])
@pytest.mark.parametrize(("number", "files", "share"), [(3, "ab", 0.15), (2, "ac", 0.153), (1, "bc", 0.111)])
def test_a_dropped_or_reverted_change_is_not_credited(three, how, fate, number, files, share):
    getattr(three, how)(number)
    found = headline(three)
    assert three.fates() == ALL_STAND | {number: fate}
    assert three.credited_files() == list(files)
    assert found.share == pytest.approx(share, abs=0.001)
    assert found.best_score == (85 if number == 3 else None)  # nothing has scored the others
    assert f"not credited: attempt {number}." in found.notes[0]


def test_a_change_that_is_reverted_and_applied_again_stands(three):
    three.revert(2)
    three.lab.git("revert", "--no-edit", "HEAD")
    assert three.fates() == ALL_STAND
    assert headline(three).best_score == 80


def test_a_squash_changes_nothing(three):
    three.lab.git("reset", "--soft", three.base)
    three.lab.git("commit", "-qm", "Speed up")
    assert three.fates() == ALL_STAND
    assert (three.credit().without, headline(three).best_score) == (three.base, 80)


def test_what_a_person_amends_into_a_kept_commit_is_theirs(three):
    three.lab.write({"theirs": "5\n"})
    three.lab.git("commit", "-qa", "--amend", "--no-edit")
    assert three.fates() == ALL_STAND
    assert three.credited_files() == ["a", "b", "c"]


def test_half_a_change_is_in_the_patch_but_has_no_recorded_gain(run):
    run.keep(c=20)
    run.keep(a=15, b=15)
    run.lab.commit({"b": "25\n"})
    found = headline(run)
    assert run.fates() == {1: "stands", 2: "partly"}
    assert run.credited_files() == ["a", "c"]
    assert found.words == "5.0% better"
    assert "Not counted until the branch is measured: attempt 2" in found.notes[-1]


def test_a_change_whose_lines_a_colleague_rewrote_is_not_claimed(run):
    run.keep(a=15)
    run.lab.commit({"a": "1\n"})
    receipt = run.receipt()
    assert run.fates() == {1: "inseparable"}
    assert (receipt.has_change, receipt.headline.words) == (False, "")
    assert "can't be separated" in receipt.verdict


@pytest.mark.parametrize("how", ["reset", "revert", "one revert", "by hand"])
@pytest.mark.parametrize("left", [0, 1])
def test_changes_to_one_line_that_are_undone_together_are_gone(run, how, left):
    for value in (20, 15, 10):
        run.keep(a=value)
    undone = [3, 2, 1][: 3 - left]
    if how == "reset":
        run.lab.git("reset", "--hard", f"HEAD~{len(undone)}")
    elif how == "revert":
        run.revert(*undone)
    elif how == "one revert":
        run.lab.git("revert", "-n", *(run.commits[number] for number in undone))
        run.lab.git("commit", "-qm", "Back out")
    else:
        run.lab.commit({"a": f"{25 - 5 * left}\n"})
    found = headline(run)
    assert [number for number, fate in run.fates().items() if fate.is_gone] == sorted(undone)
    assert (found.best_score, found.best_iter, found.words) == (100 - 5 * left, left, "5.0% better" * left)


def test_a_reverted_change_stays_reverted_when_its_line_is_edited_again(run):
    run.keep(a=15)
    run.revert(1)
    run.lab.commit({"a": "3\n"})
    assert run.fates() == {1: "reverted"}


def test_the_same_change_kept_again_after_a_revert_counts_once(run):
    run.keep(a=15)
    run.revert(1)
    run.keep(a=15)
    assert run.fates() == {1: "reverted", 2: "stands"}
    assert headline(run).words == "10.0% better"


def test_a_deleted_branch_claims_nothing(three):
    three.lab.git("checkout", "-q", "main")
    three.lab.git("branch", "-D", "pawl/x")
    found = headline(three)
    assert (found.words, found.kept) == ("", 0)
    assert found.notes[0] == "The branch pawl/x has been deleted."


def test_a_branch_that_was_merged_and_then_deleted_keeps_its_figures(three):
    three.lab.git("checkout", "-q", "main")
    three.lab.git("merge", "pawl/x")
    three.lab.git("branch", "-d", "pawl/x")
    found = headline(three)
    assert found.words == "20.0% better"
    assert "as it was merged" in found.notes[0]


@pytest.mark.parametrize("way", ["squash", "rebase"])
@pytest.mark.parametrize("afterwards", ["nothing", "an edit of the same lines", "another branch", "only fetched"])
def test_a_branch_that_was_merged_in_other_commits_and_then_deleted_keeps_its_figures(three, way, afterwards):
    lab = three.lab
    three.save(target="main")
    before = headline(three)
    three.colleague()
    lab.git("checkout", "-q", "main")
    if way == "squash":
        lab.git("merge", "--squash", "pawl/x")
        lab.git("commit", "-qm", "Lower the score (#7)")
    else:
        lab.git("cherry-pick", f"{three.base}..pawl/x")
    lab.git("branch", "-D", "pawl/x")
    if afterwards == "an edit of the same lines":
        lab.commit({"a": "1\n"})
    elif afterwards == "another branch":
        lab.git("checkout", "-qb", "other", three.base)
    elif afterwards == "only fetched":
        lab.git("remote", "add", "origin", str(lab.base / "away"))
        lab.git("update-ref", "refs/remotes/origin/main", "main")
        lab.git("reset", "-q", "--hard", three.base)

    found = headline(three)

    assert found.model_dump(exclude={"notes"}) == before.model_dump(exclude={"notes"})
    assert "as it was merged" in found.notes[0]


def test_a_deleted_branch_of_which_only_a_part_was_merged_claims_nothing(three):
    three.lab.git("checkout", "-q", "main")
    three.lab.git("cherry-pick", three.commits[2])
    three.lab.git("branch", "-D", "pawl/x")
    assert headline(three).words == ""


def test_a_combination_that_has_lost_a_commit_has_no_proof_for_the_rest(run):
    run.hold()
    run.hold()
    run.combine({1: {"a": 22}, 2: {"b": 22}})
    assert headline(run).words == "6.0% better"
    run.drop(1)
    receipt = run.receipt()
    assert run.fates() == {1: "dropped", 2: "stands"}
    assert run.credited_files() == ["b"]
    assert receipt.headline.words == ""
    assert "says nothing of what is left" in receipt.sets[0].caveat


def test_a_commit_that_the_runner_has_yet_to_record_is_not_taken_for_a_colleagues(run):
    run.keep(a=20)
    run.save(iter_in_progress=2)
    run.commit(2, a=15)
    found = headline(run)
    assert (found.words, found.best_score, found.notes) == ("5.0% better", 95, [])


def test_the_users_merge_drivers_are_not_run(run):
    run.keep(a=15)
    run.lab.git("config", "merge.mine.driver", f"touch {run.lab.out}/ran")
    run.lab.commit({".gitattributes": "* merge=mine\n", "a": "1\n"})
    assert run.fates() == {1: "inseparable"}
    assert not (run.lab.out / "ran").exists()


def test_without_its_repository_a_run_shows_its_scores_and_claims_no_gain(three):
    (three.lab.repo / ".git").rename(three.lab.base / "gone")
    found = headline(three)
    assert (found.best_score, found.words) == (80, "")
    assert "can't be checked against the branch" in found.notes[0]
