"""Whatever an agent does in its checkout, its work is kept or named as left out, and its litter doesn't land."""

import os
import subprocess
import sys

import pytest

from runs.git.candidate import capture
from runs.git.checkout import Checkout
from runs.git.command import Git
from runs.git.repository import Repository
from runs.git.snapshot import StartMark, snapshot

pytestmark = pytest.mark.slow

EDIT = "echo 1 > value.txt"
CORE = r"printf '\177ELF\2\1\1\0\0\0\0\0\0\0\0\0\4\0'"


@pytest.fixture
def attempt(lab):
    """Run setup and an agent in a checkout of HEAD, and return the candidate."""

    def run(agent, setup="", keep_paths=()):
        checkout = Checkout(Repository(lab.repo), lab.base / "slot/tree", lab.base / "slot/git", keep_paths)
        tip = before = lab.git("rev-parse", "HEAD")
        checkout.reset(tip, "pawl/x")
        StartMark.set(checkout)
        if setup:
            subprocess.run(["bash", "-ec", setup], cwd=checkout.path, env=lab.env, check=True)
            before = snapshot(checkout)
        subprocess.run(["bash", "-ec", agent], cwd=checkout.path, env=lab.env, check=True)
        candidate = capture(checkout, tip, before)
        assert candidate.paths == lab.git("diff-tree", "-r", "--name-only", tip, candidate.tree).splitlines()
        return candidate

    lab.commit({"web/lib/old.js": "old\n", "docs/a.md": "a\n", "tests/data/one.orig": ""})
    lab.commit({".gitignore": "lib/\nnode_modules/\nbuild/\ndata/\n.env\n*.o\n"})
    return run


def named(candidate):
    return sorted(path for path, _ in candidate.left_out)


@pytest.mark.parametrize(
    ("agent", "kept"),
    [
        ("echo 1 > web/lib/new.js; git add -f web/lib/new.js", ["web/lib/new.js"]),
        ("mkdir lib; echo 1 > 'lib/a b.js'; git add -f lib; git commit -qm mine", ["lib/a b.js"]),
        ("echo 1 > web/lib/new.js; git add -fN web/lib/new.js", ["web/lib/new.js"]),
        ("echo 1 > web/lib/new.js; echo '!web/lib/' >> .gitignore", [".gitignore", "web/lib/new.js"]),
        ("echo '# x' >> .gitignore; echo 1 > a.o; git add -f a.o", [".gitignore", "a.o"]),
        ("echo new > web/lib/old.js", ["web/lib/old.js"]),
        (f"echo value.txt >> .gitignore; {EDIT}", [".gitignore", "value.txt"]),
        (f"git update-index --assume-unchanged value.txt; {EDIT}", ["value.txt"]),
        (f"git update-index --skip-worktree value.txt; {EDIT}", ["value.txt"]),
        (f"git checkout -qb side; {EDIT}; git commit -qam mine", ["value.txt"]),
        (f"git checkout -qb side; {EDIT}; git commit -qam mine; git checkout -q -; git merge -q side", ["value.txt"]),
        (f"{EDIT}; git stash -q; git stash apply -q", ["value.txt"]),
        ("git reset -q --hard HEAD~1", [".gitignore"]),
        (f"git sparse-checkout set web; {EDIT}", ["value.txt"]),
        ("chmod +x score.sh", ["score.sh"]),
        ("rm docs/a.md", ["docs/a.md"]),
        ("rm -r docs; echo 1 > docs", ["docs", "docs/a.md"]),
        ("git init -q new; echo 1 > new/a; git -C new add a; git -C new -c user.name=a -c user.email=a@b commit -qm a;"
         " git add -A 2>/dev/null", ["new/a"]),
        ("echo 1 > core; echo 1 > core.py", ["core", "core.py"]),
        ("echo 1 > tests/data/two.orig; git add -f tests", ["tests/data/two.orig"]),
        ("ln -s ../value.txt docs/value; ln -s docs/value again", ["again", "docs/value"]),
        (f"{EDIT}; mkdir __pycache__; touch __pycache__/a.pyc; git add -f .", ["value.txt"]),
        (f"{EDIT}; rm .git/index; mkfifo .git/index; echo junk > .git/HEAD", ["value.txt"]),
    ],
)  # fmt: skip
def test_work_is_kept(attempt, agent, kept):
    candidate = attempt(agent)
    assert candidate.paths == kept
    assert candidate.left_out == []


