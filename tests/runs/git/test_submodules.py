"""Submodules are checked out, reset and left out of every change."""

import pytest

from runs.errors import PawlError
from runs.git.candidate import capture
from runs.git.contents import whole_files
from runs.git.repository import Repository
from runs.git.snapshot import snapshot
from tests.support.lab import LOWER, need_sandbox

pytestmark = pytest.mark.slow
BOTH = "cat vendor/lib/lib.txt vendor/lib/deep/deep.txt"
OFFLINE = "mv ../lib ../lib.gone; mv ../deep ../deep.gone"


@pytest.fixture(autouse=True)
def _submodules(clones):
    clones.add_submodules()


@pytest.mark.parametrize("sandbox", [False, True])
def test_a_run_scores_the_submodules_files_and_setup_may_update_them(lab, clones, sandbox):
    if sandbox:
        need_sandbox()
    clones.sh(OFFLINE)
    lab.commit(
        {"score.sh": "echo $(( $(cat value.txt) * $(cat vendor/lib/lib.txt) + $(cat vendor/lib/deep/deep.txt) ))"}
    )
    lab.experiment(
        f"git -C vendor/lib/deep log && {LOWER}; echo 0 > vendor/lib/lib.txt",
        n=2,
        agent={"sandbox": sandbox},
        setup={"command": "git submodule sync --recursive && git submodule update --init --recursive"},
        gate={"command": 'test -z "$(git status --porcelain)" && test "$(git -C vendor/lib describe)" = v1'},
    )
    assert [(r["outcome"], r["score"]) for r in lab.run()] == [("merged", 201), ("merged", 199)]
    assert lab.kept_paths() == ["value.txt"]
    assert clones.sh(BOTH) == "2\n3"


@pytest.mark.parametrize(
    "state",
    [
        "git sub deinit -f --all",
        "cd vendor/lib; echo 9 > lib.txt; git commit -qam ahead; echo 8 > deep/deep.txt; cd ../..",
        "rm -rf vendor",
    ],
)
def test_the_commits_come_from_the_users_own_modules_whatever_their_files_hold(clones, state):
    clones.sh(f"{state}; {OFFLINE}")
    clones.checkout()
    assert clones.inside(BOTH) == "2\n3"


def test_a_linked_worktree_uses_the_modules_of_the_main_one(lab, clones):
    clones.sh(f"git worktree add -q ../linked; {OFFLINE}")
    lab.repo = lab.base / "linked"
    clones.checkout()
    assert clones.inside(BOTH) == "2\n3"


def test_submodules_that_were_never_initialised_are_fetched_once(lab, clones):
    clones.clone()
    config = (lab.repo / ".git/config").read_text()
    clones.checkout()
    clones.sh(OFFLINE)
    clones.checkout()
    assert clones.inside(f"git submodule -q update --init --recursive; {BOTH}") == "2\n3"
    assert (lab.repo / ".git/config").read_text() == config
    assert not any((lab.repo / "vendor/lib").iterdir())


def test_a_commit_that_the_users_module_lacks_is_fetched(clones):
    clones.checkout()
    newer = clones.sh("cd ../lib; echo 5 > lib.txt; git commit -qam newer; git rev-parse HEAD")
    clones.sh(f"git update-index --cacheinfo 160000,{newer},vendor/lib; git commit -qm bump")
    clones.checkout()
    assert clones.inside(BOTH) == "5\n3"
    assert clones.sh(BOTH) == "2\n3"


def test_one_that_cannot_be_fetched_is_refused_with_a_remedy_that_works(lab, clones):
    clones.clone()
    clones.sh(OFFLINE)
    with pytest.raises(PawlError, match=r"submodule vendor/lib needs .* `git config submodule.the.lib.update none`"):
        whole_files(Repository(lab.repo), lab.git("rev-parse", "HEAD"))
    clones.sh("git config submodule.the.lib.update none")
    checkout = clones.checkout()
    clones.inside("git submodule update --init --recursive; touch vendor/lib/litter")
    assert checkout.edited_in_submodules() == ["vendor/lib"]
    clones.checkout()
    assert clones.inside("ls -A vendor/lib") == ""


def test_what_is_done_in_a_submodule_is_named_left_out_and_undone(lab, clones):
    cases = {
        "touch vendor/lib/ignored.o; git -C vendor/lib checkout -qb same": [],
        "cd vendor/lib; echo 7 > lib.txt; touch 'né w'; rm deep/deep.txt": ["/deep/deep.txt", "/lib.txt", "/né w"],
        "cd vendor/lib; echo 7 > lib.txt; git commit -qam mine; cd ../..; git commit -qam bump": ["", "/lib.txt"],
        "git -C vendor/lib/deep commit -qm mine --allow-empty": ["/deep"],
        "rm -rf vendor/lib/.git; git init -q vendor/lib/inner": ["/inner"],
        "git rm -qf vendor/lib; git checkout -q HEAD .gitmodules": [""],
        "rm -rf vendor/lib; echo > vendor/lib": [""],
        "rm -rf vendor/lib; ln -s $HOME/repo/vendor/lib vendor/lib": [""],
    }
    clones.sh("touch vendor/lib/precious")
    checkout = clones.checkout()
    commit = lab.git("rev-parse", "HEAD")
    for edit, named in cases.items():
        clones.inside(edit)
        assert snapshot(checkout) == lab.git("rev-parse", "HEAD^{tree}"), edit
        assert checkout.edited_in_submodules() == [f"vendor/lib{path}" for path in named], edit
        checkout.reset(commit, "pawl/x")
        assert clones.inside(f"{BOTH}; git status --short; git -C vendor/lib status --short --ignored") == "2\n3", edit
    assert (lab.repo / "vendor/lib/precious").exists()


