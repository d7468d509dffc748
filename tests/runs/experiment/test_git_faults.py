"""Whatever an agent does with git, and however the user's repository is set up."""

import hashlib
import shutil

import pytest

from tests.support.lab import LOWER, MARKS, Lab, need, wait_for

pytestmark = pytest.mark.slow


def users_side(lab):
    files = [lab.repo / name for name in (".git/config", ".git/HEAD", ".git/index", "value.txt")]
    refs = [line for line in lab.git("for-each-ref").splitlines() if "refs/heads/pawl/" not in line]
    return (
        refs,
        [hashlib.sha256(path.read_bytes()).hexdigest() for path in files],
        sorted(lab.repo.glob(".git/hooks/*")),
    )


@pytest.mark.parametrize(
    "mischief",
    [
        "git commit -qam mine",
        "git checkout -qb other && git commit -qam mine",
        "git checkout -q pawl/x && git commit -qam mine && git tag mine",
        "git checkout -qB release && git commit -qam mine && git branch -D main",
        "git stash -q && git stash pop -q && git config user.name Mallory && git gc -q --prune=now",
        "rm -rf .git && ! git status",
    ],
)
def test_the_agents_final_files_are_the_candidate_and_nothing_of_the_users_moves(lab, mischief):
    lab.git("branch", "release")
    before = users_side(lab)
    lab.experiment(f"{LOWER} && {mischief}", n=2)
    records = lab.run()
    assert [(r["outcome"], r["agent_exit"]) for r in records] == [("merged", 0)] * 2
    assert lab.git("log", f"--format={MARKS}", "main..pawl/x").splitlines() == ["2 98", "1 99"]
    assert users_side(lab) == before
    lab.git("fsck", "--strict")


def test_a_checkout_swapped_for_a_link_to_the_users_repository_is_not_followed(lab):
    lab.write({"logs/precious": "keep me"})
    lab.experiment(f'cd .. && rm -rf tree && ln -s "{lab.repo}" tree', n=2)
    lab.run()
    assert lab.outcomes() == ["denied", "denied"]
    assert (lab.repo / "logs/precious").exists()
    assert lab.git("status", "--porcelain", "--untracked-files=no") == ""


def test_git_variables_of_the_caller_do_not_reach_the_checkouts(lab):
    before = users_side(lab)
    lab.experiment(f"{LOWER} && git commit -qam mine")
    lab.env |= {"GIT_DIR": str(lab.repo / ".git"), "GIT_INDEX_FILE": str(lab.repo / ".git/index")}
    assert lab.run()[0]["outcome"] == "merged"
    assert users_side(lab) == before


def test_agent_and_gate_see_history_and_tags(lab):
    lab.git("tag", "-am", "one", "v1")
    lab.experiment(
        f"git describe > $OUT/agent; {LOWER}", gate={"command": "git diff --quiet && git describe > $OUT/gate"}
    )
    lab.run()
    assert lab.noted("agent") == "v1"
    assert lab.noted("gate").startswith("v1-1-g")


@pytest.mark.parametrize(
    "edit",
    [
        "git mv tests/a.py moved.py",
        "echo > tests/café.py",
        "echo > 'tests/say \"hi\".py'",
        "echo > $'tests/new\\nline\\xff.py'",
        "chmod +x tests/a.py",
        "rm -r tests",
        "mkdir -p .pawl/x && echo > .pawl/x/config.toml",
    ],
)
def test_any_touch_of_a_denied_path_is_denied(lab, edit):
    lab.commit({"tests/a.py": "assert True\n"})
    lab.experiment(f"{LOWER}; {edit}", boundaries={"deny_paths": ["tests"]})
    assert lab.run()[0]["outcome"] == "denied"
    assert lab.kept_paths() == []


def test_an_ignored_file_does_not_reach_the_scorer(lab):
    lab.commit({".gitignore": "cheat\n", "score.sh": "cat cheat 2>/dev/null || cat value.txt\n"})
    lab.experiment("echo 1 > cheat; echo 150 > value.txt")
    assert [(r["outcome"], r["score"]) for r in lab.run()] == [("discarded", 150)]


def test_the_users_own_ignore_rules_and_tool_caches_are_no_change(lab):
    (lab.base / "ignore").write_text("*.global\n")
    lab.git("config", "--global", "core.excludesFile", "~/ignore")
    (lab.repo / ".git/info/exclude").write_text("*.local")
    lab.experiment("mkdir __pycache__; touch a.global b.local __pycache__/c.pyc")
    assert lab.run()[0]["outcome"] == "noop"