@pytest.mark.parametrize(
    ("agent", "left_out", "why"),
    [
        ("echo 1 > web/lib/new.js", ["web/lib/new.js"], "git add -f"),
        ("mkdir -p new/lib; echo 1 > new/lib/a.js", ["new/lib/"], "ignored"),
        ("echo 2 > docs/a.md; echo 1 > new; git stash -qu", ["docs/a.md", "new"], "stash"),
        ("git checkout -qb side; echo 1 > new; git add new; git commit -qm a; git checkout -q -", ["new"], "side"),
        ("git checkout -q --detach; git rm -q score.sh; git commit -qm a; git switch -q -", ["score.sh"], "no branch"),
        ("git worktree add -q ../other; echo 1 > ../other/new", ["../other/"], "worktree"),
        ("git worktree add -q inner; echo 1 > inner/new", ["inner/"], "worktree"),
        ("git update-index --chmod=+x score.sh", ["score.sh"], "index"),
        ("git rm -q --cached docs/a.md", ["docs/a.md"], "index"),
        ("mkfifo docs/pipe; rm score.sh; mkfifo score.sh", ["docs/pipe", "score.sh"], "fifo"),
        (f"{sys.executable} -Sc 'import socket; socket.socket(socket.AF_UNIX).bind(\"s\")'", ["s"], "socket"),
        ("mkdir empty", ["empty/"], "empty"),
        ("touch value.txt.orig docs/a.md.rej; git add -A", ["docs/a.md.rej", "value.txt.orig"], "patch"),
        ("touch .value.txt.swp value.txt~ '#a#' a.bak", ["#a#", ".value.txt.swp", "a.bak", "value.txt~"], "backup"),
        ("touch nohup.out", ["nohup.out"], "log"),
        (f"{CORE} > core; {CORE} > docs/core.123; git add -A", ["core", "docs/core.123"], "core dump"),
        (f"{sys.executable} -m venv --without-pip 'my env'", ["my env/"], "installed"),
        ("mkdir -p node_modules/a; touch node_modules/a/b; git add -f .", ["node_modules/"], "installed"),
        ("ln -s $OUT node_modules", ["node_modules"], "installed"),
        ("ln -s docs data", ["data"], "ignored folder"),
        ("ln -s /etc/hostname a; ln -s ../../x docs/b; ln -s .git/config c", ["a", "c", "docs/b"], "leads out"),
        ("ln -sf $OUT score.sh", ["score.sh"], "leads out"),
        ("rm -r docs; ln -s $OUT docs; git add -A", ["docs"], "leads out"),
    ],
)  # fmt: skip
def test_what_does_not_land_is_named(attempt, agent, left_out, why):
    candidate = attempt(f"{agent}; {EDIT}")
    assert candidate.paths == ["value.txt"]
    assert named(candidate) == left_out
    assert all(why in reason for _, reason in candidate.left_out)


@pytest.mark.parametrize("tracked", ["tests/node_modules/a/index.js", "tests/env/pyvenv.cfg", "tests/env/CACHEDIR.TAG"])
def test_a_tracked_folder_that_looks_installed_takes_new_files(lab, attempt, tracked):
    lab.commit({".gitignore": "", tracked: ""})
    new = tracked.rpartition("/")[0] + "/new"
    candidate = attempt(f"touch {new}")
    assert candidate.paths == [new]
    assert candidate.left_out == []


def test_what_is_new_beside_a_virtualenv_in_a_tracked_folder_is_named(attempt):
    candidate = attempt("mkdir docs/bin; touch docs/pyvenv.cfg docs/bin/python docs/new.md; echo b > docs/a.md")
    assert candidate.paths == ["docs/a.md"]
    assert named(candidate) == ["docs/bin/", "docs/new.md", "docs/pyvenv.cfg"]


@pytest.mark.parametrize("setup", ["", "touch by-setup"])
@pytest.mark.parametrize(("move", "kept", "left_out"), [("git mv", ["app/lib/old.js"], []), ("mv", [], ["app/lib/"])])
def test_an_ignored_file_that_moves_with_its_folder_is_kept_or_named(lab, attempt, setup, move, kept, left_out):
    lab.commit({"web/a.js": "a\n"})
    candidate = attempt(f"{move} web app; touch app/b.js", setup)
    assert candidate.paths == ["app/a.js", "app/b.js", *kept, "web/a.js", "web/lib/old.js"]
    assert named(candidate) == left_out


def test_a_file_that_the_agent_hides_is_named(attempt):
    candidate = attempt("echo 1 > new.py; echo new.py >> .gitignore")
    assert candidate.paths == [".gitignore"]
    assert named(candidate) == ["new.py"]


@pytest.mark.parametrize("expose", ["rm .gitignore", "echo '!*' > .gitignore; git add -A"])
def test_what_a_change_to_gitignore_exposes_does_not_land(attempt, expose):
    setup = "mkdir -p node_modules/a data; touch node_modules/a/b data/by-setup"
    candidate = attempt(f"{expose}; mkdir build; touch build/out .env a.o", setup)
    assert candidate.paths == [".gitignore"]
    assert {".env", "a.o", "build/out", "data/by-setup"} <= set(named(candidate))


def test_what_setup_made_is_named_only_if_the_agent_edits_or_adds_it(attempt):
    setup = "mkdir build data lib; touch build/a data/b lib/c"
    candidate = attempt("echo 1 > data/b; git add -f lib", setup)
    assert candidate.paths == []
    assert named(candidate) == ["data/", "lib/c"]