@pytest.mark.parametrize(
    ("edit", "kept", "left_out"),
    [
        ("git mv vendor third", [], [".gitmodules", "third/lib/", "vendor/lib"]),
        ("mv vendor/lib lib", [], ["lib/", "vendor/lib"]),
        ("git rm -qf vendor/lib", [], [".gitmodules", "vendor/lib"]),
        ("git rm -qf .gitmodules", [], [".gitmodules"]),
        ("git config -f .gitmodules submodule.the.lib.shallow true", [".gitmodules"], []),
    ],
)
def test_no_part_of_moving_or_removing_a_submodule_lands(lab, clones, edit, kept, left_out):
    checkout = clones.checkout()
    clones.inside(edit)
    tip = lab.git("rev-parse", "HEAD")
    candidate = capture(checkout, tip, tip)
    assert candidate.paths == kept
    assert sorted(path for path, _ in candidate.left_out) == left_out


def test_after_a_crash_the_edits_are_still_told_apart(lab, clones):
    clones.checkout()
    clones.inside("cd vendor/lib; echo 7 > lib.txt; git commit -qam mine")
    reopened = clones.open()
    assert reopened.nested_repositories() == []
    assert snapshot(reopened) == lab.git("rev-parse", "HEAD^{tree}")
    assert reopened.edited_in_submodules() == ["vendor/lib", "vendor/lib/lib.txt"]


def test_a_reset_rewrites_no_untouched_file_and_spares_kept_paths(clones):
    kept = ["vendor/lib/build", "**/cache"]
    clones.checkout(keep_paths=kept)
    before = clones.inside("cd vendor/lib; touch build deep/cache litter; stat -c '%i %z' lib.txt")
    clones.checkout(keep_paths=kept)
    assert clones.inside("cd vendor/lib; ls build deep/cache >&2; test ! -e litter; stat -c '%i %z' lib.txt") == before


def test_a_link_above_a_submodule_is_not_followed_to_the_users_files(lab, clones):
    clones.sh("touch vendor/lib/precious")
    checkout = clones.checkout(keep_paths=["vendor"])
    clones.inside("rm -rf vendor; ln -s $HOME/repo/vendor vendor")
    assert checkout.edited_in_submodules() == ["vendor/lib"]
    clones.checkout(keep_paths=["vendor"])
    assert (lab.repo / "vendor/lib/precious").exists()
    assert (lab.repo / "vendor/lib/.git").is_file()


def test_a_submodule_that_becomes_a_plain_folder_leaves_nothing_behind(lab, clones):
    clones.checkout()
    clones.sh("git rm -qf vendor/lib")
    lab.commit({"vendor/lib/plain.txt": "1\n"})
    clones.checkout()
    assert clones.inside("ls -A vendor/lib") == "plain.txt"
    clones.checkout("HEAD~")
    assert clones.inside(f"test ! -e vendor/lib/plain.txt; {BOTH}") == "2\n3"


@pytest.mark.parametrize("text", ["[broken", '[submodule "x"]\npath = vendor/lib\nupdate = none\n'])
def test_an_edit_of_gitmodules_does_not_empty_a_submodule(lab, clones, text):
    lab.write({".gitmodules": text})
    blob = lab.git("hash-object", "-w", ".gitmodules")
    clones.sh(f"git checkout -q .gitmodules; git update-index --cacheinfo 100644,{blob},.gitmodules")
    clones.checkout(clones.sh("git commit-tree -m edit $(git write-tree)"))
    assert clones.inside(BOTH) == "2\n3"


def test_a_repository_that_was_committed_by_accident_is_as_the_user_has_it(lab, clones):
    clones.sh("git clone -q ../deep stray; git add stray; git commit -qm accident")
    clones.checkout()
    assert clones.inside("ls stray") == "deep.txt"
    clones.clone()
    assert "stray" in whole_files(Repository(lab.repo), lab.git("rev-parse", "HEAD"))
    clones.checkout()
    assert clones.inside("ls -A stray") == ""


def test_an_edit_in_a_submodule_is_named_and_what_setup_built_there_is_not(lab):
    agent = f"{LOWER}; echo 0 > vendor/lib/lib.txt; rm vendor/lib/deep/deep.txt"
    lab.experiment(agent, setup={"command": "touch vendor/lib/built.o"})
    (record,) = lab.run()
    assert lab.kept_paths() == ["value.txt"]
    assert "change: vendor/lib/deep/deep.txt, vendor/lib/lib.txt (in a submodule" in record["notes"]
