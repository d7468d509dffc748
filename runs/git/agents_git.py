"""What an agent did in its throw-away `.git`: its index, commits, branches, stashes and worktrees.

Its files are read as data. Git is never run with its config, which could name a program to run outside the sandbox.
"""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from runs.git.changes import PathChange, changes_between, parse_changes
from runs.git.checkout import Checkout
from runs.git.command import GitError

_MOST_HEADS = 20
_MOST_COMMITS = 1000
_OBJECT_NAME = r"[0-9a-f]{40,64}"
_SWITCH = re.compile(r"\tcheckout: moving from (\S+) to ")
_MERGE = re.compile(r"\t(merge |pull|rebase|commit \(merge\))")

IN_A_STASH = "left in a git stash: only the checkout's files count"
IN_A_WORKTREE = "a git worktree: only the checkout's own files count"


class AgentsGit:
    """An agent that didn't use git costs no process here. A `.git` that it broke has nothing to tell."""

    def __init__(self, checkout: Checkout, tip: str, since: int) -> None:
        self._checkout = checkout
        self._folder = checkout.path / ".git"
        self._tip = tip
        self._since = since
        objects = json.dumps(str(self._folder / "objects"), ensure_ascii=False)  # quoted, as it may hold a colon
        self._git = replace(checkout.git, env={**checkout.git.env, "GIT_ALTERNATE_OBJECT_DIRECTORIES": objects})

    @cached_property
    def base(self) -> str:
        """The commit that the agent built on: the tip, unless it switched to another of the user's and stayed."""
        switches = _SWITCH.findall(self._read("logs/HEAD"))
        if switches and self._head and self._read("HEAD") != f"ref: refs/heads/{switches[0]}":
            with suppress(GitError):
                listed = self._git("rev-list", "--first-parent", "--parents", f"-{_MOST_COMMITS}", self._head)
                history = [line.split() for line in listed.splitlines()]
                own = self._own([commit for commit, *_ in history])
                for commit, *parents in history:
                    if commit not in own:
                        return commit
                    if self._tip in parents:
                        break
        return self._tip

    @cached_property
    def staged(self) -> list[PathChange]:
        """How its index differs from the base, committed or not."""
        index = self._folder / "index"
        with suppress(GitError, OSError):
            if index.is_file() and index.stat().st_mtime_ns >= self._since:
                compare = ("diff-index", "--cached", "-z", "--no-renames", "--ignore-submodules=none", self.base)
                return parse_changes(self._git.using_index(index).entries(*compare))
        return []

    def merged_history(self) -> list[str]:
        """If it merged, pulled or rebased: the commits that it built on and the tip lacks, its own among them."""
        unfinished = re.findall(_OBJECT_NAME, self._read("MERGE_HEAD"))
        if self._head and self.base == self._tip and (unfinished or _MERGE.search(self._read("logs/HEAD"))):
            with suppress(GitError):
                return self._git("rev-list", self._head, *unfinished, f"^{self._tip}").split()
        return []

    def made_sparse(self) -> set[str]:
        """The files that `git sparse-checkout` took off the disk, which is not to delete them."""
        index = self._folder / "index"
        with suppress(GitError, OSError):
            if (self._folder / "info/sparse-checkout").exists() and index.is_file():
                listed = self._git.using_index(index).entries("ls-files", "-z", "-t")
                return {entry.removeprefix("S ") for entry in listed if entry.startswith("S ")}
        return set()

    def work_elsewhere(self, tree: str) -> dict[str, str]:
        """The paths of which git holds a version that `tree` lacks, and where it is."""
        found = {}
        for worktree in self._folder.glob("worktrees/*/gitdir"):
            place = Path(self._read(worktree)).parent
            if place.is_dir() and not place.is_relative_to(self._checkout.path):
                found[f"{os.path.relpath(place, self._checkout.path)}/"] = IN_A_WORKTREE
        if not (any(self._folder.glob("objects/??")) or any(self._folder.glob("objects/pack/*"))):
            return found
        heads = dict(self._heads())
        own = self._own(list(heads))
        for commit in [commit for commit in heads if commit in own and commit != self._head][:_MOST_HEADS]:
            with suppress(GitError):
                found |= dict.fromkeys(self._only_in(commit, heads[commit], tree), heads[commit])
        return found

    def _only_in(self, commit: str, where: str, tree: str) -> Iterator[str]:
        if where == IN_A_STASH:
            start, _, *untracked = self._git("rev-parse", f"{commit}^@").split()
        else:
            start = self._git("merge-base", commit, self._head or self._tip)
            untracked = []
        versions = {commit: [change.path for change in changes_between(self._git, start, commit)]}
        versions |= {part: self._git.entries("ls-tree", "-r", "-z", "--name-only", part) for part in untracked}
        for version, paths in versions.items():
            differing = {change.path for change in changes_between(self._git, tree, version)}
            yield from (path for path in paths if path in differing)

    def _heads(self) -> Iterator[tuple[str, str]]:
        """Each commit that may hold work, and where it is. Of two places for one commit, the later is the better."""
        log = self._read("logs/HEAD")
        detached = re.findall(rf"checkout: moving from ({_OBJECT_NAME}) to ", log)
        detached += [self._read(head) for head in self._folder.glob("worktrees/*/HEAD")]
        for commit in detached:
            if re.fullmatch(_OBJECT_NAME, commit):
                yield commit, "committed on no branch: only the checkout's files count"
        for branch, commit in self._branches.items():
            yield commit, f"committed on the branch {branch}: only the checkout's files count"
        for commit in re.findall(rf"(?m)^{_OBJECT_NAME} ({_OBJECT_NAME}) ", self._read("logs/refs/stash")):
            yield commit, IN_A_STASH

    @cached_property
    def _branches(self) -> dict[str, str]:
        packed = re.findall(r"(?m)^(\w+) refs/heads/(.+)$", self._read("packed-refs"))
        branches = {branch: commit for commit, branch in packed}
        loose = self._folder / "refs/heads"
        with suppress(OSError, RecursionError):  # the agent may have done anything to its own `.git`
            branches |= {str(path.relative_to(loose)): self._read(path) for path in loose.rglob("*")}
        return {branch: commit for branch, commit in branches.items() if re.fullmatch(_OBJECT_NAME, commit)}

    @cached_property
    def _head(self) -> str | None:
        head = self._read("HEAD")
        return head if re.fullmatch(_OBJECT_NAME, head) else self._branches.get(head.removeprefix("ref: refs/heads/"))

    def _own(self, commits: list[str]) -> set[str]:
        """Those that the agent made: the user's repository lacks them."""
        answers = self._checkout.git("cat-file", "--batch-check", stdin="".join(f"{commit}\n" for commit in commits))
        return set(re.findall(r"(?m)^(\w+) missing$", answers))

    def _read(self, name: str | Path) -> str:
        path = self._folder / name
        with suppress(OSError):
            if path.is_file():  # and not a fifo, which would never end
                return os.fsdecode(path.read_bytes()).strip()
        return ""
