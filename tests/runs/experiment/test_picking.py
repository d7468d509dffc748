"""`pawl pick` and `pawl ablate`, with real git and a bare remote."""

import json

import pytest

from runs.errors import PawlError
from runs.experiment.picking.pick import require_pickable
from runs.experiment.records.folder import Folder
from runs.experiment.results.receipt import make_receipt
from tests.support.kept import HandMadeRun
from tests.support.noisy import adding_parts, in_parts
from tests.support.picking import keep_files, leave, push_as_colleague, with_three_changes

slow = pytest.mark.slow
PICKED = "pawl/x-picked"


def pick(lab, *numbers, code=0):
    return lab.pawl("pick", "x", *map(str, numbers), code=code)


def refusal(lab, *numbers):
    said = pick(lab, *numbers, code=1).stderr
    assert not lab.git("branch", "--list", PICKED)
    assert not (lab.repo / ".pawl/x-picked").exists()
    return said


def ablate(lab):
    return json.loads(lab.pawl("ablate", "x", "--json").stdout)


def receipt(lab):
    return make_receipt(Folder(lab.repo, "x-picked"))


@pytest.fixture(autouse=True)
def own_home(lab, monkeypatch):
    monkeypatch.setenv("PAWL_HOME", str(lab.home))


@slow
def test_picked_changes_are_replayed_on_todays_target_and_nothing_else_moves(lab):
    run = with_three_changes(lab, experiment={"name": "x", "pull_request": True}, gate={"command": "test -e theirs"})
    target = push_as_colleague(lab, "main", {"theirs": "5\n"})
    before = (lab.git("for-each-ref"), run.folder.journal.read_text(), run.folder.state.read_text())

    said = pick(lab, 4, 1, 4).stdout

    assert lab.git("rev-parse", f"{PICKED}~2") == target
    subjects = lab.git("log", "--reverse", "--format=%s", f"{target}..{PICKED}").splitlines()
    assert subjects == ["pawl iter 1: score 90", "pawl iter 4: score 85"]
    assert lab.git("diff", "--name-only", target, PICKED).split() == ["a", "c"]
    assert "The gain holds" in said
    found = receipt(lab)
    assert (found.measurement.baseline_score, found.measurement.best_score) == (80, 65)
    assert [change.summary.split()[0] for change in found.kept] == ["Parsed", "Joined"]
    assert (found.picked_from, found.gate, found.spent.usage.usd) == ("x", "test -e theirs", 0)
    assert "pull_request" not in (lab.repo / ".pawl/x-picked/config.toml").read_text()
    assert "x-picked" not in lab.git("status", "--porcelain", "--untracked-files=all")
    assert json.loads(lab.pawl("status", "x-picked", "--json").stdout)["status"] == "finished"
    lab.pawl("verify", "x-picked")
    lab.git("branch", "-D", PICKED)
    assert (lab.git("for-each-ref"), run.folder.journal.read_text(), run.folder.state.read_text()) == before


@pytest.mark.parametrize(
    ("numbers", "words"),
    [
        ([1, 2], "Attempt 2 of x was not kept. Choose among 1, 3, 4"),
        ([99], "Attempt 99 of x was not kept"),
        ([5], "5 is a combination, which holds attempts 3, 4"),
        ([], "No change is chosen"),
    ],
)
def test_only_kept_attempts_can_be_picked(lab, numbers, words):
    with pytest.raises(PawlError, match=words):
        require_pickable(with_three_changes(lab).folder, numbers)


def test_a_persons_own_branch_or_experiment_is_never_overwritten(lab):
    folder = with_three_changes(lab).folder
    lab.git("branch", PICKED)
    with pytest.raises(PawlError, match="The branch pawl/x-picked exists already"):
        require_pickable(folder, [1])

    lab.git("branch", "-D", PICKED)
    lab.experiment(name="x-picked", flavor="autorize")
    with pytest.raises(PawlError, match="this experiment is not a pick of x"):
        require_pickable(folder, [1])


@slow
def test_a_conflict_with_the_target_and_a_change_that_it_has_are_named(lab):
    with_three_changes(lab)
    target = push_as_colleague(lab, "main", {"a": "24\n", "c": "20\n"})

    assert "Attempt 1 conflicts with the target" in refusal(lab, 1, 3)
    assert "The target has attempt 4 already, so there is nothing to pick" in refusal(lab, 4)
    done = pick(lab, 3, 4)
    assert "The target has attempt 4 already, so only the rest is picked" in done.stderr
    assert "The gain is gone" in done.stdout
    assert [change.iter for change in receipt(lab).kept] == [3]

    lab.git("rebase", "-q", "--strategy-option=theirs", target, "pawl/x")
    pick(lab, 1)
    assert receipt(lab).measurement.gain.value == 9