def test_a_kept_path_does_not_land_even_by_force(attempt):
    candidate = attempt("mkdir deps; touch deps/a deps/b .env; git add -f .", keep_paths=["deps", ".env"])
    assert candidate.paths == []
    assert named(candidate) == [".env", "deps/"]


@pytest.mark.parametrize("setup", ["", "echo 1 > by-setup"])
def test_after_a_switch_to_another_branch_only_the_agents_edits_count(lab, attempt, setup):
    lab.commit({"list.txt": "a\nb\nc\nd\ne\n"})
    lab.git("branch", "older")
    lab.commit({"list.txt": "a\nb\nc\nd\nkept\n", "kept.txt": "1\n"})
    candidate = attempt("git checkout -q older; sed -i s/^a/agent/ list.txt; git commit -qam mine", setup)
    assert candidate.paths == ["list.txt"]
    assert lab.git("show", f"{candidate.tree}:list.txt") == "agent\nb\nc\nd\nkept"
    assert named(candidate) == ["kept.txt"]


@pytest.mark.parametrize(
    ("agent", "left_out"),
    [
        ("true", []),
        ("rmdir vendor", ["vendor"]),
        ("git update-index --cacheinfo 160000,$(git rev-parse HEAD),vendor", ["vendor"]),
        ("git -c protocol.file.allow=always submodule -q add $OUT/../repo new", [".gitmodules", "new/"]),
    ],
)
def test_submodules_pass_through_unchanged(lab, attempt, agent, left_out):
    lab.git("update-index", "--add", "--cacheinfo", f"160000,{lab.git('rev-parse', 'HEAD')},vendor")
    lab.git("commit", "-qm", "a submodule")
    candidate = attempt(f"{agent}; {EDIT}")
    assert candidate.paths == ["value.txt"]
    assert named(candidate) == left_out


@pytest.mark.parametrize("setup", ["", "touch old.txt"])
@pytest.mark.parametrize("rule", ["text eol=lf", "text eol=crlf", "ident", "filter=clean", "filter=smudge"])
def test_a_file_that_is_older_than_its_conversion_rule_is_no_change(lab, attempt, rule, setup):
    lab.git("config", "filter.clean.clean", "tr a-z A-Z")
    lab.git("config", "filter.smudge.smudge", "sed s/^/x/")
    lab.commit({"old.txt": b"a\r\n$Id: old $\nb\r\n"})
    lab.commit({".gitattributes": f"old.txt {rule}\n"})
    candidate = attempt(f"touch -d tomorrow old.txt; git add -A 2>/dev/null; {EDIT}", setup)
    assert candidate.paths == ["value.txt"]
    assert candidate.left_out == []


def test_a_real_change_to_such_a_file_counts_and_a_new_mode_leaves_its_bytes(lab, attempt):
    lab.commit({"edited.txt": b"a\r\n", "run.txt": b"a\r\n"})
    lab.commit({".gitattributes": "*.txt text eol=lf\n"})
    candidate = attempt("echo b >> edited.txt; chmod +x run.txt; touch -d tomorrow run.txt")
    assert candidate.paths == ["edited.txt", "run.txt"]
    assert lab.git("rev-parse", f"{candidate.tree}:run.txt") == lab.git("rev-parse", "HEAD:run.txt")


def test_a_link_that_sends_an_older_one_outside_is_left_out(lab, attempt):
    (lab.repo / "current").symlink_to("docs")
    (lab.repo / "value").symlink_to("current/../value.txt")
    (lab.repo / "always-outside").symlink_to("/usr/share")
    lab.git("add", "current", "value", "always-outside")
    lab.git("commit", "-qm", "links")
    candidate = attempt(f"ln -sfn . current; ln -s always-outside/doc doc; {EDIT}")
    assert candidate.paths == ["value.txt"]
    assert named(candidate) == ["current", "doc"]


def test_an_ordinary_change_takes_three_calls_of_git(lab, monkeypatch):
    checkout = Checkout(Repository(lab.repo), lab.base / "tree", lab.base / "git")
    tip = lab.git("rev-parse", "HEAD")
    checkout.reset(tip, "pawl/x")
    StartMark.set(checkout)
    later = (checkout.git_dir / "started").stat().st_mtime_ns
    os.utime(checkout.path / ".git/index", ns=(later - 1, later - 1))  # they can fall in one tick of the clock
    for name in ("value.txt", "score.sh", "new.txt"):
        (checkout.path / name).write_text("1\n")
    calls = []
    real = Git.__call__
    monkeypatch.setattr(Git, "__call__", lambda git, *args, **keys: calls.append(args[0]) or real(git, *args, **keys))
    assert capture(checkout, tip, tip).paths == ["new.txt", "score.sh", "value.txt"]
    assert calls == ["add", "write-tree", "diff-tree"]
