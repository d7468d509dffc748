"""Partial, sparse, shallow and borrowing clones."""

import pytest

from runs.errors import PawlError
from runs.git.contents import whole_files
from runs.git.private import private_git
from runs.git.repository import Repository
from tests.support.lab import LOWER, need_sandbox

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _far_files(lab):
    lab.commit({"far/0/away.txt": "old\n"})
    files = {f"far/{number}/away.txt": f"{number}\n" for number in range(20)}
    lab.commit({**files, "score.sh": "test -s far/19/away.txt && cat value.txt\n"})


@pytest.mark.parametrize("flags", ["--filter=blob:none --sparse", "--filter=tree:0 --sparse --depth=1", "borrowing"])
def test_a_run_in_the_sandbox_sees_the_whole_commit(lab, clones, flags):
    need_sandbox()
    if flags == "borrowing":  # from a folder that the sandbox hides, through a second clone
        clones.sh("git clone -q --bare . $PAWL_HOME/a; git clone -q --bare --shared $PAWL_HOME/a $PAWL_HOME/b")
        flags = "--reference $PAWL_HOME/b"
    clones.clone(flags)
    before = clones.sh("cat .git/config; git for-each-ref refs/remotes; ls")
    lab.experiment(
        f"git show HEAD:far/7/away.txt && {LOWER} && echo new > far/3/away.txt",
        agent={"sandbox": True},
        gate={"command": "git diff --check origin/main"},
    )
    assert lab.run()[0]["outcome"] == "merged"
    assert lab.kept_paths() == ["far/3/away.txt", "value.txt"]
    assert clones.sh("cat .git/config; git for-each-ref refs/remotes; ls") == before


@pytest.mark.parametrize(("kind", "fetches"), [("blob:none", 1), ("tree:0", 2)])
def test_what_a_partial_clone_lacks_comes_in_a_batch_and_only_once(lab, clones, kind, fetches):
    clones.clone(f"--filter={kind} --no-checkout")
    packs = lab.repo / ".git/objects/pack"
    before = len(list(packs.glob("*.pack")))
    clones.checkout()
    assert len(list(packs.glob("*.pack"))) == before + fetches
    clones.sh("mv ../remote.git ../gone.git")
    clones.checkout()
    assert clones.inside("cat far/19/away.txt") == "19"


def test_older_files_are_fetched_when_asked_for(lab, clones):
    clones.clone("--filter=tree:0 --sparse")
    clones.sh('git remote set-url origin here:remote.git; git config --global "url.file://$HOME/.insteadOf" here:')
    clones.checkout()
    assert clones.inside("git show HEAD~:far/0/away.txt") == "old"
    git = private_git(Repository(lab.repo), lab.base / "private", lab.out)
    assert git("show", f"{lab.git('rev-parse', 'HEAD~')}:far/0/away.txt") == "old"


def test_a_partial_clone_whose_remote_is_gone_is_refused_with_the_remedy(lab, clones):
    clones.clone("--filter=blob:none --sparse")
    clones.sh("mv ../remote.git ../gone.git")
    with pytest.raises(PawlError, match=r"partial clone lacks files .* Make `git fetch` work"):
        whole_files(Repository(lab.repo), lab.git("rev-parse", "HEAD"))