@slow
def test_a_change_is_picked_alone_from_a_squashed_branch_and_can_be_updated(lab):
    run = with_three_changes(lab)
    squashed = lab.git("commit-tree", "-p", run.base, "-m", "pawl iter 1: score 90", "pawl/x^{tree}")
    lab.git("branch", "-f", "pawl/x", squashed)

    pick(lab, 1)
    target = push_as_colleague(lab, "main", {"theirs": "5\n"})
    lab.pawl("update", "x-picked")

    assert lab.git("diff", "--name-only", target, PICKED) == "a"
    assert receipt(lab).headline.share == 10 / 80
    pick(lab, 4)
    assert lab.git("diff", "--name-only", target, PICKED) == "c"


@slow
def test_a_change_that_builds_on_anothers_lines_says_which(lab):
    run = HandMadeRun(lab)
    for parts in ({"a": 24}, {"b": 20}, {"a": 20}, {"a": 10}):
        run.keep(**parts)
    leave(run)

    said = refusal(lab, 4)
    found = ablate(lab)

    assert "Attempt 4 needs attempts 1, 3" in said
    assert "`pawl pick x 1 3 4`" in said
    assert [change["gain"]["value"] for change in found["changes"]] == [1, 5, 4, 10]
    assert [change["needs"] for change in found["changes"]] == [[], [], [1], [1, 3]]
    push_as_colleague(lab, "main", {"a": "10\n"})
    assert "The target has attempt 1 already" in refusal(lab, 1)


@slow
def test_a_change_whose_gate_is_red_without_another_says_which(lab):
    run = HandMadeRun(lab, gate={"command": "! test -e red && { test -e helper || grep -q 25 b; }"})
    keep_files(run, {"unused": "\n"})
    keep_files(run, {"helper": "\n"})
    run.keep(a=20)
    run.keep(b=10)
    leave(run)

    assert "Attempt 4 needs attempt 2: otherwise the gate fails. Try `pawl pick x 2 3 4`" in refusal(lab, 3, 4)
    found = ablate(lab)
    assert (found["changes"][1]["worth"], found["changes"][1]["needed_by"]) == ("inert", [4])
    assert found["command"] == "pawl pick x 2 3 4"
    push_as_colleague(lab, "main", {"red": "\n"})
    assert "On the target itself" in refusal(lab, 3)


@slow
def test_a_set_that_breaks_a_guard_is_not_picked(lab):
    guard = {"name": "size", "command": "cat a", "direction": "max", "tolerance": 1}
    with_three_changes(lab, guards=[guard])
    assert "With only these changes, the guard size" in refusal(lab, 1)


@slow
def test_picking_again_replaces_the_set_and_a_refusal_leaves_it(lab):
    run = with_three_changes(lab)
    pick(lab, 1, 3)
    pick(lab, 4)
    assert lab.git("rev-parse", f"{PICKED}^") == run.base
    assert [change.iter for change in (*receipt(lab).kept, *receipt(lab).not_credited)] == [4]

    tip = lab.git("rev-parse", PICKED)
    lab.experiment(gate={"command": "grep -q 25 a"})
    assert "With attempt 1 on today's target, the gate fails" in pick(lab, 1, code=1).stderr
    assert receipt(lab).measurement.best_commit == tip

    lab.pawl("run", "x-picked", "--fresh")
    assert "it has attempts that a new pick of x would replace" in pick(lab, 4, code=1).stderr


@slow
def test_a_pushed_branch_is_built_on_and_others_commits_stay(lab):
    with_three_changes(lab)
    pick(lab, 1, 3)
    lab.git("push", "-q", str(lab.base / "remote.git"), PICKED)
    review = push_as_colleague(lab, PICKED, {"theirs": "20\n"})
    target = push_as_colleague(lab, "main", {"news": "\n"})

    pick(lab, 3, 4)

    assert lab.git("rev-list", review, target, f"^{PICKED}") == ""
    assert lab.git("diff", "--name-only", target, PICKED).split() == ["b", "c", "theirs"]
    found = receipt(lab)
    assert [change.iter for change in found.kept] == [3, 4]
    assert (found.measurement.baseline_score, found.measurement.best_score) == (95, 90)
    pick(lab, 1)
    assert lab.git("diff", "--name-only", target, PICKED).split() == ["a", "theirs"]
    lab.git("push", "-q", "origin", PICKED)


