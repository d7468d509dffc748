"""A branch under a rebase or a bisect counts as checked out, in any work tree."""

import subprocess

import pytest

from runs.errors import ConflictError
from runs.git.repository import Repository

BEGUN_AND_ENDED = {
    "rebase": ("rebase main", "rebase --abort"),
    "rebase by patches": ("rebase --apply main", "rebase --abort"),
    "rebase of a branch above": ("switch -c above; git rebase --update-refs main", "rebase --abort"),
    "bisect": ("bisect start HEAD HEAD~3", "bisect reset"),
    "am": ("format-patch -1 --stdout main | git am", "am --abort"),
}


@pytest.mark.parametrize("is_linked", [False, True])
@pytest.mark.parametrize("command", BEGUN_AND_ENDED)
def test_the_branch_is_not_moved_until_that_has_ended(lab, command, is_linked):
    lab.git("config", "user.name", "dev")
    lab.git("config", "user.email", "dev@example.invalid")
    lab.git("switch", "-qc", "pawl/x")
    tip = [lab.commit({"value.txt": value}) for value in "123"][-1]
    lab.git("switch", "-q", "main")
    main = lab.commit({"value.txt": "main's"})
    tree = lab.base / "linked" if is_linked else lab.repo
    lab.git(*(("worktree", "add", str(tree)) if is_linked else ("switch",)), "pawl/x")
    begin, end = BEGUN_AND_ENDED[command]
    repository = Repository(lab.repo)

    subprocess.run(f"git {begin}", shell=True, cwd=tree, env=lab.env, capture_output=True)
    with pytest.raises(ConflictError, match=f"{tree}: the branch pawl/x is checked out here"):
        repository.move("pawl/x", main, expected=tip)
    repository.move("pawl/x-2", main, expected=None)

    subprocess.run(f"git {end} && git switch --detach", shell=True, cwd=tree, env=lab.env, check=True)
    repository.move("pawl/x", main, expected=tip)
    assert repository.tip("pawl/x") == main
