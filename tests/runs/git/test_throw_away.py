"""The git that commands see in a checkout: remotes, hooks and line endings."""

import pytest

from runs.git import remote
from runs.git.snapshot import snapshot
from tests.support.lab import LOWER, need

pytestmark = pytest.mark.slow
OWN_HOOK = "printf '#!/bin/sh\\necho >> $OUT/hooked; exit 1\\n' > hook; chmod +x hook"


def test_remote_tracking_branches_resolve_as_in_the_users_clone(lab, clones):
    lab.git("tag", "-am", "one", "v1")
    clones.clone()
    lab.commit({"value.txt": "1\n"})
    clones.checkout()
    questions = """
        git rev-parse origin/main origin/HEAD origin @{upstream} main@{upstream}
        git symbolic-ref refs/remotes/origin/HEAD; git merge-base HEAD origin/main; git describe; git branch -r
        git diff --check origin/main; git diff --name-only origin/main...; git remote get-url origin
    """
    assert clones.inside(questions) == clones.sh(questions)


def test_a_checkout_can_fetch_but_not_push(lab, clones):
    clones.clone()
    clones.sh("git remote add second ../remote.git; git config remote.second.pushurl $HOME/remote.git")
    clones.sh("git -C ../remote.git branch newer main")
    before = clones.sh("git for-each-ref; git ls-remote origin")
    clones.checkout()
    clones.inside("git fetch -q second; git rev-parse second/newer; git commit -qm mine --allow-empty")
    for target in ("origin", "second", "$(git remote get-url origin)", "$(git remote get-url second)"):
        clones.inside(f"git push {target} HEAD:main", fails=True)
    assert clones.sh("git for-each-ref; git ls-remote origin") == before


def test_no_credential_of_the_users_is_in_the_checkout(clones):
    clones.sh(
        """
        git remote add 'o"dd.name' https://me:s3cret@host.invalid/a.git
        git config http.extraHeader 'Authorization: s3cret'
        git config branch.main.remote https://s3cret@host.invalid/a.git; git config branch.main.merge refs/heads/main
        """
    )
    clones.checkout()
    assert clones.inside("git remote get-url 'o\"dd.name'") == "https://host.invalid/a.git"
    assert clones.inside("grep -rl s3cret .. || true") == ""


def test_a_workers_clone_learns_where_the_remotes_branches_are(lab, clones):
    clones.clone()
    url = str(lab.base / "remote.git")
    workers = remote.clone(url)
    newer = lab.commit({"value.txt": "1\n"})
    clones.sh("git tag v2; git push -q origin main v2")
    pinned = lab.commit({"value.txt": "2\n"})
    clones.sh("git push -q origin HEAD:refs/pawl/pin")
    remote.fetch(workers, url, [pinned])
    assert workers.git("rev-parse", "origin/main", "v2").split() == [newer, newer]
    assert workers.resolve(pinned)


def test_a_ref_that_another_fetch_has_locked_does_not_stop_a_worker(lab, clones):
    clones.clone()
    url = str(lab.base / "remote.git")
    workers = remote.clone(url)
    (workers.git_dir / "refs/remotes/origin/main.lock").touch()
    newer = lab.commit({"value.txt": "1\n"})
    clones.sh("git push -q origin main")
    remote.fetch(workers, url, [newer])
    assert workers.resolve(newer)


@pytest.mark.parametrize(
    ("program", "install"),
    [
        ("git-lfs", "git lfs install --local && test -x .git/hooks/pre-push"),
        ("pre-commit", "pre-commit install && test -x .git/hooks/pre-commit"),
        ("git", f"{OWN_HOOK}; for name in post-index-change reference-transaction; do cp hook .git/hooks/$name; done"),
        ("git", f"{OWN_HOOK}; mkdir .husky; cp hook .husky/post-index-change; git config core.hooksPath .husky"),
    ],
    ids=["git-lfs", "pre-commit", "by copying", "as husky does"],
)
def test_setup_can_install_hooks_and_pawl_runs_none_of_them(lab, clones, program, install):
    need(program)
    users = "cat .git/config ~/.gitconfig; ls .git/hooks"
    before = clones.sh(users)
    lab.experiment(LOWER, setup={"command": install})
    assert lab.run()[0]["outcome"] == "merged"
    assert not (lab.out / "hooked").exists()
    assert clones.sh(users) == before


def test_a_hook_lasts_one_use_and_never_reaches_the_users_shared_folder(lab, clones):
    clones.sh("mkdir ~/hooks; git config --global core.hooksPath ~/hooks")
    clones.checkout()
    clones.inside(f'{OWN_HOOK}; cp hook "$(git rev-parse --git-path hooks)/pre-commit"')
    clones.inside("git commit -m mine --allow-empty", fails=True)
    clones.checkout()
    clones.inside("git commit -m mine --allow-empty")
    assert not any((lab.base / "hooks").iterdir())


@pytest.mark.parametrize(
    ("flags", "attributes", "then", "with_crlf"),
    [
        ("-c core.autocrlf=true", "", "", "a.txt b.txt c.txt score.sh value.txt"),
        ("-c core.autocrlf=input", "", "", ""),
        ("-c core.eol=crlf", "*.txt text\nb.txt eol=lf", "", "a.txt c.txt value.txt"),
        ("", "a.txt eol=crlf", "", "a.txt"),
        (
            "-c core.autocrlf=true",
            "",
            "echo x > 'my [1]*é.sh'; git add .; git commit -qm mine",
            "a.txt b.txt c.txt score.sh value.txt",
        ),
        ("", "", "git config --global core.autocrlf true; rm b.txt; git checkout b.txt", "b.txt"),
    ],
)
def test_files_have_the_line_endings_that_they_have_in_the_users_clone(lab, clones, flags, attributes, then, with_crlf):
    lab.commit({".gitattributes": attributes, "a.txt": "a\n", "b.txt": "b\n", "c.txt": "c\n"})
    clones.clone(flags)
    clones.sh(then)
    checkout = clones.checkout()
    assert clones.inside("grep -l $'\\r' * | xargs") == with_crlf
    assert clones.inside("cksum *") == clones.sh("cksum *")
    assert clones.inside("touch *; git status --short") == ""
    assert snapshot(checkout) == lab.git("rev-parse", "HEAD^{tree}")


@pytest.mark.parametrize(
    "change",
    ["git config core.autocrlf true", "echo '*.txt eol=crlf' > .gitattributes; git add .; git commit -qm rule"],
)
def test_a_reused_checkout_follows_new_rules_for_line_endings(clones, change):
    clones.checkout()
    clones.sh(f"{change}; rm value.txt; git checkout value.txt")
    clones.checkout()
    assert (clones.tree / "value.txt").read_bytes() == b"100\r\n"