@slow
def test_after_a_squash_merge_the_next_pick_doesnt_undo_the_first(lab):
    with_three_changes(lab)
    pick(lab, 1)
    lab.git("push", "-q", "origin", PICKED)
    target = push_as_colleague(lab, "main", {"a": "15\n"})

    pick(lab, 4)

    assert lab.git("diff", "--name-only", target, PICKED).split() == ["c"]
    assert receipt(lab).measurement.gain.value == 5
    lab.git("push", "-q", "origin", PICKED)


@slow
def test_of_redundant_changes_one_is_proposed_and_a_reverted_one_is_not_measured(lab):
    scorer = "if test -e one || test -e other; then echo 50; else echo 100; fi"
    run = HandMadeRun(lab, objective={"command": scorer})
    for name in ("nothing", "one", "other", "reverted"):
        keep_files(run, {name: "\n"})
    run.revert(4)

    said = lab.pawl("ablate", "x").stdout

    assert said.count("inert: 0, or 0% of the gain") == 3
    assert "It stays, since the gain may be lost without it" in said
    assert said.endswith("pawl pick x 2\n")


@slow
def test_an_experiment_in_autorizes_folder_is_picked_into_one_of_pawls(lab):
    lab.experiment(flavor="autorize", objective={"colour": "red"})
    lab.run()
    pick(lab, 1)
    assert lab.git("show", f"{PICKED}:value.txt") == "99"
    assert receipt(lab).measurement.holds


@slow
def test_one_real_change_among_five_inert_ones_gives_a_pull_request_of_one_change(lab, forge):
    in_parts(lab, noise=2)
    lab.git("push", "-q", "origin", "main")
    draws = lab.out / "score.draws"
    draws.write_text("".join(f"{-luck}\n" for luck in range(7)) + draws.read_text())  # so each attempt looks better
    lab.experiment(adding_parts(0, 0, -30, 0, 0, 0), n=6, objective={"accept": "better"})
    assert [record["outcome"] for record in lab.run()] == ["merged"] * 6

    found = ablate(lab)

    assert [change["iter"] for change in found["changes"] if change["worth"] == "real"] == [3]
    real = found["changes"][2]["gain"]
    assert 27 < real["low"] < real["high"] < 33
    lab.pawl(*found["command"].split()[1:])
    assert lab.git("rev-parse", f"{PICKED}^") == lab.git("rev-parse", "main")
    assert lab.git("diff", "--name-only", "main", PICKED) == "parts/3"
    assert lab.git("log", "-1", "--format=%B", PICKED) == lab.git("log", "-1", "--format=%B", "pawl/x~3")
    assert not forge.pulls
    lab.pawl("deliver", "x-picked")
    [pull] = forge.pulls
    assert (pull.head, pull.base) == (PICKED, "main")
    assert lab.git("--git-dir", str(forge.path()), "rev-list", f"main..{PICKED}") == lab.git("rev-parse", PICKED)
    assert "idea 3" in pull.body
    assert "idea 2" not in pull.body
    assert "$0.00" not in pull.body

    lab.git("switch", "-q", PICKED)
    lab.git("commit", "-q", "--amend", "--no-edit", "--reset-author")
    assert receipt(lab).kept[0].commit == lab.git("rev-parse", "HEAD")


@slow
def test_a_new_pick_is_delivered_to_the_same_pull_request(lab, forge):
    run = HandMadeRun(lab)
    run.keep(fields={"summary": "Cached the rows."}, a=15)
    run.keep(fields={"summary": "Joined the strings."}, b=20)
    run.save(target="main")
    lab.git("switch", "-q", "main")
    lab.git("push", "-q", "origin", "main")

    for number in (1, 2):
        pick(lab, number)
        lab.pawl("deliver", "x-picked")

    [pull] = forge.pulls
    assert lab.git("--git-dir", str(forge.path()), "diff", "--name-only", "main", PICKED) == "b"
    assert "Joined the strings." in pull.body
    assert "Cached the rows." not in pull.body