def test_what_setup_scorer_and_teardown_leave_is_neither_change_nor_commit(lab):
    lab.commit({"score.sh": "test ! -e by-scorer && touch by-scorer && test -e by-setup && cat value.txt\n"})
    lab.experiment(
        f"test -e by-setup && test {{iter}} != 2 && {LOWER}; true",
        n=3,
        setup={"command": "test ! -e by-teardown && date +%N > by-setup"},
        teardown={"command": "touch by-teardown"},
    )
    lab.run()
    assert lab.outcomes() == ["merged", "noop", "merged"]
    assert lab.kept_paths() == ["value.txt"]


def test_where_setup_and_agent_edit_one_file_only_the_agents_lines_land(lab):
    lab.commit({"notes.txt": "a\nb\nc\n"})
    lab.experiment(f"{LOWER}; sed -i s/^a/agent/ notes.txt", setup={"command": "echo setup >> notes.txt"})
    lab.run()
    assert lab.kept("notes.txt") == "agent\nb\nc"


def test_kept_paths_survive_a_reset_and_never_reach_a_commit_or_the_judge(lab):
    lab.commit({"score.sh": "test ! -e web/deps/cache && cat value.txt\n"})
    agent = f"mkdir -p web/deps; echo {{iter}} >> web/deps/cache; cp web/deps/cache $OUT; {LOWER}"
    lab.experiment(agent, n=2, iteration={"keep_paths": ["web/deps/"]})
    lab.run()
    assert lab.outcomes() == ["merged", "merged"]
    assert lab.noted("cache") == "1\n2"
    assert lab.kept_paths() == ["value.txt"]


def test_the_users_hooks_signing_colour_sparse_checkout_and_split_index_have_no_effect(lab):
    lab.commit({"far/away.txt": "7\n", "score.sh": "test -e far/away.txt && cat value.txt\n"})
    lab.git("sparse-checkout", "set", "near")
    lab.git("update-index", "--split-index")
    for key, value in {"commit.gpgsign": "true", "color.ui": "always", "user.useConfigOnly": "true"}.items():
        lab.git("config", key, value)
    for key, value in {"diff.noprefix": "true", "core.autocrlf": "true", "diff.external": "false"}.items():
        lab.git("config", "--global", key, value)
    for name in ("pre-commit", "commit-msg", "post-checkout", "reference-transaction", "post-index-change"):
        lab.write({f".git/hooks/{name}": "#!/bin/sh\ntouch $OUT/hooked; exit 1\n"})
        (lab.repo / ".git/hooks" / name).chmod(0o755)
    lab.experiment()
    assert lab.run()[0]["outcome"] == "merged"
    assert not (lab.out / "hooked").exists()
    assert lab.artifact(1, "changes.diff").startswith("diff --git a/value.txt b/value.txt\n")
    assert lab.kept("far/away.txt") == "7"


def test_placeholders_work_bare_and_quoted_whatever_the_paths_hold(tmp_path):
    lab = Lab(tmp_path, repo='it\'s a "repo": é', home='my $home\'s "place"')
    reads = ["cat {prompt_file}", 'cat "{prompt_file}"', "cat '{prompt_file}'", 'echo "$(cat {prompt_file})"']
    reads += ["sh -c 'cat {prompt_file}'"]
    agent = " && ".join(f"{read} | grep 'Lower the value'" for read in reads)
    lab.experiment(f'{agent} && test "$PAWL_WORKDIR" -ef . && echo 1 > {{workdir}}/value.txt && git log -1')
    assert [(r["outcome"], r["agent_exit"]) for r in lab.run()] == [("merged", 0)]


@pytest.mark.parametrize("committed", ["true", "git -c user.name=a -c user.email=a@b commit -qam inner --allow-empty"])
def test_the_files_of_a_nested_repository_are_part_of_the_change(lab, committed):
    lab.commit({"score.sh": "cat lib/inner.txt 2>/dev/null || cat value.txt\n"})
    agent = f"test ! -e lib/.git && git init -q lib && cd lib && echo $((9 - {{iter}})) > inner.txt && {committed}"
    lab.experiment(agent, n=2)
    assert [r["score"] for r in lab.run()] == [8, 7]
    assert lab.kept("lib/inner.txt") == "7"


def test_lfs_files_without_git_lfs_are_refused(lab):
    lab.commit({".gitattributes": "*.bin filter=lfs\n", "data.bin": "version https://git-lfs.github.com/spec/v1\n"})
    lab.experiment()
    assert "data.bin would be checked out as Git LFS pointers" in lab.pawl("run", "x", code=1).stderr


