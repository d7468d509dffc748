"""What a commit holds, and whether a checkout of it would be whole."""

import shutil

from runs.errors import PawlError
from runs.files.scratch import scratch_folder
from runs.files.text import join_truncated
from runs.git.private import private_git
from runs.git.repository import Repository


def whole_files(repository: Repository, commit: str) -> set[str]:
    """The commit's paths. Refuses a commit whose checkout would lack files, since its score would mean nothing."""
    with scratch_folder() as scratch:
        git = private_git(repository, scratch / "git", scratch)
        git("read-tree", commit)
        entries = [entry.split("\t", 1) for entry in git.entries("ls-files", "-z", "--stage")]
        in_lfs = git.entries("ls-files", "-z", ":(attr:filter=lfs)")
    if submodules := [path for about, path in entries if about.startswith("160000")]:
        raise PawlError(
            f"{repository.root}: Pawl can't check out submodules ({join_truncated(submodules)}), "
            "and would score missing files. "
            "Start from a branch on which their files are committed directly, or on which setup fetches them."
        )
    has_filter = {"filter.lfs.smudge", "filter.lfs.process"} & repository.content_settings.keys()
    if in_lfs and not (has_filter and shutil.which("git-lfs")):
        raise PawlError(
            f"{repository.root}: {join_truncated(in_lfs)} would be checked out as Git LFS pointers. "
            "Install git-lfs, then run `git lfs install` and `git lfs pull`."
        )
    return {path for _, path in entries}
