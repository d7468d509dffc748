"""Calling GitHub through `gh`, with the login of whoever runs Pawl. All that it answers is untrusted text."""

import json
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, TypeAdapter, ValidationError

from control.delivery.forge import GITHUB, ForgeRepository, repository_at
from control.installation import CALLER_ENVIRONMENT
from control.models import Project
from runs.errors import PawlError
from runs.files.text import printable
from runs.git.repository import Repository
from runs.project.target import locate

T = TypeVar("T")

CALLS_FOR = "PAWL_DELIVERS"  # in the environment of `gh`, so that one whose server has died can be found
_TIMEOUT = 120
_NOT_SIGNED_IN = 4  # gh's exit code
_MOST_ISSUES = 1000
_PLAIN_OUTPUT = {"GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1", "NO_COLOR": "1"}
_WITH_COLOURS = "--allow-escape-sequences"
_OVERRIDES = ("GH_REPO", "GH_HOST", "GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG")


class ForgeError(PawlError):
    """The forge couldn't be asked just now, as in an outage or at its rate limit."""


class ForgeUnusableError(ForgeError):
    """Asking again is of no use until a person acts: there is no `gh`, no login, or the forge is another kind."""


class ForgeGoneError(ForgeError):
    """The forge doesn't have what was asked for, or no longer."""


class UnreadableAnswerError(ForgeError):
    """`gh` succeeded, and printed something other than what was asked for."""


class Issue(BaseModel):
    number: int
    title: str
    body: str = ""
    url: str


@dataclass(frozen=True)
class Gh:
    """`gh`, for one repository. If that is None, the remote's address doesn't tell, and `gh` is left to find it."""

    root: Path
    repository: ForgeRepository | None
    tag: str = ""

    @property
    def repo_flag(self) -> list[str]:
        """Left to itself, `gh` prefers a remote named `upstream`."""
        return [f"--repo={self.repository}"] if self.repository else []

    def require_login(self) -> None:
        """Refuse a host that `gh` doesn't know, such as GitLab's, before anything is sent there."""
        if self.repository is None or self.repository.host == GITHUB:
            return
        host = self.repository.host
        if self._run(["auth", "token", f"--hostname={host}"], "").returncode:
            raise ForgeUnusableError(
                f"`gh` has no login for {host}. If that is a GitHub, run `gh auth login --hostname {host}`. "
                "Pawl can't talk to other forges."
            )

    def __call__(self, *arguments: str, stdin: str = "") -> str:
        done = self._run(list(arguments), stdin)
        if done.returncode == 0:
            return done.stdout
        words = printable(done.stderr).strip()[-1000:] or f"`gh` ended with the code {done.returncode}"
        if done.returncode == _NOT_SIGNED_IN or self.repository is None:
            raise ForgeUnusableError(words)
        raise (ForgeGoneError if re.search(r"\bHTTP (404|410)\b", words) else ForgeError)(words)

    def read(self, shape: type[T], *arguments: str) -> T:
        """Run a command that prints JSON."""
        try:
            return TypeAdapter(shape).validate_json(self(*arguments))
        except ValidationError:
            raise _unreadable(arguments) from None

    def read_pages(self, shape: type[T], path: str) -> list[T]:
        """Every entry of a list in the repository's REST API."""
        arguments = (*self.api(f"{path}?per_page=100"), "--paginate", "--jq=.[]")
        lines = filter(None, self(*arguments).split("\n"))
        try:
            return [TypeAdapter(shape).validate_python(json.loads(line)) for line in lines]
        except ValueError:
            raise _unreadable(arguments) from None

    def read_log(self, path: str) -> str:
        """A newer `gh` prints text with colour codes only if it is told to, and an older one lacks the flag."""
        return self(*self.api(path), *([_WITH_COLOURS] if _WITH_COLOURS in self("api", "--help") else []))

    def api(self, path: str) -> list[str]:
        """The arguments that get a path under the repository in the REST API."""
        assert self.repository
        return ["api", f"repos/{self.repository.path}/{path}", f"--hostname={self.repository.host}"]

    def _run(self, arguments: list[str], stdin: str) -> subprocess.CompletedProcess[str]:
        program = shutil.which("gh", path=CALLER_ENVIRONMENT.get("PATH"))
        if not program:
            raise ForgeUnusableError("`gh` is not installed. Install it, and sign in with `gh auth login`.")
        inherited = {name: value for name, value in CALLER_ENVIRONMENT.items() if name not in _OVERRIDES}
        try:
            return subprocess.run(
                [program, *arguments],
                cwd=self.root,
                env={**inherited, **_PLAIN_OUTPUT, CALLS_FOR: self.tag},
                input=stdin,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=_TIMEOUT,
            )
        except subprocess.TimeoutExpired:
            raise ForgeError("`gh` didn't answer. Check the network.") from None


def gh_for_target(project: Project, target: str, tag: str = "") -> Gh:
    """For the repository that has the target, which is where pull requests go and issues come from."""
    repository = Repository(Path(project.path))
    gh = Gh(repository.root, repository_at(repository, locate(repository, target, project.remote).remote), tag)
    gh.require_login()
    return gh


def labelled_issues(project: Project, target: str, label: str) -> list[Issue]:
    """The open issues that carry the label, oldest first."""
    gh = gh_for_target(project, target)
    quoted = label.replace('"', '""')  # the flag is read as CSV
    flags = [f'--label="{quoted}"', "--state=open", f"--limit={_MOST_ISSUES}", "--json=number,title,body,url"]
    issues = gh.read(list[Issue], "issue", "list", *gh.repo_flag, *flags)
    return sorted(issues, key=lambda issue: issue.number)


def _unreadable(arguments: tuple[str, ...]) -> UnreadableAnswerError:
    return UnreadableAnswerError(f"`gh {' '.join(arguments[:2])}` printed something that Pawl can't read.")
