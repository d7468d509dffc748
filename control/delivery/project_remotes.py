"""Asking a project's remotes where their branches are, and fetching them. No ref is moved."""

from functools import cache, partial
from pathlib import Path

from control.models import Project
from runs.errors import PawlError
from runs.git import remote
from runs.git.repository import Repository
from runs.project.target import default_branch, locate, remote_branches


class ProjectRemotes:
    """A project's remotes at one moment. Each is asked once, however many runs want its answer."""

    def __init__(self, project: Project) -> None:
        self.repository = Repository(Path(project.path))
        self.locate = cache(partial(locate, self.repository, remote_name=project.remote))
        self.default_branch = cache(partial(default_branch, self.repository, project.remote))
        self._own = project.remote
        self._answers: dict[str, dict[str, str] | PawlError] = {}

    @property
    def own(self) -> str | None:
        """The remote that Pawl pushes to, if it is there. The project may give its address in place of a name."""
        is_an_address = any(sign in self._own for sign in "/:")
        return self._own if is_an_address or self._own in self.repository.remotes else None

    @property
    def is_far(self) -> bool:
        """Whether the remote that Pawl pushes to is reached over a network."""
        return not (remote.url_of(self.repository, self._own) or "/").startswith(("/", "file:"))

    def branches(self, name: str | None) -> dict[str, str]:
        """The commit of each of a remote's branches."""
        if name is None:
            return {}
        if name not in self._answers:
            try:
                self._answers[name] = remote_branches(self.repository, name)
            except PawlError as error:
                self._answers[name] = error
        answer = self._answers[name]
        if isinstance(answer, PawlError):
            raise answer
        return answer

    def fetch(self, name: str | None, branch: str, known: str = "") -> str:
        """The commit of a remote's branch, fetched unless it is the `known` one. Empty if there is no such branch."""
        commit = self.branches(name).get(branch, "")
        if name and commit not in ("", known):
            remote.fetch(self.repository, name, [commit])
        return commit

    def target_commit(self, target: str, known: str = "") -> str:
        """The target's commit on its remote; or here, for a branch that no remote has."""
        if not target:
            raise PawlError(f"{self.repository.root}: no branch is checked out, and the run names no target.")
        name, branch = self.locate(target)
        if commit := self.fetch(name, branch, known) or self.repository.tip(branch):
            return commit
        raise PawlError(f"{self.repository.root}: the target {target} no longer exists. Make that branch again.")

    def heard_of(self) -> list[str]:
        """The commits of all the branches that the remotes have told of so far."""
        return [commit for answer in self._answers.values() if isinstance(answer, dict) for commit in answer.values()]
