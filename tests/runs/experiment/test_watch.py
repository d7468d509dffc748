"""`pawl watch`, with real git. The kept changes take the score from 100 to 80."""

import json
import random

import pytest

from runs.experiment.watching import watcher
from runs.experiment.watching.arrival import MergedWork
from runs.git.repository import Repository
from tests.support.kept import SUM
from tests.support.merged import merge, two_kept

slow = pytest.mark.slow


@pytest.fixture
def run(lab):
    return two_kept(lab)


def watched(lab, code):
    return json.loads(lab.pawl("watch", "x", "--json", code=code).stdout)


def arrival(run):
    return MergedWork(run.folder, run.state, Repository(run.lab.repo)).arrival(run.lab.git("rev-parse", "main"))


@pytest.mark.parametrize("way", ["merge", "squash", "rebase", "fast-forward"])
def test_the_work_is_found_however_it_was_merged_and_though_it_is_gone_again(run, way):
    lab = run.lab
    before = run.base if way == "fast-forward" else lab.commit({"theirs": "30\n"})
    merged = merge(lab, way)
    lab.git("branch", "-D", "pawl/x")
    lab.commit({"a": "25\n", "b": "40\n"})

    found = arrival(run)

    assert (found.baseline, found.commit, list(found.attempts)) == (before, merged, [1, 2])


@pytest.mark.parametrize("way", ["merge", "squash", "fast-forward"])
def test_what_an_update_brought_was_there_before_the_work(run, way):
    lab = run.lab
    slower = run.colleague(90)
    lab.git("merge", "--no-edit", "main")
    lab.git("checkout", "-q", "main")
    merged = merge(lab, way)
    lab.commit({"c": "50\n"})
    lab.git("branch", "-f", "pawl/x", "main")

    found = arrival(run)

    assert (found.baseline, found.commit) == (slower, merged)


def test_others_work_between_two_picks_is_no_part_of_the_gain(run):
    lab = run.lab
    lab.git("cherry-pick", run.commits[2])
    assert list(arrival(run).attempts) == [2]
    lab.commit({"theirs": "5\n"})
    lab.git("cherry-pick", run.commits[1])

    found = arrival(run)

    assert lab.git("diff", "--name-only", found.baseline, found.commit).split() == ["a", "b"]


def test_a_squash_is_found_though_a_reviewer_edited_every_change(run):
    lab = run.lab
    lab.git("checkout", "-q", "pawl/x")
    lab.commit({"a": "14\n", "b": "14\n"})
    lab.git("checkout", "-q", "main")
    assert arrival(run) is None
    merged = merge(lab, "squash")

    found = arrival(run)

    assert (found.baseline, found.commit) == (run.base, merged)


@slow
def test_a_gain_is_followed_on_the_remote_from_before_its_merge_to_its_return(run):
    lab = run.lab
    lab.git("init", "-q", "--bare", str(lab.base / "remote"))
    lab.git("remote", "add", "origin", str(lab.base / "remote"))
    lab.git("push", "-q", "origin", "main")
    merge(lab, "squash")
    assert "The work is not on main yet" in lab.pawl("watch", "x", code=1).stdout

    lab.git("push", "-q", "origin", "main")
    assert "The gain holds on main." in lab.pawl("watch", "x").stdout

    lab.commit({"c": "27\n"}, "A wobble")
    lab.commit({"score.sh": "exit 1\n"})
    lab.commit({"score.sh": SUM})
    culprit = lab.commit({"theirs": "45\n"}, "Log \x1b[31mevery row")
    lab.commit({"README": "words"})
    lab.git("push", "-q", "origin", "main")
    lab.git("reset", "-q", "--hard", run.base)
    refs = lab.git("for-each-ref")
    text = lab.pawl("watch", "x", code=1).stdout
    assert f"{culprit} Log every row\nauthor      dev\n" in text
    assert "24.4% worse than its parent" in text
    assert lab.git("for-each-ref") == refs

    again = watched(lab, 1)
    assert (again["culprit"]["commit"], again["runs"]) == (culprit, 12)  # with no second bisect

    lab.git("reset", "-q", "--hard", "origin/main")
    lab.commit({"theirs": "25\n"})
    lab.git("push", "-q", "origin", "main")
    assert watched(lab, 0)["culprit"] is None
    assert [each["verdict"] for each in lab.lines("watches.jsonl")] == ["not_merged", "holds", "lost", "lost", "holds"]


