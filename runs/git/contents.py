"""What a commit holds, and whether a checkout of it would be whole."""

import shutil

from runs.errors import PawlError
from runs.files.scratch import scratch_folder
from runs.files.text import join_truncated
from runs.git import partial, submodules
from runs.git.private import private_git
from runs.git.repository import Repository


def whole_files(repository: Repository, commit: str) -> set[str]:
    """The commit's paths. Fetches what its checkout would lack, or refuses it, since its score would mean nothing."""
    paths, in_lfs = _gather(repository, commit)
    has_filter = repository.is_pawls_own or {"filter.lfs.smudge", "filter.lfs.process"} & repository.config.keys()
    if in_lfs and not (has_filter and shutil.which("git-lfs")):
        raise PawlError(
            f"{repository.root}: {join_truncated(in_lfs)} would be checked out as Git LFS pointers. "
            "Install git-lfs, then run `git lfs install` and `git lfs pull`."
        )
    return paths


def _gather(repository: Repository, commit: str) -> tuple[set[str], list[str]]:
    """Get the commit's objects and its submodules'. Returns its own paths, and the paths in LFS at any depth."""
    partial.fill(repository, commit)
    with scratch_folder() as scratch:
        git = private_git(repository, scratch / "git", scratch)
        git("read-tree", commit)
        entries = [entry.split("\t", 1) for entry in git.entries("ls-files", "-z", "--stage")]
        in_lfs = git.entries("ls-files", "-z", ":(attr:filter=lfs)")
    if any(about.startswith("160000") for about, _ in entries):
        for submodule in submodules.listed_in(repository, commit):
            if source := submodules.source_of(repository, submodule):
                _, inner = _gather(source, submodule.commit)
                in_lfs += [f"{submodule.path}/{path}" for path in inner]
    return {path for _, path in entries}, in_lfs
