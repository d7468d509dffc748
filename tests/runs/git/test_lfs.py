"""Git LFS objects travel with their commits."""

import pytest

from runs.errors import PawlError
from runs.git import remote
from runs.git.repository import Repository
from runs.git.snapshot import snapshot
from tests.support.lab import LOWER, need, need_sandbox

pytestmark = pytest.mark.slow
LFS = "-c filter.lfs.process='git-lfs filter-process' -c filter.lfs.required=true"


@pytest.fixture
def url(lab, clones):
    """Of a remote that has the first commit. The user's clone has two more, which each put value.txt in LFS."""
    need("git-lfs")
    clones.sh("git clone -q --bare . ../remote.git; git remote add origin ../remote.git; git lfs install --local")
    lab.commit({".gitattributes": "value.txt filter=lfs -text\n", "value.txt": "130\n"})
    lab.commit({"value.txt": "120\n"})
    return str(lab.base / "remote.git")


@pytest.mark.parametrize("target", ["origin", "{url}", "file://{url}"])
def test_every_commit_of_a_pushed_branch_can_be_checked_out(lab, clones, url, target):
    remote.push(Repository(lab.repo), target.format(url=url), lab.git("rev-parse", "HEAD"), "refs/heads/new")
    script = f"git clone -q {LFS} -b new {url} ../new; cd ../new; cat value.txt; git checkout -q HEAD~; cat value.txt"
    assert clones.sh(script) == "120\n130"


def test_objects_go_to_a_worker_that_never_set_lfs_up_and_come_back(lab, clones, url):
    users = Repository(lab.repo)
    base = users.head()
    workers = remote.clone(url)
    remote.push(users, url, base, "refs/pawl/base")
    remote.fetch(workers, url, [base])
    lab.repo = workers.root
    checkout = clones.checkout(base)
    assert clones.inside("cat value.txt; echo 7 > value.txt") == "120"
    work = checkout.git("commit-tree", "-m", "work", "-p", base, snapshot(checkout))
    remote.push(workers, url, work, "refs/pawl/work")  # though it never had the object of the commit before the base
    remote.fetch(users, url, [work])
    assert clones.sh(f"mv {url} {url}.gone; git checkout -q {work}; cat value.txt", users.root) == "7"


def test_a_clone_that_skips_downloads_is_checked_out_whole(lab, clones, url, monkeypatch):
    clones.sh(f"git push -q origin main; git clone -q {url} ../thin; cd ../thin; git lfs install --local --skip-smudge")
    monkeypatch.setenv("GIT_LFS_SKIP_SMUDGE", "1")
    lab.repo = lab.base / "thin"
    clones.checkout()
    assert clones.inside("cat value.txt") == "120"


def test_an_object_that_nobody_has_stops_a_checkout_and_a_push(lab, clones, url):
    clones.sh("find .git/lfs/objects -name $(sha256sum < value.txt | cut -c-64) -delete; rm value.txt")
    with pytest.raises(PawlError, match="git lfs push --all"):
        clones.checkout()
    with pytest.raises(PawlError, match=r"(?s)can't be pushed.*missing.*value.txt"):
        remote.push(Repository(lab.repo), url, lab.git("rev-parse", "HEAD"), "refs/heads/new")
    assert lab.git("ls-remote", "origin", "new") == ""


def test_git_in_the_sandbox_restores_and_commits_lfs_files(lab, url):
    need_sandbox()
    agent = f"rm value.txt && git checkout value.txt && grep 120 value.txt && {LOWER} && git commit -qam mine"
    lab.experiment(agent, agent={"sandbox": True}, gate={"command": "touch *; git diff --exit-code"})
    assert [(r["outcome"], r["agent_exit"]) for r in lab.run()] == [("merged", 0)]


def test_a_machine_without_git_lfs_says_so(lab, clones, url, monkeypatch):
    (lab.out / "git").symlink_to(need("git"))
    commit = lab.git("rev-parse", "HEAD")
    monkeypatch.setenv("PATH", str(lab.out))
    with pytest.raises(PawlError, match="can't be checked out without git-lfs"):
        clones.checkout()
    with pytest.raises(PawlError, match="can't be pushed without git-lfs"):
        remote.push(Repository(lab.repo), url, commit, "refs/heads/new")