@slow
def test_a_revert_is_the_culprit_and_is_called_one(run):
    lab = run.lab
    lab.git("revert", "--no-edit", "-m1", merge(lab, "merge"))
    revert = lab.git("rev-parse", "HEAD")
    lab.commit({"README": "words"})

    text = lab.pawl("watch", "x", code=1).stdout

    assert f"lost by     {revert} Revert" in text
    assert "Reverted or overwritten on main: attempts 1, 2." in text


@slow
def test_the_watch_goes_on_after_git_has_thrown_the_squashed_commits_away(run):
    lab = run.lab
    merge(lab, "squash")
    lab.git("branch", "-D", "pawl/x")
    assert "The gain holds" in lab.pawl("verify", "x").stdout
    watched(lab, 0)
    run.drop_unreachable()
    culprit = lab.commit({"c": "50\n"})

    found = watched(lab, 1)

    assert (found["culprit"]["commit"], found["undone"]) == (culprit, [])


@slow
def test_a_side_branch_that_is_older_than_the_gain_is_bisected_too(run):
    lab = run.lab
    lab.git("checkout", "-qb", "side")
    lab.commit({"one": "1"})
    culprit = lab.commit({"c": "50\n"})
    lab.commit({"two": "2"})
    lab.git("checkout", "-q", "main")
    merge(lab, "squash")
    lab.git("merge", "--no-edit", "side")

    found = watched(lab, 1)["culprit"]

    assert (found["commit"], found["merged_by"]) == (culprit, lab.git("rev-parse", "HEAD"))


@slow
def test_small_steps_add_up_and_keep_one_culprit(run):
    lab = run.lab
    merge(lab, "squash")
    for value in (27, 29, 31, 33):
        lab.commit({"c": f"{value}\n"})
    watched(lab, 0)
    lab.commit({"c": "35\n"})
    first = watched(lab, 1)["culprit"]
    for value in (37, 39, 41, 43, 45):
        lab.commit({"c": f"{value}\n"})

    assert not first["is_alone"]
    assert watched(lab, 1)["culprit"] == first


@slow
def test_what_can_not_be_checked_is_an_error_and_no_alarm(run):
    lab = run.lab
    merge(lab, "squash")
    broken = lab.commit({"score.sh": "echo no such table >&2; exit 3\n"})
    said = lab.pawl("watch", "x", code=1).stderr
    assert f"main ({broken[:12]}) can't be scored" in said
    assert "no such table" in said

    lab.git("remote", "add", "origin", str(lab.base / "away"))
    assert "can't be fetched" in watched(lab, 1)["problem"]
    assert [(each["verdict"], each["culprit"]) for each in lab.lines("watches.jsonl")] == [("unknown", None)] * 2

    with watcher.take_lock(run.folder):
        assert "is being watched already" in lab.pawl("watch", "x", code=1).stderr


@slow
def test_work_that_gains_nothing_on_the_target_blames_nobody(run):
    lab = run.lab
    lab.commit({"score.sh": "cat c\n"})
    merge(lab, "squash")
    lab.commit({"c": "50\n"})

    found = watched(lab, 1)

    assert (found["verdict"], found["culprit"]) == ("no_gain", None)


@slow
def test_the_right_commit_among_thirty_is_named_under_three_percent_noise(lab):
    rng = random.Random(1)
    (lab.out / "draws").write_text("".join(f"{rng.gauss(1, 0.03)}\n" for _ in range(5000)))
    script = """
        read -r value < value.txt; echo >> $OUT/runs; mapfile runs < $OUT/runs
        exec awk "NR == ${#runs[@]} { print $value * \\$1; exit }" $OUT/draws
    """
    lab.commit({"score.sh": script, "value.txt": "100\n"})
    lab.experiment("echo 90 > value.txt")
    lab.run()
    merge(lab, "squash")
    lab.git("branch", "-D", "pawl/x")
    for number in range(1, 19):
        lab.commit({"notes": str(number)})
    assert "The gain holds" in lab.pawl("watch", "x").stdout
    lab.folder.joinpath("watches.jsonl").unlink()  # so that all thirty are searched
    culprit = lab.commit({"value.txt": "101\n"})
    for number in range(20, 31):
        lab.commit({"notes": str(number)})

    found = watched(lab, 1)["culprit"]

    assert (found["commit"], found["is_confirmed"]) == (culprit, True)
