"""Taking an agent's change from its checkout: all that it meant, nothing else, and the names of what is left out."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from runs.git.agents_git import AgentsGit
from runs.git.changes import ABSENT, SUBMODULE, PathChange, changes_between, folders_of, tree_with
from runs.git.checkout import Checkout
from runs.git.command import Git, GitError
from runs.git.ignore_rules import ignored_in, is_ignore_file
from runs.git.left_out import reason_for
from runs.git.litter import is_tool_cache, looks_generated
from runs.git.screen import A_SUBMODULE, KEPT, displaced_by_links, kept_part, screen
from runs.git.snapshot import StartMark, as_git_should_see_it, record
from runs.git.survey import EMPTY_FOLDER, holds_fresh_file, survey
from runs.git.untouched import without_conversions

IGNORED = "ignored by git; `git add -f` keeps a file that belongs in the change"
EXPOSED = "made by setup or a build, and ignored until .gitignore was changed"
BY_SETUP = "made by setup"
ONLY_STAGED = "changed only in git's index or in a commit: only the checkout's files count"
IN_A_SUBMODULE = "in a submodule, which a change can't alter"
OF_ANOTHER_BRANCH = "it differs only because the checkout was switched to another commit"


class ChangeReader:
    """Reads one checkout, once. `before` is the tree that setup left, or `tip` where there is no setup."""

    def __init__(self, checkout: Checkout, tip: str, before: str) -> None:
        checkout.be_a_folder()
        self.left_out: dict[str, str] = {}
        self.displaced: list[str] = []
        self._checkout = checkout
        self._git = checkout.git
        self._tip = tip
        self._before = before
        self._start = StartMark.of(checkout)
        self._survey = survey(checkout, self._start.time)
        self._new_folders = self._survey.folders - self._start.folders
        self._agents_git = AgentsGit(checkout, tip, self._start.time)
        self.history = self._agents_git.merged_history()
        self._by_setup = changes_between(self._git, tip, before) if before != tip else []

    def read(self) -> tuple[str, list[str]]:
        """The tip with the agent's change, as a tree, and the paths that differ."""
        given = self._what_was_given()
        after = self._record()
        changes = changes_between(self._git, given, after)
        meant = self._meant(without_conversions(self._checkout, changes), given)
        if given != self._tip:
            meant = without_conversions(self._checkout, self._onto_the_tip(meant, given))
        allowed, refused = screen(self._git, self._tip, meant, self._checkout.kept)
        self.left_out |= refused
        self.displaced = displaced_by_links(meant, refused)
        self._name_the_rest(changes, after, given)
        is_whole = given == self._tip and allowed == changes
        return after if is_whole else tree_with(self._git, self._tip, allowed), [change.path for change in allowed]

    def _what_was_given(self) -> str:
        """The files that the agent built on. Setup's changes stay in a checkout that is switched."""
        base = self._agents_git.base
        return self._before if base == self._tip else tree_with(self._git, base, self._by_setup)

    def _record(self) -> str:
        """The tree of the files that git doesn't ignore, and of those that the agent added to git all the same."""
        forced = []
        for change in self._agents_git.staged:
            path = change.path
            if not change.is_new or change.mode == SUBMODULE or reason_for(path, self._survey.unrecordable):
                continue
            if self._is_a_file(path) and self._is_agents(path):
                forced.append(path)
        if names := "".join(f"{path}\0" for path in forced if not reason_for(path, self._survey.bulky)):
            self._git("update-index", "--add", "--replace", "-z", "--stdin", stdin=names)
        return record(self._checkout, self._survey)

    def _is_a_file(self, path: str) -> bool:
        """Whether it is a file or a link, with no link on the way to it."""
        root = self._checkout.path
        is_there = (root / path).is_symlink() or (root / path).is_file()
        return is_there and not any((root / folder).is_symlink() for folder in folders_of(path))

    def _is_agents(self, path: str) -> bool:
        """Whether an untracked file or folder holds anything of the agent's, rather than of setup's.

        A file keeps its times when its folder is moved, so all that is in a new folder is the agent's.
        """
        is_in_new_folder = any(f"{folder}/" in self._new_folders for folder in folders_of(path))
        since = self._start.time if self._start.follows_setup and not is_in_new_folder else 0
        return holds_fresh_file(self._checkout, path.rstrip("/"), since)

    def _meant(self, changes: list[PathChange], given: str) -> list[PathChange]:
        """Without what only seems to be changed, through git's settings or for want of a way to record it."""
        self.left_out |= {path: why for path, why in self._survey.unrecordable.items() if why != EMPTY_FOLDER}
        self.left_out |= self._exposed(changes, given)
        sparse = self._agents_git.made_sparse()
        return [
            change
            for change in changes
            if not reason_for(change.path, self.left_out) and not (change.mode == ABSENT and change.path in sparse)
        ]

    def _exposed(self, changes: list[PathChange], given: str) -> dict[str, str]:
        """The files that a change to .gitignore has let in, other than those that the agent wrote as source."""
        if not any(is_ignore_file(change.path) for change in changes):
            return {}
        new = [change.path for change in changes if change.is_new and not is_tool_cache(change.path)]
        exposed = sorted(ignored_in(self._git, given, new))
        still_ignored = ignored_in(self._git, tree_with(self._git, given, changes), exposed)  # so, added by force
        return {
            path: EXPOSED
            for path in exposed
            if path not in still_ignored and (looks_generated(path) or not self._is_agents(path))
        }

    def _onto_the_tip(self, changes: list[PathChange], given: str) -> list[PathChange]:
        """The same changes, made to the tip instead of to what the agent was given."""
        others = {change.path: change for change in changes_between(self._git, self._tip, given)}
        own = [_own_lines(self._git, change, others.get(change.path)) for change in changes]
        return changes_between(self._git, self._tip, tree_with(self._git, self._tip, own))

    def _name_the_rest(self, changes: list[PathChange], after: str, given: str) -> None:
        """Name what the agent made that git didn't record."""
        recorded = {change.path for change in changes}
        by_setup = {change.path for change in self._by_setup}
        unrecorded = self._ignored(changes) | self._empty_folders(changes, after) | self._in_submodules()
        for change in self._agents_git.staged:
            if change.path not in recorded and change.path not in by_setup and not is_tool_cache(change.path):
                path, why = self._why_only_staged(change)
                is_a_nested_repository = change.mode == SUBMODULE and change.is_new  # whose files were recorded
                if not is_a_nested_repository and not reason_for(path, unrecorded):
                    unrecorded[path] = why
        if self._agents_git.base != self._tip:
            switched = changes_between(self._git, self._before, given)
            unrecorded |= {change.path: OF_ANOTHER_BRANCH for change in switched if change.path not in recorded}
        for path, why in (unrecorded | self._agents_git.work_elsewhere(after)).items():
            if not reason_for(path, self.left_out):
                self.left_out[path] = why

    def _ignored(self, changes: list[PathChange]) -> dict[str, str]:
        """What the agent wrote where git doesn't look. Git is asked only if there may be any such thing."""
        accounted = {path for change in changes for path in (change.path, *folders_of(change.path))}
        may_have_moved = any(change.mode == ABSENT for change in changes)  # with its folder, which leaves it old
        if accounted.issuperset(self._survey.fresh) and not (self._start.follows_setup or may_have_moved):
            return {}
        with as_git_should_see_it(self._checkout, self._survey):
            ignored = self._git.entries("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        # Git lists a folder that holds only ignored files, and then those too.
        holders = {f"{folder}/" for path in ignored for folder in folders_of(path.rstrip("/"))}
        own = [path for path in ignored if path not in holders and self._is_agents(path)]
        return {path: reason_for(path, self._survey.bulky) or IGNORED for path in own}

    def _in_submodules(self) -> dict[str, str]:
        """What the agent wrote or deleted in a submodule. Setup may have built there."""
        edited = self._checkout.edited_in_submodules()
        return {path: IN_A_SUBMODULE for path in edited if not self._is_a_file(path) or self._is_agents(path)}

    def _empty_folders(self, changes: list[PathChange], after: str) -> dict[str, str]:
        """Those that the agent made: not one that it emptied, a submodule's, or one that git would ignore."""
        emptied = {f"{folder}/" for change in changes for folder in folders_of(change.path)}
        unrecordable = self._survey.unrecordable
        empty = [path for path, why in unrecordable.items() if why == EMPTY_FOLDER and path not in emptied]
        if not empty:
            return {}
        ignored = ignored_in(self._git, after, empty)
        submodules = self._git.entries("ls-tree", "-d", "-r", "-z", "--name-only", after)
        return {path: EMPTY_FOLDER for path in empty if path not in ignored and path.rstrip("/") not in submodules}

    def _why_only_staged(self, change: PathChange) -> tuple[str, str]:
        if kept := kept_part(change.path, self._checkout.kept):
            return kept, KEPT
        if change.old_mode == SUBMODULE:
            return change.path, A_SUBMODULE
        if change.is_new and self._is_a_file(change.path):
            return change.path, BY_SETUP
        return change.path, ONLY_STAGED


def _own_lines(git: Git, change: PathChange, other: PathChange | None) -> PathChange:
    """Where a file differed from the tip's before the agent edited it, keep the agent's lines alone."""
    if not (other and other.is_edit and change.is_edit):
        return change
    if change.mode == change.old_mode:
        change = replace(change, mode=other.old_mode)
    with TemporaryDirectory(dir=git.env["GIT_DIR"]) as folder:
        blobs = {Path(folder, "tip"): other.old, Path(folder, "given"): change.old, Path(folder, "agent"): change.new}
        for path, blob in blobs.items():
            with path.open("wb") as file:
                git("cat-file", "blob", blob, into=file)
        with suppress(GitError):  # a binary file has no lines to tell apart
            with Path(folder, "merged").open("wb") as file:
                git("merge-file", "--theirs", "--stdout", *map(str, blobs), into=file)
            return replace(change, new=git("hash-object", "-w", "--no-filters", f"{folder}/merged"))
    return change