def test_lfs_files_with_git_lfs_are_scored_whole(lab):
    need("git-lfs")
    lab.git("lfs", "install", "--local")
    lab.commit({".gitattributes": "value.txt filter=lfs -text\n", "value.txt": "120\n"})
    lab.experiment()
    assert lab.run()[0]["score"] == 99
    assert lab.state()["baseline_score"] == 120
    assert lab.kept().startswith("version https://git-lfs")


@pytest.mark.parametrize("kind", ["shallow", "linked worktree", "sha256"])
def test_other_kinds_of_repository_work(lab, kind):
    lab.commit({"value.txt": "101\n"})
    other = lab.base / "other"
    if kind == "shallow":
        lab.git("clone", "-q", "--depth=1", lab.repo.as_uri(), str(other))
    elif kind == "linked worktree":
        lab.git("worktree", "add", "-q", str(other))
    else:
        lab.git("init", "-q", "--object-format=sha256", str(other))
    lab.repo = other
    if kind == "sha256":
        lab.commit({"value.txt": "100\n", "score.sh": "cat value.txt\n"})
    lab.experiment(f"git log && {LOWER}")
    assert lab.run()[0]["outcome"] == "merged"


def test_a_repository_with_no_commit_is_refused(lab):
    shutil.rmtree(lab.repo / ".git")
    lab.git("init", "-q")
    lab.experiment()
    assert "no commit yet" in lab.pawl("run", "x", code=1).stderr


def test_the_diff_of_a_binary_or_non_utf8_change_applies(lab):
    lab.experiment(r"printf '\0\1\377' > blob.bin; printf 'caf\351\r\n' > latin.txt; echo 200 > value.txt")
    lab.run()
    lab.git("apply", str(lab.folder / "iter-0001/changes.diff"))
    assert (lab.repo / "blob.bin").read_bytes() == b"\0\1\xff"
    assert (lab.repo / "latin.txt").read_bytes() == b"caf\xe9\r\n"


def test_a_checked_out_tracking_branch_is_refused(lab):
    lab.experiment()
    lab.run()
    lab.git("checkout", "-q", "pawl/x")
    assert "pawl/x is checked out" in lab.pawl("run", "x", "--fresh", code=1).stderr
    assert len(lab.records()) == 1


def test_a_branch_that_the_user_checks_out_mid_run_is_left_alone_and_the_winner_lands_later(lab):
    lab.experiment(f'test {{iter}} = 1 && git -C "{lab.repo}" checkout -q pawl/x && {LOWER}; true')
    assert "couldn't land" in lab.pawl("run", "x", code=1).stderr
    assert lab.kept() == "100"
    assert lab.state()["best_score"] == 100
    lab.git("checkout", "-q", "main")
    lab.run()
    assert lab.kept() == "99"


def test_clean_and_a_second_run_are_refused_beside_a_live_run(lab):
    lab.experiment(f"echo > $OUT/started; until test -e $OUT/go; do sleep .02; done; {LOWER}")
    runner = lab.spawn("run", "x")
    lab.noted("started")
    for command in ("clean", "run"):
        assert f"is running (pid {runner.pid})" in lab.pawl(command, "x", code=1).stderr
    lab.experiment(name="y")
    assert "freed: 0" in lab.pawl("clean", "y").stdout
    (lab.out / "go").touch()
    assert runner.wait() == 0
    assert lab.git("show", "pawl/x:value.txt") == "99"


def test_eight_runs_at_once_share_a_repository(lab):
    names = [f"e{n}" for n in range(8)]
    for n, name in enumerate(names):
        agent = f"touch $OUT/{name}; until test -e $OUT/go; do sleep .05; done; echo $(({n}0 - {{iter}})) > value.txt"
        lab.experiment(agent, n=2, name=name)
    runners = [lab.spawn("run", name) for name in names]
    wait_for(lambda: len(list(lab.out.iterdir())) == 8, timeout=90)
    (lab.out / "go").touch()
    assert [runner.wait() for runner in runners] == [0] * 8
    assert [lab.git("show", f"pawl/{name}:value.txt") for name in names] == [str(n * 10 - 2) for n in range(8)]
    assert lab.git("for-each-ref", "--format=%(refname:short)").split() == ["main", *(f"pawl/{n}" for n in names)]
    assert len(lab.git("worktree", "list").splitlines()) == 1
    lab.run("--fresh")
    assert len(list(lab.home.glob("checkouts/*/*/tree"))) == 16
    lab.pawl("clean", "e0")
    assert list(lab.home.glob("checkouts/*/*/")) == []
